"""PCA and its relatives, as plain functions on the shared solvers."""
