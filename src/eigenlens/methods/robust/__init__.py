"""Axes that outliers cannot pull."""

# The classes of this folder that a model file may hold: see `catalogue.KINDS`.
KINDS = {
    "robust_model": "eigenlens.methods.robust.robpca:RobustModel",
}
