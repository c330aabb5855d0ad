"""Alarms that have been raised, and acknowledging them."""
