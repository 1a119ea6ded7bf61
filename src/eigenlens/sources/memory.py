"""Tables in host memory, split into ranges of rows for the threads."""

from collections.abc import Callable
from functools import cached_property, reduce
from itertools import pairwise
from operator import iadd
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64, Block, SweepRequest, as_bytes, result_dtype
from eigenlens.blocks.columns import SeparateColumns
from eigenlens.blocks.dense import AXES_AT_ONCE, STRIPE_COLUMNS, DenseBlock
from eigenlens.blocks.footprint import product_bytes, scores_bytes
from eigenlens.blocks.moments import Moments
from eigenlens.blocks.standardiser import Standardiser, subtract_row
from eigenlens.errors import BadCellError
from eigenlens.sources.base import Source, T, block_scores
from eigenlens.sources.capacity import FEWEST_LANES, affordable_lanes, memory_budget, require_room_for_result
from eigenlens.threads import even_ranges, in_parallel, single_threaded_blas, thread_count

if TYPE_CHECKING:
    from scipy.sparse import sparray

    from eigenlens.blocks.sparse import SparseBlock

CELLS_A_THREAD = 150_000
ENTRIES_A_THREAD = 50_000
ENTRY_BYTES = 16  # a stored value of a sparse table, its column, and its copy for a search
SPARSE_SEARCH_WIDTH = 8
BYTE_SAMPLE = 32  # rows
# From where the compiled kernels are used: cells, products in the covariance, and stored sparse values for a few
# passes and for the many of a search.
_compile_from = [2e6, 1e9, 5e5, 5e4]


def repays_compiling(n: int, p: int, entries: int | None = None) -> bool:
    """Whether a table is large enough for the compiled kernels. It depends on size alone, so results repeat."""
    cells, products, stored, _ = _compile_from
    return entries >= stored if entries is not None else n * p >= cells or n * p * min(n, p) >= products


def has_integer_dots() -> bool:
    """Whether the compiled kernels can use this processor's integer dot products. Asking loads Numba."""
    from eigenlens.blocks.simd import HAS_INTEGER_DOTS

    return HAS_INTEGER_DOTS


def expect_one_fit() -> None:
    """For a process that ends after one analysis, which alone must repay the loading of Numba."""
    _compile_from[:] = 1e8, 3e10, 4e6, 4e6


class MemorySource(Source):
    """Blocks that are at hand."""

    resident = True

    def __init__(self, blocks: list[Block], dtype: np.dtype, table_bytes: int) -> None:
        self.blocks, self.dtype, self._table_bytes = blocks, dtype, table_bytes
        self.shape = (blocks[-1].rows.stop, blocks[0].shape[1])

    def fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        return reduce(merge, in_parallel(function, self.blocks))

    def bounded_fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T], block_bytes: int) -> T:
        runs = self._runs(block_bytes)
        return reduce(merge, in_parallel(lambda run: reduce(merge, map(function, run)), runs))

    def staged(self, standardiser: Standardiser, precision: np.dtype) -> Source:
        if (self.entries or self.shape[0] * self.shape[1]) * precision.itemsize > memory_budget():
            return self
        blocks = self._blocks_to_stage()
        staged = in_parallel(lambda block: block.staged(standardiser.for_rows(block.rows), precision), blocks)
        return MemorySource(staged, self.dtype, self._table_bytes)

    def scores(self, standardiser: Standardiser, axes: Array) -> Array:
        dtype = np.promote_types(self.dtype, axes.dtype)
        scores = self._empty_scores(len(axes), dtype)
        self._project(lambda block: block_scores(block, standardiser, axes, dtype, scores[block.rows]), len(axes))
        return scores

    def scores_with_norms(self, standardiser: Standardiser, axes: Array) -> tuple[Array, Array]:
        scores, norms = self._empty_scores(len(axes), FLOAT64), np.empty(self.shape[0])
        self._project(
            lambda block: block_scores(block, standardiser, axes, FLOAT64, scores[block.rows], norms[block.rows]),
            len(axes),
        )
        return scores, norms

    def _added_up(
        self, share_of: Callable[[slice], Array], ranges: list[slice], standardiser: Standardiser, axes: Array
    ) -> Array:
        """The scores, from the share that each range of columns has in them."""
        with np.errstate(invalid="ignore", over="ignore"):
            scores = reduce(iadd, in_parallel(share_of, ranges))
            is_finite = len(axes) and np.isfinite(scores[:, 0].sum())
        # The way by rows names a bad cell.
        return scores if is_finite else MemorySource.scores(self, standardiser, axes)

    def _empty_scores(self, k: int, dtype: np.dtype) -> Array:
        require_room_for_result(self.shape[0], k, dtype.itemsize)
        return np.empty((self.shape[0], k), dtype)

    def _project(self, fill: Callable[[Block], object], k: int) -> None:
        if len(self.blocks) == 1:  # which spares a few rows the time that sharing out takes
            fill(self.blocks[0])
        else:
            self.bounded_fold(fill, lambda first, _: first, scores_bytes(self.shape[1], k))

    def _runs(self, block_bytes: int) -> list[list[Block]]:
        """The blocks for each thread to take together: one by one, unless so many at once would take too much."""
        threads = min(thread_count(), len(self.blocks)) if len(self.blocks) > FEWEST_LANES else len(self.blocks)
        lanes = affordable_lanes(threads, lane_bytes=block_bytes, table_bytes=self._table_bytes)
        return [[block] for block in self.blocks] if lanes == threads else self._in_runs(lanes)

    def _in_runs(self, count: int) -> list[list[Block]]:
        """All the rows in so many runs. A source that can cut its rows anew makes each run one block."""
        return [self.blocks[run] for run in even_ranges(len(self.blocks), count)]

    def _blocks_to_stage(self) -> list[Block]:
        return [block for run in self._runs(product_bytes(self.shape[1], AXES_AT_ONCE)) for block in run]

    def _threads(self, worth: int) -> int:
        return 1 if worth < 2 else min(thread_count(), worth, self.shape[0])


class DenseSource(MemorySource):
    has_dense_rows = True

    def __init__(self, values: Array | SeparateColumns) -> None:
        self.values, self.shape, self.dtype = values, values.shape, result_dtype(values.dtype)
        self._table_bytes = values.shape[0] * values.shape[1] * values.dtype.itemsize

    @cached_property
    def blocks(self) -> list[Block]:  # type: ignore[override]
        n, p = self.shape
        threads = self._threads(n * p // CELLS_A_THREAD // (2 if p < 40 else 1))  # a short row is little work
        # Several ranges a thread even out cores of unequal speed, where each still repays its own p x p matrix.
        shares = min(4, n // (threads * max(40 * p, 4_000_000 // p))) if threads > 1 else 1
        return self._cut(threads * max(shares, 1))

    def _in_runs(self, count: int) -> list[list[Block]]:
        return [[block] for block in self._cut(count)]

    def _cut(self, count: int) -> list[Block]:
        (n, p), values = self.shape, self.values
        part = values.part if isinstance(values, SeparateColumns) else values.__getitem__
        return [DenseBlock(part(rows), rows.start, repays_compiling(n, p)) for rows in even_ranges(n, count)]

    def moments(self, scatter: bool, precision: np.dtype = FLOAT64, row_factors: Array | None = None) -> Moments:
        (n, p), values = self.shape, self.values
        if scatter or p < 4 * STRIPE_COLUMNS or not isinstance(values, np.ndarray):
            return super().moments(scatter, precision, row_factors)

        def of(columns: slice) -> Moments:
            try:
                block = DenseBlock(values[:, columns], 0, repays_compiling(n, p))
                return Moments.of(block, scatter=False, row_factors=row_factors)
            except BadCellError as error:
                raise BadCellError(error.row, columns.start + int(error.column), error.found) from None

        return Moments.side_by_side(in_parallel(of, even_ranges(p, p // (2 * STRIPE_COLUMNS))))

    def scores(self, standardiser: Standardiser, axes: Array) -> Array:
        """The threads share out a wide table's columns, so that each lays out only its own part of the axes."""
        (n, p), values, threads = self.shape, self.values, len(self.blocks)
        if threads == 1 or p < max(2 * n, 4 * len(axes) * threads) or not isinstance(values, np.ndarray):
            return super().scores(standardiser, axes)
        dtype = np.promote_types(self.dtype, axes.dtype)

        def of(columns: slice) -> Array:
            request = SweepRequest(dtype, axes=axes[:, columns], scores=self._empty_scores(len(axes), dtype))
            DenseBlock(values[:, columns], 0, repays_compiling(n, p)).sweep(standardiser.for_features(columns), request)
            return request.scores

        return self._added_up(of, even_ranges(p, threads), standardiser, axes)

    def transposed(self) -> Source:
        return DenseSource(self.values[:].T)

    def every(self, step: int) -> Source:
        return DenseSource(self.values[::step])

    def looks_like_bytes(self) -> bool:
        n = self.shape[0]
        return as_bytes(self.values[np.arange(BYTE_SAMPLE) * n // BYTE_SAMPLE]) is not None


class SparseSource(MemorySource):
    def __init__(self, matrix: "sparray") -> None:
        self._given, self.shape, self.dtype = matrix, matrix.shape, result_dtype(matrix.dtype)
        self._table_bytes = ENTRY_BYTES * matrix.nnz

    @cached_property
    def whole(self) -> "SparseBlock":
        from eigenlens.blocks.sparse import SparseBlock

        return SparseBlock.of(self._given)

    @cached_property
    def entries(self) -> int:  # type: ignore[override]
        return len(self.whole.data)

    @cached_property
    def blocks(self) -> list[Block]:  # type: ignore[override]
        return self._cut(self._threads(self.entries // ENTRIES_A_THREAD))

    def scores(self, standardiser: Standardiser, axes: Array) -> Array:
        """A table stored by column is multiplied as it lies, since turning it takes longer than one product."""
        matrix, dtype = self._given, np.promote_types(self.dtype, axes.dtype)
        if matrix.format != "csc" or matrix.dtype != dtype or "whole" in vars(self):
            return super().scores(standardiser, axes)
        from eigenlens.blocks.sparse import SparseBlock

        n = self.shape[0]
        if _has_far_column(matrix, standardiser.mean):
            return super().scores(standardiser, axes)
        require_room_for_result(n, len(axes), dtype.itemsize)
        by_column = SparseBlock(matrix.data, matrix.indices, matrix.indptr, n)
        weights = np.multiply(axes.T, standardiser.factor[:, None], order="C")

        def of(columns: slice) -> Array:
            share = by_column.part(columns).transpose @ weights[columns].astype(dtype, copy=False)
            return share if columns.start else subtract_row(share, centre, share)

        with single_threaded_blas:
            centre = (standardiser.mean @ weights).astype(dtype)
        # Each thread holds a whole set of scores.
        threads = self._threads(matrix.nnz // max(ENTRIES_A_THREAD, n * len(axes) // 4))
        return self._added_up(of, _even_in_entries(matrix.indptr, threads), standardiser, axes)

    def _in_runs(self, count: int) -> list[list[Block]]:
        return [[block] for block in self._cut(count)]

    def _cut(self, count: int) -> list[Block]:
        compiled = repays_compiling(*self.shape, self.entries)
        return [self.whole.part(rows, compiled) for rows in _even_in_entries(self.whole.indptr, count)]

    def _blocks_to_stage(self) -> list[Block]:
        compiled = len(self.whole.data) >= _compile_from[-1]
        runs = self._runs(product_bytes(self.shape[1], SPARSE_SEARCH_WIDTH))
        return [self.whole.part(block.rows, compiled) for run in runs for block in run]

    def transposed(self) -> Source:
        source = SparseSource(self.whole.matrix.T)
        source.dtype = self.dtype
        return source


def _has_far_column(by_column: "sparray", mean: Array) -> bool:
    """Whether most cells of one lie so close to a large mean that taking that off the scores would cancel digits."""
    counts = np.diff(by_column.indptr)
    full = np.flatnonzero(2 * counts > by_column.shape[0])
    some = by_column.data[by_column.indptr[full, None] + counts[full, None] * np.arange(16) // 16]
    return bool(((abs(some - mean[full, None]) < abs(mean[full, None]) / 16).sum(axis=1) >= 14).any())


def _even_in_entries(indptr: Array, count: int) -> list[slice]:
    """At most so many ranges of a compressed matrix's rows or columns, with about as many stored values each."""
    starts = sorted(
        {0, *(int(np.searchsorted(indptr[:-2], share.start)) for share in even_ranges(int(indptr[-1]), count))}
    )
    return [slice(*ends) for ends in pairwise([*starts, len(indptr) - 1])]
