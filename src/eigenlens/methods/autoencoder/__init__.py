"""Nonlinear PCA by a small network."""
