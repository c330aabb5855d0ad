"""A head and its doors, over NATS. A single door never imports this."""
