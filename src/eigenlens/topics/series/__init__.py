"""Samples that follow one another in time."""

# The names of its own parts of a summary: see `analysis.parts.base.OwnPart`.
PARTS = ("series", "wandering")
