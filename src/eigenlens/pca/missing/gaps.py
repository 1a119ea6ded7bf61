"""The gaps of each row given its observed cells, under a normal distribution with any covariance.

With P the precision matrix and g a row's gaps, their covariance is the inverse of P[g, g]. So a row costs the cube
of its gaps, not of its width, and rows with the same gaps share the work.
"""

from collections.abc import Iterator

import numpy as np

from eigenlens.arrays import Array
from eigenlens.pca.missing.posterior import BLOCK_CELLS
from eigenlens.stats.stacks import add_inverse, inverse_cholesky, solve_with

FEWEST_ROWS = 64
ALIKE = 0.85  # the fewest gaps of a block's rows, as a share of the most
FEW_CELLS = 50_000  # padding rows to more gaps than they have costs less than another block would


class GappedRows:
    """Rows with about equally many gaps. Each is padded to as many as the emptiest, by columns beyond the table's."""

    def __init__(self, values: Array, observed: Array, weights: Array | None = None) -> None:
        """`values` is 0 in the gaps. The rows count by any `weights` in the sums."""
        self.weights = weights
        self.values, self.observed, gaps = values, observed, ~observed
        counts = gaps.sum(axis=1)
        self.size, self.width = int(counts.max()), values.shape[1]
        padded = np.hstack([gaps, np.arange(self.size) >= counts[:, None]])
        columns = np.nonzero(padded)[1].reshape(len(values), self.size).T
        self.gap_cells = np.ascontiguousarray(columns + np.arange(len(values)) * padded.shape[1])
        self.patterns, self.pattern_of_row, self.pattern_counts = _shared_patterns(gaps, columns)
        if weights is not None:
            self.pattern_counts = weights if self.pattern_of_row is None else np.bincount(self.pattern_of_row, weights)

    def filled(self, mean: Array, precision: Array) -> Array:
        """The rows about `mean`, with each gap at its expected value."""
        return self._solved(mean, precision)[0]

    def expected(self, mean: Array, precision: Array) -> tuple[Array, Array]:
        """`filled`, and the sum of the covariances of the rows' gaps."""
        filled, pairs, factor = self._solved(mean, precision)
        p, padded_width = self.width, self.width + self.size
        covariances = np.zeros(pairs.shape)
        add_inverse(covariances, factor)
        covariances *= self.pattern_counts
        lower = np.bincount(pairs.ravel(), covariances.ravel(), padded_width**2).reshape(-1, padded_width)[:p, :p]
        return filled, lower + lower.T - np.diag(lower.diagonal())

    def _solved(self, mean: Array, precision: Array) -> tuple[Array, Array, Array]:
        """`filled`, the places of each pattern's block in the padded precision, and that block's inverse factor."""
        p, padded_width = self.width, self.width + self.size
        padded = np.eye(padded_width)
        padded[:p, :p] = precision
        later, earlier = np.nonzero(np.tri(self.size, dtype=bool))
        pairs = (self.patterns * padded_width)[later] + self.patterns[earlier]
        factor = inverse_cholesky(padded.take(pairs), self.size)

        filled = np.zeros((len(self.values), padded_width))
        np.multiply(self.values - mean, self.observed, out=filled[:, :p])
        pulls = (filled @ padded).take(self.gap_cells)
        of_rows = factor if self.pattern_of_row is None else factor.take(self.pattern_of_row, axis=2)
        filled.put(self.gap_cells, -solve_with(of_rows, pulls))
        return filled[:, :p], pairs, factor


def _shared_patterns(gaps: Array, columns: Array) -> tuple[Array, Array | None, Array]:
    """The distinct ones among the rows' `columns`, each row's, and how many rows have each. None: each has its own."""
    packed = np.ascontiguousarray(np.packbits(gaps, axis=1))
    _, first, of_row, counts = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True, return_counts=True
    )
    if 2 * len(first) > len(gaps):
        return np.ascontiguousarray(columns), None, np.ones(len(gaps))
    return columns.take(first, axis=1), of_row, counts


def rows_by_gaps(observed: Array) -> Iterator[Array]:
    """The numbers of the rows that have gaps, in cache-sized groups with about equally many."""
    p = observed.shape[1]
    counts = p - observed.sum(axis=1)
    rows = np.flatnonzero(counts)
    rows = rows[np.argsort(-counts[rows], kind="stable")]
    rising = -counts[rows]
    start = 0
    while start < len(rows):
        size = -int(rising[start])
        alike = int(np.searchsorted(rising, -ALIKE * size, side="right")) - start
        most = max(BLOCK_CELLS // (size * size + p), p // size, FEWEST_ROWS)
        height = min(max(alike, FEW_CELLS // (size * size)), most)
        yield rows[start : start + height]
        start += height
