"""Data sets: where the pictures are, what they show, and their normalised crops."""
