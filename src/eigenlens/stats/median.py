"""The median of a short row of values."""

import numpy as np

from eigenlens.arrays import Array


def quick_median(values: Array) -> float:
    """NaN of no values. On a few hundred, the checks of `np.median` take many times as long as this."""
    in_order = np.sort(values)
    return float(in_order[(len(values) - 1) // 2] + in_order[len(values) // 2]) / 2 if len(values) else np.nan
