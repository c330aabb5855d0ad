"""The papers' ideas, applied to the vectors of the standard bundle's deep network."""
