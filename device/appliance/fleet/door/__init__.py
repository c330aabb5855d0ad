"""A joined door: it decides from its own copy of the people who may pass it."""
