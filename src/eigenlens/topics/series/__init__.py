"""Samples that follow one another in time."""
