"""Trained files that ship with the package."""
