"""One verdict from all the liveness cues."""
