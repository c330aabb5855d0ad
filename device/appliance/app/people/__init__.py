"""Commands and queries about people."""
