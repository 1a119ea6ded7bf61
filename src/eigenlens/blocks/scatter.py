"""What is done to a scatter matrix, which is a C-ordered float64 array or, if it was formed on a device, lies there."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.linalg.blas import dger

from eigenlens.arrays import Array

if TYPE_CHECKING:
    from eigenlens.blocks.backend import Device


@dataclass(frozen=True, eq=False)
class DeviceMatrix:
    """Bringing a large matrix to the host would take longer than forming it. `np.asarray` does so all the same."""

    cells: Any
    device: "Device"

    def __len__(self) -> int:
        return self.cells.shape[0]

    def __add__(self, other: "DeviceMatrix") -> "DeviceMatrix":
        return DeviceMatrix(self.cells + other.cells, self.device)

    def __mul__(self, weights: Array) -> "DeviceMatrix":
        return DeviceMatrix(self.cells * self.device.put(weights), self.device)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self.device.fetch(self.cells)

    def copy(self) -> "DeviceMatrix":
        return DeviceMatrix(self.device.xp.asarray(self.cells, copy=True), self.device)


Scatter = Array | DeviceMatrix


def add_outer(matrix: Scatter, weight: float, vector: Array) -> Scatter:
    """Add `weight * outer(vector, vector)`, in place."""
    if isinstance(matrix, DeviceMatrix):
        row = matrix.device.put(vector[None, :])
        matrix.cells[...] += row.T * (row * float(weight))
        return matrix
    return dger(weight, vector, vector, a=matrix.T, overwrite_a=True).T


def scale_both_sides(matrix: Scatter, factors: Array) -> Scatter:
    """Multiply each row and each column by its factor, in place on the host. There 0 clears even an overflow."""
    if isinstance(matrix, np.ndarray) and len(cleared := np.flatnonzero(factors == 0)):
        matrix[cleared] = matrix[:, cleared] = 0
    matrix *= factors
    matrix *= factors[:, None]
    return matrix


def set_diagonal(matrix: Scatter, values: Array) -> None:
    if isinstance(matrix, DeviceMatrix):
        # A view, as the matrix is C-ordered. For torch, array-api-compat 1.12 and older refuse `copy=False`.
        matrix.device.xp.reshape(matrix.cells, (-1,))[:: len(matrix) + 1] = matrix.device.put(values)
    else:
        np.fill_diagonal(matrix, values)


def frobenius_norm(matrix: Scatter) -> float:
    if isinstance(matrix, DeviceMatrix):
        return float(matrix.device.xp.linalg.vector_norm(matrix.cells))
    return float(np.linalg.norm(matrix))
