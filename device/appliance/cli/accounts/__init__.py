"""Commands that say who may use the console and the API."""
