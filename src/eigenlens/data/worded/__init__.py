"""Columns of words that enter a fit as numbers: the answers of a rating scale, and categories."""
