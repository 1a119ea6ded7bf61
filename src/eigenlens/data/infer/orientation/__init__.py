"""Whether the samples are the rows or the columns of a table."""
