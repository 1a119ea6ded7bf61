"""The basis of block Lanczos, with full reorthogonalisation. `iteration.py` says when to stop or restart."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64
from eigenlens.solvers.basis import extension, orthonormal_extension, remove_span
from eigenlens.threads import matmul


class Operator(NamedTuple):
    apply: Callable[[Array], Array]  # to each row of a block
    size: int
    cost: float  # of one row, in floating-point operations
    precision: np.dtype = FLOAT64


class RitzEstimates(NamedTuple):
    """The Ritz pairs of a basis: the best eigenpairs that it holds."""

    values: Array  # descending
    coordinates: Array  # of their vectors in the basis, one a row
    residuals: Array


class Basis:
    """Orthonormal rows Q, the projection Q A Q' of the operator on the first `used`, and the block after them."""

    def __init__(self, operator: Operator, start: Array, rng: np.random.Generator) -> None:
        """`rng` gives the directions that replace those a block loses. Call `reserve` before the first `grow`."""
        self.operator, self.width, self.rng = operator, len(start), rng
        self.rows = np.empty((0, operator.size), operator.precision)
        self.projection = np.zeros((0, 0))
        self.used = self.coupled_from = 0
        self.start = self.next = extension(start, self.rows, rng)
        self.has_restarted = False
        # The least that the operator has led out of the basis, along any direction of any block. 0 is a breakdown.
        self.weakest_coupling = np.inf

    @property
    def room(self) -> int:
        return len(self.rows)

    @property
    def is_full(self) -> bool:
        return self.used + self.width > self.room

    def grow(self) -> None:
        """Take in the next block, and apply the operator to it to find the one after."""
        old, used = self.used, self.used + self.width
        self.rows[old:used] = self.next
        block = np.ascontiguousarray(self.operator.apply(self.next), self.rows.dtype)
        columns = self.projection[:used, old:used]
        columns[:] = 0
        # The recurrence first, so that the pass over the whole basis has only rounding left to remove.
        columns[self.coupled_from :] = remove_span(block, self.rows[self.coupled_from : used]).T
        lengths = np.einsum("ij,ij->i", block, block, dtype=np.float64)
        columns += remove_span(block, self.rows[:used]).T
        self.next = orthonormal_extension(block, self.rows[:used], self.rng, lengths)
        self.coupling = block @ self.next.T
        self.weakest_coupling = min(self.weakest_coupling, np.linalg.svd(self.coupling, compute_uv=False)[-1])
        self.used, self.coupled_from = used, old

    def estimates(self) -> RitzEstimates:
        values, vectors = np.linalg.eigh(self.projection[: self.used, : self.used], UPLO="U")
        coordinates = vectors.T[::-1]
        residuals = np.linalg.norm(coordinates[:, -self.width :] @ self.coupling, axis=1)
        return RitzEstimates(values[::-1], coordinates, residuals)

    def vectors(self, coordinates: Array) -> Array:
        return matmul(coordinates.astype(self.rows.dtype, order="C"), self.rows[: self.used])

    def count_above(self, tail: float, estimates: RitzEstimates) -> int:
        """About how many eigenvalues come before those that add up to `tail`. Only before any restart.

        A random start weighs all alike, so a Ritz vector's share of it tells how many eigenvalues it stands for.
        The lowest block stands for all that are too small to be told apart yet, so none of those is counted.
        """
        size, ascending = self.operator.size, estimates.values[::-1].clip(0)
        counts = np.r_[0, (estimates.coordinates[::-1, : self.width] ** 2).sum(axis=1) * size / self.width]
        below = np.interp(tail, np.cumsum(counts * np.r_[0, ascending]), np.cumsum(counts))
        return int(size - max(below, counts[: self.width + 1].sum()))

    def reserve(self, room: int) -> None:
        rows, projection, used = self.rows, self.projection, self.used
        self.rows, self.projection = np.empty((room, self.operator.size), rows.dtype), np.zeros((room, room))
        self.rows[:used], self.projection[:used, :used] = rows[:used], projection[:used, :used]

    def restart(self, estimates: RitzEstimates, kept: int) -> None:
        """Shrink to the leading Ritz vectors, which is a thick restart."""
        self.rows[:kept] = self.vectors(estimates.coordinates[:kept])
        self.projection[:kept, :kept] = np.diag(estimates.values[:kept])
        self.used, self.coupled_from, self.has_restarted = kept, 0, True
