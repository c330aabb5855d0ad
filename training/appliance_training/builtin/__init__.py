"""Trains the bundle that ships in the package."""
