"""Which rows are unusual, by Hotelling's T2 and the squared prediction error (SPE)."""

from eigenlens.stats.outliers.limits import Limits, distances, new_row_limits, training_limits

__all__ = ["Limits", "distances", "new_row_limits", "training_limits"]
