"""Blocks whose arithmetic is done on a GPU, or by any other array library."""
