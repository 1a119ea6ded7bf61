"""The inner loops of a large fit with missing cells. Importing this loads Numba.

Here each row of a stack is one packed matrix, so that adding one to another is a vector operation.
"""

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.jit import kernel

LANES = 64  # matrices that are solved side by side


@kernel
def less_gaps(starts: Array, columns: Array, per_feature: Array, total: Array, per_row: Array) -> None:
    """per_row[i] = total - per_feature[j], over row i's gaps j."""
    for i in range(len(per_row)):
        for c in range(len(total)):
            per_row[i, c] = total[c]
        for at in range(starts[i], starts[i + 1]):
            j = np.uint64(columns[at])
            for c in range(len(total)):
                per_row[i, c] -= per_feature[j, c]


@kernel
def take_off_gaps(starts: Array, columns: Array, per_row: Array, per_feature: Array) -> None:
    """per_feature[j] -= per_row[i], for each gap (i, j)."""
    for i in range(len(per_row)):
        for at in range(starts[i], starts[i + 1]):
            j = np.uint64(columns[at])
            for c in range(per_row.shape[1]):
                per_feature[j, c] -= per_row[i, c]


@kernel
def solve_in_place(stack: Array, means: Array, pivots: Array) -> None:
    """Precision matrices and right sides become the second moments of (z, 1) and the means of z.

    It is Gauss-Jordan elimination, which leaves minus the inverse, and suits well-conditioned matrices only.
    """
    k, corner = len(means), len(means) * (len(means) + 1) // 2
    tile, column, scaled = np.empty((stack.shape[1], LANES)), np.empty((k + 1, LANES)), np.empty((k + 1, LANES))
    for first in range(0, len(stack), LANES):
        rows = stack[first : first + LANES]
        lanes = len(rows)
        for c in range(corner):
            for n in range(lanes):
                tile[c, n] = rows[n, c]
        for i in range(k):
            for n in range(lanes):
                tile[corner + i, n] = means[i, first + n]
        for q in range(k):
            own = np.uint64(q * (q + 3) // 2)
            for n in range(lanes):
                pivots[q, first + n] = tile[own, n]
                scaled[q, n] = 1 / tile[own, n]
            for i in range(k + 1):
                at = np.uint64(max(i, q) * (max(i, q) + 1) // 2 + min(i, q))
                if i != q:
                    for n in range(lanes):
                        column[i, n] = tile[at, n]
                        scaled[i, n] = tile[at, n] = tile[at, n] * scaled[q, n]
            for i in range(k + 1):
                for j in range(min(i + 1, k) * (i != q)):
                    at = np.uint64(i * (i + 1) // 2 + j)
                    if j != q:
                        for n in range(lanes):
                            tile[at, n] -= scaled[i, n] * column[j, n]
            for n in range(lanes):
                tile[own, n] = -scaled[q, n]
        for i in range(k):
            for n in range(lanes):
                means[i, first + n] = column[i, n] = tile[corner + i, n]
            for j in range(i + 1):
                at = np.uint64(i * (i + 1) // 2 + j)
                for n in range(lanes):
                    tile[at, n] = column[i, n] * column[j, n] - tile[at, n]
        for n in range(lanes):
            tile[-1, n] = 1
            for c in range(len(tile)):
                rows[n, c] = tile[c, n]
