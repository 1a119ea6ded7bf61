"""Linear discriminant analysis."""

# The classes of this folder that a model file may hold: see `catalogue.KINDS`.
KINDS = {
    "discriminant": "eigenlens.methods.lda.discriminant:Discriminant",
}
