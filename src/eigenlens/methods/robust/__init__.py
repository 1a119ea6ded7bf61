"""Axes that outliers cannot pull."""
