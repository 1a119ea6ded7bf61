"""The standardised table Z, and the passes over it that the solvers make."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import add

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64, Block, SweepRequest
from eigenlens.blocks.footprint import product_bytes, qr_bytes, scatter_bytes, scores_bytes
from eigenlens.blocks.qr import stacked_r
from eigenlens.blocks.scatter import Scatter
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.sources.base import Source, T


@dataclass(frozen=True)
class Operand:
    source: Source
    standardiser: Standardiser

    def transposed(self) -> "Operand":
        return Operand(self.source.transposed(), self.standardiser._replace(by_row=True))

    def staged(self, precision: np.dtype) -> "Operand":
        return Operand(self.source.staged(self.standardiser, precision), self.standardiser)

    def scatter(self, precision: np.dtype) -> tuple[Scatter, float]:
        """Z'Z, and the sum of squares that cancelled in forming it."""

        def of(block: Block, standardiser: Standardiser) -> tuple[Scatter, float]:
            totals = block.sweep(standardiser, SweepRequest(precision, scatter=True))
            return totals.scatter, float(np.sum(totals.cancelled))

        return self._fold(of, lambda a, b: (a[0] + b[0], a[1] + b[1]), scatter_bytes(self.source.width))

    def times(self, vectors: Array, precision: np.dtype = FLOAT64, scores: Array | None = None) -> Array:
        """Z'Z times each row of `vectors`. A resident source can fill `scores` with Z times them on the way."""

        def of(block: Block, standardiser: Standardiser) -> Array:
            out = None if scores is None else scores[block.rows]
            return block.sweep(standardiser, SweepRequest(precision, axes=vectors, back=True, scores=out)).back

        return self._fold(of, add, product_bytes(self.source.width, len(vectors)))

    def project(self, vectors: Array, precision: np.dtype, scores: Array) -> None:
        """Fill `scores` with Z times each row of `vectors`. For a resident source."""

        def fill(block: Block, standardiser: Standardiser) -> None:
            block.sweep(standardiser, SweepRequest(precision, axes=vectors, scores=scores[block.rows]))

        self._fold(fill, lambda first, _: first, scores_bytes(self.source.width, len(vectors)))

    def r_factor(self) -> Array:
        return self._fold(
            lambda block, standardiser: block.r_factor(standardiser), stacked_r, qr_bytes(self.source.width)
        )

    def _fold(self, function: Callable[[Block, Standardiser], T], merge: Callable[[T, T], T], block_bytes: int) -> T:
        standardiser = self.standardiser
        return self.source.bounded_fold(
            lambda block: function(block, standardiser.for_rows(block.rows)), merge, block_bytes
        )
