"""Wide tables are solved on their short side, from ZZ'. This turns that answer into axes."""

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64, row_ranges
from eigenlens.solvers.basis import tidying_matrix
from eigenlens.solvers.operand import Operand
from eigenlens.solvers.ritz import mix_columns
from eigenlens.solvers.spectrum import EPS, Eigenpairs
from eigenlens.threads import matmul

COLUMNS_AT_ONCE = 4096  # which keeps the copies small


def swap_sides(transposed: Operand, pairs: Eigenpairs) -> Eigenpairs:
    """From the eigenvectors u of ZZ': the axes Z'u / sigma, and the scores u * sigma."""
    values, left, errors, images, rest = pairs
    dtype = transposed.source.dtype
    if images is None:
        axes = np.empty((len(values), transposed.source.shape[0]), dtype)
        transposed.project(left, FLOAT64, axes.T)
    else:
        axes = np.ascontiguousarray(images.T)
    singular = np.sqrt(values.clip(0))
    real = int(np.logical_and.accumulate(values > errors).sum())  # the others are null, and their axes noise
    axes[:real] /= singular[:real, None].astype(dtype)
    # Dividing by a small sigma magnifies what an axis holds of the larger ones. Checked vectors hold none.
    if images is None and real and errors[real - 1] > max(1e-11, EPS[dtype]) * values[real - 1]:
        clean = int(np.logical_and.accumulate(errors <= max(1e-13, EPS[dtype]) * values).sum())
        _tidy(axes[clean:real], axes[:clean])
    return Eigenpairs(values, axes, errors, (left.T * singular).astype(dtype, order="C"), rest)


def _tidy(axes: Array, earlier: Array) -> None:
    """Make nearly orthonormal rows so, and orthogonal to the earlier ones, in place."""
    overlaps = matmul(axes, earlier.T)
    for columns in row_ranges(axes.shape[1], COLUMNS_AT_ONCE):
        axes[:, columns] -= matmul(overlaps, earlier[:, columns])
    mix_columns(axes.T, tidying_matrix(axes))
