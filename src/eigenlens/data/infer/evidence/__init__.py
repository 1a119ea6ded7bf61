"""Small, named pieces of evidence that a numeric column is not a measurement."""
