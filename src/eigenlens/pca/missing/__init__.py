"""Models of a table with missing cells."""
