"""Eigenfaces and Fisherfaces."""
