"""The gaps of each row given its observed cells, under a normal distribution with any covariance.

With P the precision matrix and g a row's gaps, their covariance is the inverse of P[g, g]. So a row costs the cube
of its gaps, not of its width, and rows with the same gaps share the work.
"""

from collections.abc import Iterator

import numpy as np

from eigenlens.arrays import Array

BLOCK_CELLS = 2**18
ALIKE = 0.85  # the fewest gaps of a block's rows, as a share of the most
FEW_CELLS = 10_000  # padding rows to more gaps than they have costs less than another block would


class GappedRows:
    """Rows with about equally many gaps. Each is padded to as many as the emptiest, by columns beyond the table's."""

    def __init__(self, values: Array, observed: Array) -> None:
        """`values` is 0 in the gaps."""
        self.values, self.observed, gaps = values, observed, ~observed
        counts = gaps.sum(axis=1)
        self.size, self.width = int(counts.max()), values.shape[1]
        padded = np.hstack([gaps, np.arange(self.size) >= counts[:, None]])
        self.gap_columns = np.nonzero(padded)[1].reshape(len(values), self.size)
        self.gap_cells = self.gap_columns + np.arange(len(values))[:, None] * padded.shape[1]
        packed = np.ascontiguousarray(np.packbits(gaps, axis=1))
        _, first, self.pattern_of_row, self.pattern_counts = np.unique(
            packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True, return_counts=True
        )
        self.patterns = self.gap_columns[first]

    def expected(self, mean: Array, precision: Array) -> tuple[Array, Array]:
        """The rows about `mean` with each gap at its expected value, and the sum of their gaps' covariances."""
        p, padded_width = self.width, self.width + self.size
        padded = np.eye(padded_width)
        padded[:p, :p] = precision
        pairs = self.patterns[:, :, None] * padded_width + self.patterns[:, None, :]
        covariances = np.linalg.inv(padded.take(pairs))

        filled = np.zeros((len(self.values), padded_width))
        np.multiply(self.values - mean, self.observed, out=filled[:, :p])
        pulls = (filled[:, :p] @ padded[:p]).take(self.gap_cells)
        filled.put(self.gap_cells, -np.einsum("nab,nb->na", covariances[self.pattern_of_row], pulls))

        covariances *= self.pattern_counts[:, None, None]
        summed = np.bincount(pairs.ravel(), covariances.ravel(), padded.size).reshape(padded.shape)
        return filled[:, :p], summed[:p, :p]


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
        most = max(BLOCK_CELLS // (size * size + p), p // size, 1)
        height = min(max(alike, FEW_CELLS // (size * size)), most)
        yield rows[start : start + height]
        start += height
