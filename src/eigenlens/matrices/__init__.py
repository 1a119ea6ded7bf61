"""Components of a correlation or covariance matrix, and principal coordinates of distances."""
