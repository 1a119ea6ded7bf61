"""The tables that SPSS prints for a PCA, before and after a rotation."""

PARTS = ("rotation",)
