"""One score and a rank for each sample, from its scores on the kept components."""

PARTS = ("composite",)
