"""The count, mean and variance of each feature's observed cells, where NaN marks a missing one."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.base import row_ranges
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.stats.tables import column_squares

CELLS_AT_ONCE = 1_000_000


class Observed(NamedTuple):
    counts: Array
    means: Array
    squares: Array  # summed, about the means


def observed_sums(cells: Array, *, centre: bool) -> tuple[Array, Array, Array]:
    """Each column's count of observed cells, their sum, and their sum of squares: about their mean, with `centre`.

    `cells` is float64, and is left as it was squared: with 0 in its gaps, and centred if asked.
    """
    gaps = np.isnan(cells)
    np.copyto(cells, 0, where=gaps)
    counts, sums = len(cells) - gaps.sum(axis=0), cells.sum(axis=0)
    if centre:
        cells -= sums / np.maximum(counts, 1)
        np.copyto(cells, 0, where=gaps)
    return counts, sums, np.einsum("ij,ij->j", cells, cells)


def joined_moments(before: Observed, more: Observed) -> Observed:
    """Those of two sets of rows together, by Chan's rule."""
    counts, step = before.counts + more.counts, more.means - before.means
    share = more.counts / np.maximum(counts, 1)
    squares = before.squares + more.squares + step**2 * (before.counts * share)
    return Observed(counts, before.means + step * share, squares)


def observed_moments(batches: Iterable[Matrix]) -> Observed:
    """Each feature's, over dense or sparse batches of rows."""
    return reduce(joined_moments, map(_moments, batches))


def observed_variances(batches: Iterable[Matrix]) -> Array:
    """Each feature's variance over dense or sparse batches of rows. The divisor is its count of observed cells."""
    counts, _, squares = observed_moments(batches)
    return squares / np.maximum(counts, 1)


def _moments(values: Matrix) -> Observed:
    n, p = values.shape
    if not isinstance(values, np.ndarray):
        means = values.sum(axis=0, dtype=np.float64) / n
        return Observed(np.full(p, n), means, column_squares(values, Standardiser.about(means)))
    stripes = row_ranges(p, CELLS_AT_ONCE // max(n, 1))
    parts = [observed_sums(values[:, columns].astype(np.float64), centre=True) for columns in stripes]
    counts, sums, squares = np.hstack(parts)
    return Observed(counts, sums / np.maximum(counts, 1), squares)
