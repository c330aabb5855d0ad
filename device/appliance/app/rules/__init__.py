"""Groups, schedules and holidays. The config is their one source, and is edited in place."""
