"""Statistics of a fitted decomposition."""
