"""The head: it holds the people and the merged log, and keeps each door in step."""
