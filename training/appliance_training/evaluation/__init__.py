"""Measuring a bundle through the door's own code."""
