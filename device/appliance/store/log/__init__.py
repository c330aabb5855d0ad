"""What is kept beside the audit log: its index, the report of entries, and pictures of attempts."""
