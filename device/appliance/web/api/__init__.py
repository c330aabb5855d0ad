"""The HTTP API, under /api/v1 on the console's port. It sends the same requests as the pages and the terminal."""
