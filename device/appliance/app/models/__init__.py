"""Changing the bundle that a site recognises faces with."""
