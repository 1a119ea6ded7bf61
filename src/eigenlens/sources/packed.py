"""A table that is stored feature by feature, at two bits a cell."""

from dataclasses import replace
from functools import cached_property
from operator import add

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64, Block
from eigenlens.blocks.dense import DenseBlock
from eigenlens.blocks.footprint import product_bytes
from eigenlens.blocks.moments import Moments
from eigenlens.blocks.packed.block import PackedBlock, PackedRows
from eigenlens.blocks.packed.codes import HeldCodes, codes_at
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.sources.base import Source
from eigenlens.sources.memory import CELLS_A_THREAD, MemorySource, repays_compiling
from eigenlens.threads import even_ranges

# NumPy decodes so slowly that the kernels repay their loading on a smaller table than others do.
FEWEST_COMPILED = 10**6
# With fewer features than this and than samples, their own covariance matrix is the quickest way.
FEWEST_TURNED = 1000


class PackedSource(MemorySource):
    """Samples by features. `counts` says how often each feature has each of the four values in its table.

    A file that is read anew on each pass counts as resident too, since decoding takes longer than reading.
    """

    has_dense_rows = True
    search_width = 12
    usual_signals = 12

    def __init__(self, features: PackedRows, counts: Array | None = None) -> None:
        p, n = features.shape
        self._features, self._counts = replace(features, compiled=n * p >= FEWEST_COMPILED), counts
        self.shape, self.dtype, self._table_bytes = (n, p), FLOAT64, n * p // 4
        self.is_solved_turned = p >= FEWEST_TURNED

    @cached_property
    def blocks(self) -> list[Block]:  # type: ignore[override]
        (n, p), own = self.shape, self._features
        held = HeldCodes(own.codes.read(own.rows), n)
        ranges = even_ranges(n, self._threads(n * p // CELLS_A_THREAD))
        return [DenseBlock(_Samples(held, own.tables, rows), rows.start, repays_compiling(n, p)) for rows in ranges]

    def moments(self, scatter: bool, precision: np.dtype = FLOAT64, row_factors: Array | None = None) -> Moments:
        if scatter or self._counts is None or row_factors is not None:
            return super().moments(scatter, precision, row_factors)
        (n, p), tables = self.shape, self._features.tables
        means = np.einsum("ij,ij->i", self._counts, tables) / n
        squares = np.einsum("ij,ij->i", self._counts, (tables - means[:, None]) ** 2)
        squares[self._counts.max(axis=1) == n] = 0
        return Moments(n, means, np.zeros(p), np.ones(p), squares, np.zeros(p), None)

    def scores(self, standardiser: Standardiser, axes: Array, precision: np.dtype = FLOAT64) -> Array:
        by_row = standardiser._replace(by_row=True)

        def share_of(block: Block) -> Array:
            assert isinstance(block, PackedBlock)
            return block.weighted_sums(by_row.for_rows(block.rows), axes.T[block.rows], precision)

        return self.transposed().bounded_fold(share_of, add, product_bytes(self.shape[0], len(axes))).T

    def transposed(self) -> Source:
        source = _Features(self._features, self._table_bytes)
        source.memory = self.memory
        return source

    def repays_staging(self, precision: np.dtype) -> bool:
        return False


class _Features(MemorySource):
    """The same table turned, as it is stored."""

    def __init__(self, features: PackedRows, table_bytes: int) -> None:
        self._features, self.shape, self.dtype, self._table_bytes = features, features.shape, FLOAT64, table_bytes
        self.blocks = self._cut(self._threads(self.shape[0] * self.shape[1] // CELLS_A_THREAD))

    def repays_staging(self, precision: np.dtype) -> bool:
        return False

    def _in_runs(self, count: int) -> list[list[Block]]:
        return [[block] for block in self._cut(count)]

    def _cut(self, count: int) -> list[Block]:
        return [PackedBlock(self._features.part(rows), rows.start) for rows in even_ranges(self.shape[0], count)]


class _Samples:
    """A range of the samples, decoded as they are asked for."""

    def __init__(self, codes: HeldCodes, tables: Array, samples: slice) -> None:
        self._codes, self._tables, self._samples = codes, tables, np.arange(samples.start, samples.stop)
        self.shape = len(self._samples), len(tables)

    def __getitem__(self, rows: slice | Array, /) -> Array:
        codes = codes_at(self._codes.packed, self._samples[rows])
        return np.take_along_axis(self._tables, codes.astype(np.intp), axis=1).T
