"""How far each row stands out in the direction that is worst for it (Stahel and Donoho)."""

import numpy as np

from eigenlens.arrays import Array
from eigenlens.methods.robust.distances import BLOCK_CELLS
from eigenlens.methods.robust.mcd import univariate_mcd
from eigenlens.stats.tables import sample_indices
from eigenlens.threads import in_parallel, matmul

DIRECTIONS = 500
ROWS_FOR_DIRECTIONS = 5000
NO_SPREAD = 1e-12  # of a typical row's length


def outlyingness(values: Array, share: float) -> Array:
    """Each row's largest robust z-score along directions through two rows. `share` of the rows set each scale."""
    n, lengths = len(values), np.linalg.norm(values, axis=1)
    if n * (n - 1) // 2 <= 2 * DIRECTIONS:
        first, second = np.triu_indices(n, 1)
    else:
        first, second = np.random.default_rng(0).integers(n, size=(2, DIRECTIONS))
    basis, mixing = _factored_projections(values, first, second)
    mixing = mixing / np.maximum(lengths[first] + lengths[second], 1e-100)
    projections = matmul(mixing.T, basis[sample_indices(n, ROWS_FOR_DIRECTIONS)].T)
    parts = np.array_split(projections, 1 + projections.size // BLOCK_CELLS)
    location, spread = np.hstack(in_parallel(lambda part: univariate_mcd(part, share), parts))
    # Where most rows project to one point there is no scale to measure by.
    usable = spread > NO_SPREAD * np.median(lengths)
    if not usable.any():
        return lengths
    mixing, location = mixing[:, usable] / spread[usable], location[usable] / spread[usable]
    blocks = np.array_split(basis, 1 + n * len(location) // BLOCK_CELLS)
    return np.concatenate(in_parallel(lambda block: np.abs(block @ mixing - location).max(axis=1), blocks))


def _factored_projections(values: Array, first: Array, second: Array) -> tuple[Array, Array]:
    """Two matrices whose product has every row's projection on the difference of each pair of rows."""
    if values.shape[1] <= len(values):
        return values, (values[first] - values[second]).T
    # Every projection is a difference of two inner products, which in a wide table are fewer than the cells.
    ends, pairs = np.unique([first, second], return_inverse=True)
    mixing = np.zeros((len(ends), len(first)))
    mixing[pairs[0], range(len(first))] += 1
    mixing[pairs[1], range(len(first))] -= 1
    return matmul(values, values[ends].T), mixing
