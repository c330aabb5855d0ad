"""What the `standard` bundle adds to its published networks."""
