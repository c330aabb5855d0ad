"""From a frame to a face: detection, tracking, alignment, quality and liveness."""
