"""Factor analysis of mixed data, which for categories alone is multiple correspondence analysis."""

# The classes of this folder that a model file may hold: see `catalogue.KINDS`.
KINDS = {
    "mixed_axes": "eigenlens.methods.mixed.axes:MixedAxes",
    "mixed_coding": "eigenlens.methods.mixed.coding:Coding",
}

# The names of its own parts of a summary: see `analysis.parts.base.OwnPart`.
PARTS = ("mixed",)
