"""Cues that tell a live face from a picture of one."""
