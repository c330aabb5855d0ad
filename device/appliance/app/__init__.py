"""What can be done to a site: its commands and queries, and the way to reach them."""
