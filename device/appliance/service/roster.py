"""People in bulk, as CSV."""
