"""The few things that the statistics do to a table in memory, dense or sparse."""

from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.standardiser import Standardiser

BLOCK_CELLS = 1 << 17


def sample_indices(total: int, most: int) -> Array:
    """Up to `most` of range(total), in order, and the same each time."""
    if total <= most:
        return np.arange(total)
    return np.sort(np.random.default_rng(0).choice(total, most, replace=False, shuffle=False))


def dense(values: Any) -> Array:
    return values if isinstance(values, np.ndarray) else values.toarray()


def cross_products(values: Any, standardiser: Standardiser, weights: Array) -> Array:
    """weights' Z for the standardised table Z, which is never formed."""
    if not isinstance(values, np.ndarray):
        return ((values.T @ weights).T - np.outer(weights.sum(axis=0), standardiser.mean)) * standardiser.factor
    step = max(BLOCK_CELLS // values.shape[1], 32)
    products = np.zeros((weights.shape[1], values.shape[1]))
    for start in range(0, len(values), step):
        products += weights[start : start + step].T @ standardiser.apply(values[start : start + step])
    return products


def column_squares(values: Any, standardiser: Standardiser) -> Array:
    """The sum of squares of each standardised column."""
    if not isinstance(values, np.ndarray):
        stored = values.tocoo()
        stored.sum_duplicates()
        mean, factor, p = standardiser.mean, standardiser.factor, values.shape[1]
        zeros = values.shape[0] - np.bincount(stored.col, minlength=p)
        cells = (stored.data - mean[stored.col]) * factor[stored.col]
        return np.bincount(stored.col, cells**2, p) + zeros * (mean * factor) ** 2
    step = max(BLOCK_CELLS // values.shape[1], 32)
    blocks = (standardiser.apply(values[start : start + step]) for start in range(0, len(values), step))
    return sum((np.einsum("ij,ij->j", block, block) for block in blocks), np.zeros(values.shape[1]))


def per_total_spread(standardiser: Standardiser, total_spread: float) -> Standardiser:
    """A standardiser under which the total variance is 1, so squares neither overflow nor vanish."""
    return standardiser._replace(factor=standardiser.factor / total_spread)
