"""Turns the published networks into the `standard` bundle. The daemon never imports this."""
