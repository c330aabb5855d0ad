"""Attempts, policy and the door: plain logic, with the clock passed in and no I/O."""
