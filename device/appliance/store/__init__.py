"""People, credentials, templates and the audit log, in SQLite."""
