"""Linear discriminant analysis."""

# The classes of this folder that a model file may hold: see `catalogue.KINDS`.
KINDS = {
    "discriminant": "eigenlens.methods.lda.discriminant:Discriminant",
}

# The names of its own parts of a summary: see `analysis.parts.base.OwnPart`.
PARTS = ("discriminant",)
