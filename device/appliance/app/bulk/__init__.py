"""People in bulk, as the rows of a spreadsheet."""
