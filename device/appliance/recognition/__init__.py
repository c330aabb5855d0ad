"""From a face to a score: bundles, experts, fusion, the gallery and thresholds."""
