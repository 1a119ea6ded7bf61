"""Whether the variables suit PCA."""
