"""Searching, exporting and checking the log, the report of entries, and pictures of attempts."""
