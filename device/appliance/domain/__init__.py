"""The plain types that every other package shares. They import nothing else of ours."""
