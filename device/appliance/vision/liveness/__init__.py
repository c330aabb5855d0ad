"""Whether a face is live or a picture of one: a file for each cue, and `combine` for what they add up to."""
