"""The standardised table Z, and the passes over it that the solvers make."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import add

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64, Block, SweepRequest
from eigenlens.blocks.footprint import product_bytes, qr_bytes, scatter_bytes, scores_bytes
from eigenlens.blocks.qr import stacked_r
from eigenlens.blocks.scatter import Scatter, scale_both_sides
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.sources.base import Source, T


@dataclass(frozen=True)
class Operand:
    source: Source
    standardiser: Standardiser
    # A transposed table has the rows' factors along its columns. There they scale what goes into a pass and what
    # comes out of it, and no cell need know of them.
    column_factors: Array | None = None

    def transposed(self) -> "Operand":
        turned = self.standardiser._replace(by_row=True, row_factors=None)
        return Operand(self.source.transposed(), turned, self.standardiser.row_factors)

    def staged(self, precision: np.dtype) -> "Operand":
        return replace(self, source=self.source.staged(self.standardiser, precision))

    def scatter(self, precision: np.dtype) -> tuple[Scatter, float]:
        """Z'Z, and the sum of squares that cancelled in forming it."""

        def of(block: Block, standardiser: Standardiser) -> tuple[Scatter, float]:
            totals = block.sweep(standardiser, SweepRequest(precision, scatter=True))
            return totals.scatter, float(np.sum(self._weighted(self._weighted(totals.cancelled))))

        matrix, cancelled = self._fold(of, lambda a, b: (a[0] + b[0], a[1] + b[1]), scatter_bytes(self.source.width))
        return matrix if self.column_factors is None else scale_both_sides(matrix, self.column_factors), cancelled

    def times(self, vectors: Array, precision: np.dtype = FLOAT64, scores: Array | None = None) -> Array:
        """Z'Z times each row of `vectors`. A resident source can fill `scores` with Z times them on the way."""
        vectors = self._weighted(vectors)

        def of(block: Block, standardiser: Standardiser) -> Array:
            out = None if scores is None else scores[block.rows]
            return block.sweep(standardiser, SweepRequest(precision, axes=vectors, back=True, scores=out)).back

        return self._weighted(self._fold(of, add, product_bytes(self.source.width, len(vectors))))

    def project(self, vectors: Array, precision: np.dtype, scores: Array) -> None:
        """Fill `scores` with Z times each row of `vectors`. For a resident source."""
        vectors = self._weighted(vectors)

        def fill(block: Block, standardiser: Standardiser) -> None:
            block.sweep(standardiser, SweepRequest(precision, axes=vectors, scores=scores[block.rows]))

        self._fold(fill, lambda first, _: first, scores_bytes(self.source.width, len(vectors)))

    def r_factor(self) -> Array:
        factor = self._fold(
            lambda block, standardiser: block.r_factor(standardiser), stacked_r, qr_bytes(self.source.width)
        )
        return self._weighted(factor)

    def _weighted(self, rows: Array) -> Array:
        """Times the columns' factors. A weight of 0 clears even what has overflowed."""
        factors = self.column_factors
        return rows if factors is None else np.where(factors > 0, rows, 0) * factors

    def _fold(self, function: Callable[[Block, Standardiser], T], merge: Callable[[T, T], T], block_bytes: int) -> T:
        standardiser = self.standardiser
        return self.source.bounded_fold(
            lambda block: function(block, standardiser.for_rows(block.rows)), merge, block_bytes
        )
