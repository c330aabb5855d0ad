"""The daemon, and the work that it shares with the commands."""
