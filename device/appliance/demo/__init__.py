"""A throwaway site that shows the door at work."""
