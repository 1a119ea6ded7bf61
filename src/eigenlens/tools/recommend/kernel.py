"""The one product that a recommender's fit repeats, compiled. Importing this loads Numba."""

import numba
import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.jit import kernel


@numba.njit(fastmath={"reassoc", "contract"})  # a sum vectorises only if its order is free
def _dot(left: Array, i: int, right: Array, j: int) -> np.float32:
    total = np.float32(0)
    for c in range(left.shape[1]):
        total += left[i, c] * right[j, c]
    return total


@kernel
def add_gradients(
    indptr: Array, indices: Array, targets: Array, vectors: Array, features: Array, totals: Array
) -> None:
    """totals[i] += (vectors[i] . features[j] - target) features[j], over row i's cells j. Targets may be empty."""
    for i in range(len(vectors)):
        for at in range(indptr[i], indptr[i + 1]):
            j = np.uint64(indices[at])
            weight = _dot(vectors, i, features, j)
            if len(targets):
                weight -= targets[at]
            for c in range(vectors.shape[1]):
                totals[i, c] += weight * features[j, c]
