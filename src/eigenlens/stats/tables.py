"""The few things that the statistics do to a table in memory, dense or sparse."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.base import cached_rows, row_ranges
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.threads import in_parallel, matmul, single_threaded_blas, thread_count

if TYPE_CHECKING:
    from scipy.sparse import csr_array

T = TypeVar("T")

CELLS_IN_A_BLOCK = 2**20
SAMPLED_CELLS = 2_000_000  # of a large table, for the choices that do not need all of its rows
STACKED_CELLS = 20_000  # their eigenproblems take about a millisecond


def sample_indices(total: int, most: int) -> Array:
    """Up to `most` of range(total), in order, and the same each time."""
    if total <= most:
        return np.arange(total)
    return np.sort(np.random.default_rng(0).choice(total, most, replace=False, shuffle=False))


def over_stack(function: Callable[[Array], Array], matrices: Array) -> Array:
    """`function` of a stack of small eigenproblems, which LAPACK alone would solve on one thread."""
    count = thread_count() if matrices.size > STACKED_CELLS else 1
    return np.concatenate(in_parallel(function, np.array_split(matrices, count)))


def over_row_blocks(function: Callable[[Matrix], T], values: Matrix) -> list[T]:
    """`function` of each block of rows, side by side. It may change the block's cells, which are a float64 copy."""
    return in_parallel(lambda rows: function(_own_copy(values, rows)), _blocks_of_rows(values))


def take_columns(values: Matrix, columns: Array) -> Matrix:
    """A copy of them. SciPy would go through a sparse table twice, on one thread."""
    if isinstance(values, np.ndarray) or values.size <= CELLS_IN_A_BLOCK:
        return values[:, columns]
    return stacked(in_parallel(lambda rows: _sparse_rows(values, rows)[:, columns], _blocks_of_rows(values)))


def dense(values: Matrix) -> Array:
    return values if isinstance(values, np.ndarray) else values.toarray()


def stacked(parts: list[Matrix]) -> Matrix:
    """The rows of each after the other. Sparse if any part is."""
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    from scipy.sparse import csr_array, vstack

    return vstack([csr_array(part) for part in parts], "csr")


def varies(rows: Matrix) -> bool:
    """Whether any column has two different values. NaN is none."""
    if isinstance(rows, np.ndarray):
        return bool((np.fmax.reduce(rows) > np.fmin.reduce(rows)).any())
    return bool((rows.max(axis=0) != rows.min(axis=0)).nnz)


def cross_products(values: Matrix, standardiser: Standardiser, weights: Array) -> Array:
    """weights' Z for the standardised table Z, which is never formed."""
    # Centring afterwards is quicker, and loses little while no mean dwarfs the spread (see `per_total_spread`).
    modest_means = values.dtype == np.float64 and np.abs(standardiser.mean * standardiser.factor).max() < 100
    with single_threaded_blas:
        if modest_means or not isinstance(values, np.ndarray):
            raw = matmul(weights.T, values) if isinstance(values, np.ndarray) else weights.T @ values
            return (raw - np.outer(weights.sum(axis=0), standardiser.mean)) * standardiser.factor
        products = np.zeros((weights.shape[1], values.shape[1]))
        for rows, block in _blocks(values, standardiser):
            products += weights[rows].T @ block
    return products


def column_squares(values: Matrix, standardiser: Standardiser) -> Array:
    """The sum of squares of each standardised column."""
    if not isinstance(values, np.ndarray):
        stored = values.tocoo()
        stored.sum_duplicates()
        mean, factor, p = standardiser.mean, standardiser.factor, values.shape[1]
        weights = standardiser.unit_column(values.shape[0]) ** 2
        zeros = np.maximum(weights.sum() - np.bincount(stored.col, weights[stored.row], p), 0)
        cells = (stored.data - mean[stored.col]) * factor[stored.col]
        return np.bincount(stored.col, weights[stored.row] * cells**2, p) + zeros * (mean * factor) ** 2
    squares = (np.einsum("ij,ij->j", block, block) for _, block in _blocks(values, standardiser))
    return sum(squares, np.zeros(values.shape[1]))


def per_total_spread(standardiser: Standardiser, total_spread: float) -> Standardiser:
    """A standardiser under which the total variance is 1, so squares neither overflow nor vanish."""
    return standardiser._replace(factor=standardiser.factor / total_spread)


def _blocks_of_rows(values: Matrix) -> list[slice]:
    height = CELLS_IN_A_BLOCK * values.shape[0] // max(values.size, 1)
    return list(row_ranges(values.shape[0], height)) or [slice(0, 0)]


def _own_copy(values: Matrix, rows: slice) -> Matrix:
    """Of the cells, in float64. A sparse block shares its indices."""
    if isinstance(values, np.ndarray):
        return values[rows].astype(np.float64)
    block = _sparse_rows(values, rows)
    block.data = block.data.astype(np.float64)
    return block


def _sparse_rows(values: "csr_array", rows: slice) -> "csr_array":
    """Sharing their storage, which slicing would copy."""
    from eigenlens.blocks.sparse import SparseBlock

    return SparseBlock(values.data, values.indices, values.indptr, values.shape[1]).part(rows).matrix


def _blocks(values: Array, standardiser: Standardiser) -> Iterator[tuple[slice, Array]]:
    for rows in row_ranges(len(values), cached_rows(values.shape[1])):
        yield rows, standardiser.for_rows(rows).apply(values[rows])
