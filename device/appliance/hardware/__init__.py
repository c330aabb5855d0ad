"""The lock and the readers."""
