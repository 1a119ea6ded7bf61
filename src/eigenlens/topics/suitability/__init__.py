"""Whether the variables suit PCA: their correlations, KMO and Bartlett's test."""

PARTS = ("kmo", "kmo_by_feature", "bartlett")
