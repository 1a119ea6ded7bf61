"""Eigenpairs from a matrix that is only roughly Z'Z: one formed in a short type, or from a sample of the rows."""
