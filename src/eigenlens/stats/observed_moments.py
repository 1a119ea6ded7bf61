"""The count, mean and variance of each feature's observed cells, where NaN marks a missing one."""

from collections.abc import Iterable

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.base import row_ranges
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.stats.tables import column_squares

CELLS_AT_ONCE = 1_000_000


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


def observed_variances(batches: Iterable[Matrix]) -> Array:
    """Each feature's variance over dense or sparse batches of rows. The divisor is its count of observed cells."""
    counts = means = squares = np.zeros(1)
    for batch in batches:
        more, own_means, own_squares = _moments(batch)
        share = more / np.maximum(counts + more, 1)  # Chan's rule
        squares = squares + own_squares + (own_means - means) ** 2 * (counts * share)
        counts, means = counts + more, means + (own_means - means) * share
    return squares / np.maximum(counts, 1)


def _moments(values: Matrix) -> tuple[Array, Array, Array]:
    """The counts, the means, and the sums of squares about them."""
    n, p = values.shape
    if not isinstance(values, np.ndarray):
        means = values.sum(axis=0, dtype=np.float64) / n
        return np.full(p, n), means, column_squares(values, Standardiser.about(means))
    stripes = row_ranges(p, max(1, CELLS_AT_ONCE // max(n, 1)))
    parts = [observed_sums(values[:, columns].astype(np.float64), centre=True) for columns in stripes]
    counts, sums, squares = np.hstack(parts)
    return counts, sums / np.maximum(counts, 1), squares
