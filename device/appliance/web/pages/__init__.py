"""The console's pages: one blueprint for each subject."""
