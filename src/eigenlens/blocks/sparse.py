"""Sparse rows, centred and scaled without being made dense."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT32, FLOAT64, Block, SweepRequest, Totals, bad_cell, row_ranges, without_alias
from eigenlens.blocks.dense import sweep_dense
from eigenlens.blocks.standardiser import Standardiser, exact_difference
from eigenlens.blocks.teams import axes_team, products_by_axes
from eigenlens.threads import even_ranges, in_parallel, team_size

# Measured: above this share of stored cells, Z'Z is quicker from dense tiles than as a sparse product.
DENSE_SCATTER_FILL = 0.04
ENTRIES_AT_ONCE = 2**18
COMPILED_AXES_AT_ONCE, SCIPY_AXES_AT_ONCE = 8, 64
# About how many dense multiply-adds take as long as one with a stored value, and as one with two of them.
STORED_COST, STORED_PAIR_COST = 8, 250
# The weight of a column's zeros is found by subtraction, which would cancel where they have under this share of it.
LEAST_WEIGHT_OF_ZEROS = 1 / 16


class SparseBlock(Block):
    """The arrays of a CSR matrix without duplicate entries. `indptr` starts at 0."""

    def __init__(
        self, data: Array, indices: Array, indptr: Array, p: int, first_row: int = 0, compiled: bool = False
    ) -> None:
        self.data, self.indices, self.indptr = data, indices, indptr
        self.shape, self.first_row = (len(indptr) - 1, p), first_row
        self.compiled = compiled and data.dtype in (FLOAT32, FLOAT64)

    @classmethod
    def of(cls, matrix: Any, first_row: int = 0, compiled: bool = False) -> "SparseBlock":
        """A block of any SciPy sparse matrix, which is left as it was."""
        rows = matrix.tocsr()
        if not rows.has_canonical_format:
            rows = rows.copy()
            rows.sum_duplicates()
        data, indices = (np.ascontiguousarray(part[: rows.indptr[-1]]) for part in (rows.data, rows.indices))
        if data.dtype.kind != "f" and (not len(data) or max(int(data.max()), -int(data.min())) < 2**53):
            data = data.astype(FLOAT64)
        return cls(without_alias(data), indices, np.ascontiguousarray(rows.indptr), rows.shape[1], first_row, compiled)

    def part(self, rows: slice, compiled: bool = False) -> "SparseBlock":
        """Some of the rows, sharing their storage."""
        indptr = self.indptr[rows.start : rows.stop + 1]
        entries = slice(indptr[0], indptr[-1])
        first_row = self.first_row + rows.start
        return SparseBlock(
            self.data[entries], self.indices[entries], indptr - indptr[0], self.shape[1], first_row, compiled
        )

    @cached_property
    def matrix(self) -> Any:
        return self._held_in(scipy.sparse.csr_array(self.shape, dtype=self.data.dtype))

    @cached_property
    def transpose(self) -> Any:
        return self._held_in(scipy.sparse.csc_array(self.shape[::-1], dtype=self.data.dtype))

    def _held_in(self, matrix: Any) -> Any:
        # Set directly, since the constructor would copy a view of a larger matrix.
        matrix.data, matrix.indices, matrix.indptr = self.data, self.indices, self.indptr
        return matrix

    def read(self, rows: slice | Array) -> Array:
        if isinstance(rows, slice):
            return self.part(slice(*rows.indices(self.shape[0]))).matrix.toarray()
        if len(rows) > 30:
            return self.matrix[rows].toarray()
        dense = np.zeros((len(rows), self.shape[1]), self.data.dtype)  # SciPy's indexing takes longer to start
        for row, start, stop in zip(dense, self.indptr[rows].tolist(), self.indptr[rows + 1].tolist(), strict=True):
            row[self.indices[start:stop]] = self.data[start:stop]
        return dense

    def reach(self, origin: Array, columns: Array) -> Array:
        chosen = np.zeros(self.shape[1], bool)
        chosen[columns] = True
        entries = np.flatnonzero(chosen[self.indices])
        values, where = self.data[entries], self.indices[entries]
        for bad in np.flatnonzero(~np.isfinite(values))[:1]:
            row = int(np.searchsorted(self.indptr, entries[bad], side="right")) - 1
            raise bad_cell(values[bad], self.first_row + row, where[bad])
        reach = np.where(np.bincount(where, minlength=self.shape[1]) < self.shape[0], abs(origin), 0)
        np.maximum.at(reach, where, abs(exact_difference(values, origin[where])))
        return reach[columns]

    def sweep(self, standardiser: Standardiser, request: SweepRequest) -> Totals:
        m, p = self.shape
        if request.scatter and len(self.data) > DENSE_SCATTER_FILL * m * p:
            return sweep_dense(self, standardiser, request, self.compiled)
        totals = Totals()
        if request.scatter or request.axes is not None:
            totals = self.staged(standardiser, request.precision).sweep(standardiser, request)
        if request.norms is not None:
            request.norms[:] = self.squared_norms(standardiser)
        if request.sums:
            totals.sums, totals.squares = self._column_sums(standardiser)
        return totals

    def squared_norms(self, standardiser: Standardiser) -> Array:
        staged = self.staged(standardiser, FLOAT64)
        norms = np.full(self.shape[0], staged.right @ staged.right)
        filled = np.flatnonzero(np.diff(self.indptr))
        changes = staged.data * (staged.data - 2 * staged.right[self.indices])
        norms[filled] += np.add.reduceat(changes, self.indptr[filled])
        return np.maximum(norms, 0)

    def staged(self, standardiser: Standardiser, precision: np.dtype) -> "StagedSparseBlock":
        origin, offset, factor, by_row, row_factors = standardiser
        shifted = np.diff(self.indptr) == self.shape[1] if by_row else self._full_and_far(standardiser.mean)
        # SciPy would convert float32 values anew for each product.
        data, usable = self.data, (FLOAT32, precision) if self.compiled else (precision,)
        if shifted.any() or (factor != 1).any() or data.dtype not in usable:
            data = np.empty(len(data), precision)
            features = np.arange(self.shape[0], dtype=np.int32).repeat(np.diff(self.indptr)) if by_row else self.indices
            shift = np.where(shifted, origin, 0) if shifted.any() else None
            for entries in row_ranges(len(data), ENTRIES_AT_ONCE):
                values, where = self.data[entries], features[entries]
                data[entries] = (values if shift is None else exact_difference(values, shift[where])) * factor[where]
        if row_factors is not None:
            weighted = self._for_entries(row_factors.astype(precision, copy=False))
            data = np.multiply(data, weighted, out=weighted)
        remainder = np.where(shifted, offset, standardiser.mean) * factor
        if by_row:
            return StagedSparseBlock(self, data, remainder, np.ones(self.shape[1]))
        return StagedSparseBlock(self, data, standardiser.unit_column(self.shape[0]), remainder)

    def _for_entries(self, per_row: Array) -> Array:
        return per_row.repeat(np.diff(self.indptr))

    def _full_and_far(self, mean: Array) -> Array:
        """Columns without a zero that lie close to their mean. Implicit centring would cancel their digits."""
        m, p = self.shape
        close = np.ones(p, bool)
        for row in {0, m // 2, m - 1}:
            entries = slice(self.indptr[row], self.indptr[row + 1])
            where, here = self.indices[entries], np.zeros(p, bool)
            here[where] = abs(self.data[entries] - mean[where]) < abs(mean[where]) / 64
            close &= here
        return close & (np.bincount(self.indices[close[self.indices]], minlength=p) == m) if close.any() else close

    def _column_sums(self, standardiser: Standardiser) -> tuple[Array, Array]:
        m, p = self.shape
        mean, factor = standardiser.mean, standardiser.factor
        columns = np.zeros((p, 5))
        columns[:, 0], columns[:, 1] = mean, factor
        weights = None if standardiser.row_factors is None else standardiser.row_factors**2
        total, of_entries = (m, None) if weights is None else (weights.sum(), self._for_entries(weights))
        if self.compiled:
            from eigenlens.blocks.kernels import sparse_sums

            sparse_sums(self.data, self.indices, of_entries, columns)
        else:
            for entries in row_ranges(len(self.data), max(p, ENTRIES_AT_ONCE)):
                where = self.indices[entries]
                values = exact_difference(self.data[entries], mean[where]) * factor[where]
                own = None if of_entries is None else of_entries[entries]
                weighted = values if own is None else values * own
                for slot, terms in enumerate((own, weighted, weighted * values), start=2):
                    columns[:, slot] += np.bincount(where, terms, minlength=p)
        zeros = total - columns[:, 2]
        each = np.where(zeros > 0, -mean * factor, 0)
        sums, squares = columns[:, 3] + zeros * each, columns[:, 4] + zeros * each * each
        if weights is not None and len(full := np.flatnonzero((zeros < LEAST_WEIGHT_OF_ZEROS * total) & (mean != 0))):
            block, request = SparseBlock.of(self.matrix[:, full]), SweepRequest(sums=True)
            totals = sweep_dense(block, standardiser.for_features(full), request, self.compiled)
            sums[full], squares[full] = totals.sums, totals.squares
        return sums, squares


class StagedSparseBlock(SparseBlock):
    """Z = S - outer(left, right), with S sparse. Its sweeps ignore the standardiser they are given."""

    def __init__(self, block: SparseBlock, data: Array, left: Array, right: Array) -> None:
        super().__init__(data, block.indices, block.indptr, block.shape[1], block.first_row, block.compiled)
        self.left, self.right = left, right

    def sweep(self, standardiser: Standardiser, request: SweepRequest) -> Totals:
        if (team := self._team(request)) > 1:
            return products_by_axes(self, standardiser, request, team)
        totals = Totals()
        if request.scatter:
            totals.scatter = self._scatter()
            totals.cancelled = (self.left @ self.left) * self.right**2
        if request.axes is not None:
            totals.back = self._products(request.axes, request)
        return totals

    @property
    def _axes_at_once(self) -> int:
        return COMPILED_AXES_AT_ONCE if self.compiled else SCIPY_AXES_AT_ONCE

    def _team(self, request: SweepRequest) -> int:
        """Each member holds some scores of every row. Together they may be twice as many as the stored values."""
        team = axes_team(request, work_an_axis=STORED_COST * len(self.data), fewest_axes=self._axes_at_once)
        return min(team, 2 * len(self.data) // max(self.shape[0] * self._axes_at_once, 1))

    def _scatter(self) -> Array:
        """Z'Z. Each thread of a team fills some of its rows."""
        m, p = self.shape
        # One copy, since each of SciPy's products would make its own of a view.
        matrix, scatter = self.matrix.astype(FLOAT64), np.zeros((p, p))
        cross = self.left @ matrix - (self.left @ self.left) / 2 * self.right
        by_column = SparseBlock.of(matrix.T)

        def fill(columns: slice) -> None:
            (by_column.part(columns).matrix @ matrix).toarray(out=scatter[columns])
            scatter[columns] -= np.outer(cross[columns], self.right)
            scatter[columns] -= np.outer(self.right[columns], cross)

        in_parallel(fill, even_ranges(p, team_size(STORED_PAIR_COST * len(self.data) ** 2 // m, most=p)))
        return scatter

    def _products(self, axes: Array, request: SweepRequest) -> Array:
        p, dtype = self.shape[1], request.precision
        backs = np.empty((len(axes) if request.back else 0, p))
        for group in row_ranges(len(axes), self._axes_at_once):
            part = axes[group]
            multiply = self._multiply_compiled if self.compiled else self._multiply
            scores, back = multiply(part, part @ self.right, dtype, request.back)
            if request.back:
                np.multiply((self.left @ scores)[:, None], self.right, out=backs[group])
                np.subtract(back.T, backs[group], out=backs[group])
            if request.scores is not None:
                request.scores[:, group] = scores
        return backs

    def _multiply(self, axes: Array, centre: Array, _: np.dtype, back: bool) -> tuple[Array, Any]:
        scores = self.matrix @ axes.T.astype(FLOAT64, order="C")
        scores -= self.left[:, None] @ centre[None, :]
        return scores, self.transpose @ scores if back else None

    def _multiply_compiled(self, axes: Array, centre: Array, dtype: np.dtype, back: bool) -> tuple[Array, Any]:
        from eigenlens.blocks.kernels import sparse_products
        from eigenlens.blocks.simd import SPARSE_LANES
        from eigenlens.blocks.slabs import aligned_zeros

        (m, p), k = self.shape, len(axes)
        panel, scores, backs = (aligned_zeros(rows, SPARSE_LANES, dtype) for rows in (p, m, p if back else 0))
        panel[:, :k] = axes.T
        shift = np.zeros(SPARSE_LANES, dtype)
        shift[:k] = -centre
        sparse_products(self.data, self.indices, self.indptr, self.left, shift, panel, scores, backs)
        return scores[:, :k], backs[:, :k]
