"""Ordinary principal component analysis."""
