"""The web console. It runs in a child of the daemon, and reaches that as any command does."""
