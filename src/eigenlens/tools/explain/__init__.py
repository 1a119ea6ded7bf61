"""PCA derived step by step, on the numbers of one table."""
