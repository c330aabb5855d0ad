"""From trained methods to a bundle for the door."""
