"""The site's config.toml. Each module holds the sections of one part, and their lines in a new file."""
