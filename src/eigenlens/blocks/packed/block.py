"""A block of packed rows. To all but the thin products it is a dense block that is decoded as it is read."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT32, FLOAT64, INT16, SweepRequest, Totals, cached_rows, row_ranges
from eigenlens.blocks.dense import DenseBlock, sweep_dense
from eigenlens.blocks.packed.codes import Codes, read_only, row_bytes, unpack
from eigenlens.blocks.standardiser import Standardiser


@dataclass(frozen=True)
class PackedRows:
    """Some rows of codes, with the four values that each one's codes stand for. Indexing gives those values."""

    codes: Codes
    rows: Array  # rising
    tables: Array  # rows x 4
    compiled: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.codes.shape[1]

    def part(self, rows: slice | Array) -> "PackedRows":
        return replace(self, rows=self.rows[rows], tables=self.tables[rows])

    def __getitem__(self, rows: slice | Array, /) -> Array:
        packed, tables, width = self.codes.read(self.rows[rows]), np.ascontiguousarray(self.tables[rows]), self.shape[1]
        if not self.compiled:
            return np.take_along_axis(tables, unpack(packed, width).astype(np.intp), axis=1)
        from eigenlens.blocks.packed.kernels import decode

        values = np.empty((len(packed), 4 * row_bytes(width)), tables.dtype)
        decode(read_only(packed), read_only(tables), values)
        return values[:, :width]


class PackedBlock(DenseBlock):
    """Its rows are the features, so a standardiser goes by row."""

    values: PackedRows

    def __init__(self, values: PackedRows, first_row: int = 0) -> None:
        super().__init__(values, first_row, values.compiled)

    def staged(self, standardiser: Standardiser, precision: np.dtype) -> "PackedBlock":
        return self

    def weighted_sums(self, standardiser: Standardiser, weights: Array, precision: np.dtype = FLOAT64) -> Array:
        """weights' Z, for a row of weights beside each row of the block."""
        if not self.compiled:
            tiles = self.tiles(standardiser, cached_rows(self.shape[1]))
            return np.sum([weights[rows].T @ tile for rows, tile in tiles], axis=0)
        from eigenlens.blocks.packed.products import PackedProducts

        products = PackedProducts(self.shape[1], weights.shape[1], precision, None, has_back=True)
        for rows, chunk in self._chunks(standardiser, products.height):
            products.add(*chunk, weights[rows])
        return products.finish()

    def _sweep_alone(self, standardiser: Standardiser, request: SweepRequest) -> Totals:
        if request.scatter and request.precision in (FLOAT32, INT16) and standardiser.by_row:
            # The four values of each row are standardised and rounded, in place of all its cells.
            rounded = replace(self.values, tables=standardiser.apply(self.values.tables).astype(FLOAT32))
            as_it_is = Standardiser.about(np.zeros(self.shape[0]))._replace(by_row=True)
            return sweep_dense(DenseBlock(rounded, self.first_row, self.compiled), as_it_is, request, self.compiled)
        is_only_products = not (request.sums or request.scatter) and request.norms is None
        if not (self.compiled and is_only_products and standardiser.by_row and request.axes is not None):
            return sweep_dense(self, standardiser, request, self.compiled)
        from eigenlens.blocks.packed.products import PackedProducts

        products = PackedProducts(
            self.shape[1], len(request.axes), request.precision, request.axes, has_back=request.back
        )
        for rows, chunk in self._chunks(standardiser, products.height):
            scores = products.add(*chunk)
            if request.scores is not None:
                request.scores[rows] = scores
        return Totals(back=products.finish() if request.back else 0.0)

    def _chunks(self, standardiser: Standardiser, height: int) -> Iterator[tuple[slice, tuple[Array, Array, Array]]]:
        """Some rows' bytes and places there, and the standardised values that their codes stand for."""
        own, tables = self.values, standardiser.apply(self.values.tables)
        return ((rows, (*own.codes.locate(own.rows[rows]), tables[rows])) for rows in row_ranges(self.shape[0], height))
