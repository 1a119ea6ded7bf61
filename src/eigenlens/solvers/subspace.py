"""The leading eigenpairs of a scatter matrix that lies on a device.

There, products cost almost nothing, and factorisations and calls cost much. So one wide block is multiplied by
Chebyshev polynomials of the matrix, with few orthogonalisations between, where Lanczos would take many small steps.
"""

import math
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64
from eigenlens.blocks.scatter import DeviceMatrix
from eigenlens.solvers.spectrum import Eigenpairs, Goal
from eigenlens.solvers.starts import crowd_sizes, random_streams

# Measured: the device's own `eigh` is quicker below this order.
SUBSPACE_ORDER = 1400
MOST_ROUNDS, HIGHEST_DEGREE = 10, 60
# By how much one polynomial may favour the largest component, before its rounding drowns the smallest.
MOST_GROWTH = 1e12


def device_eigenpairs(matrix: DeviceMatrix, goal: Goal) -> Eigenpairs:
    """At least the pairs that the goal wants."""
    order, k = len(matrix), goal.wanted
    if order >= SUBSPACE_ORDER and isinstance(k, int) and 4 * _width_for(k) <= order:
        found = _iterated(matrix, max(k, 1), goal.tolerance / 10, goal.total)
        if found is not None:
            return found
    return all_eigenpairs(matrix, goal)


def all_eigenpairs(matrix: DeviceMatrix, goal: Goal | None = None) -> Eigenpairs:
    """By the device's LAPACK. With a goal, only the pairs that it wants are fetched."""
    device, order = matrix.device, len(matrix)
    ascending, vectors = device.xp.linalg.eigh(matrix.cells)
    values = device.fetch(ascending)[::-1]
    k = (goal.count(values) if goal else None) or order
    return Eigenpairs(values[:k], device.fetch(vectors[:, order - k :]).T[::-1], np.zeros(k))


def _width_for(k: int) -> int:
    return k + max(k, 32)


def _iterated(matrix: DeviceMatrix, k: int, tolerance: float, total: float) -> Eigenpairs | None:
    """None if the pairs do not converge, or if a larger one may have been missed. `total` is the matrix's trace."""
    device, xp, cells = matrix.device, matrix.device.xp, matrix.cells
    start = device.cast(device.put(_random_columns(len(matrix), _width_for(k))), FLOAT64)
    block = cells @ start
    for rounds in range(MOST_ROUNDS):
        block = xp.linalg.qr(block)[0]
        image = cells @ block
        values, rotation = np.linalg.eigh(device.fetch(block.T @ image))
        values, rotation = values[::-1], device.put(rotation[:, ::-1])
        block, image = block @ rotation, image @ rotation
        residuals = device.fetch(xp.linalg.vector_norm(image - block * device.put(values), axis=0))[:k]
        if values[k - 1] <= 1e-13 / tolerance * values[0]:  # under the rounding of the products
            return None
        excess = (residuals / (tolerance * values[:k])).max()
        if excess <= 1:
            # With no filtering at all, the block is an invariant subspace, and must hold most of the variance.
            is_trapped = rounds == 0 and total - values.sum() > values[k - 1]
            on_plateau = (crowd_sizes(device.fetch(block[:, :k].T @ start), len(matrix)) > 1).any()
            if is_trapped or on_plateau:
                return None
            return Eigenpairs(values[:k], device.fetch(block[:, :k]).T, 1.5 * residuals)
        cut = max(values[-1], values[k - 1] / 100)
        slowest, fastest = (math.acosh(2 * value / cut - 1 + 1e-9) for value in (values[k - 1], values[0]))
        degree = min(math.log(10 * excess) / slowest + 1, math.log(MOST_GROWTH) / fastest, HIGHEST_DEGREE)
        block = _filtered(cells, block, image, float(cut), int(degree))
    return None


def _random_columns(order: int, width: int) -> Array:
    """Of about unit length. Uniform cells are quicker to draw than normal ones, and have the variance 1 / 12."""
    return (next(random_streams()).random((order, width), np.float32) - 0.5) * math.sqrt(12 / order)


def _filtered(cells: Any, block: Any, image: Any, cut: float, degree: int) -> Any:
    """The block times the Chebyshev polynomial of the matrix that is small for eigenvalues from 0 to `cut`."""
    earlier, block = block, image * (2 / cut) - block
    for _ in range(degree - 1):
        earlier, block = block, (cells @ block) * (4 / cut) - 2 * block - earlier
    return block
