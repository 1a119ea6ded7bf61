"""Block Lanczos with full reorthogonalisation and thick restarts, for any symmetric operator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64
from eigenlens.solvers.basis import extension, orthonormal_extension, random_extension, remove_span
from eigenlens.solvers.spectrum import EPS
from eigenlens.sources.capacity import memory_budget
from eigenlens.threads import matmul

# Measured, in operations of a matrix product: the calls of one step, and `eigh` of order m for each m^3 and m^2.
STEP_COST, EIGH_COSTS = 1e7, (12, 3000)
# Measured: after this many steps, the count that a fraction needs is known to about 10%.
FORECAST_STEP = 10


class Operator(NamedTuple):
    apply: Callable[[Array], Array]  # to each row of a block
    size: int
    cost: float  # of one row, in floating-point operations
    precision: np.dtype = FLOAT64


class Ritz(NamedTuple):
    """Converged pairs. They are not `complete` if the rest of those wanted lie under the rounding of the largest."""

    values: Array
    vectors: Array
    residuals: Array
    complete: bool


@dataclass(frozen=True)
class Search:
    count: Callable[[Array], int | None]  # how many of these leading values are wanted; None for more than these
    tolerance: float  # of each residual, relative to its eigenvalue
    budget: float  # in floating-point operations
    floor: float = -np.inf  # (50 eps sigma_1)^2 for a deflated Z'Z: values at or below it are noise
    left_out: float | None = None  # for a fraction, the sum of the eigenvalues that are not wanted
    patience: float = 1.0  # how many times its budget a search may spend, unless it was forecast to exceed it


def expected_vectors(k: int, width: int) -> int:
    """Measured: about how many vectors a search for k pairs takes, on a spectrum that falls as a power law."""
    return min(5 * k, 5 * k // 2 + 100) + 8 * width


def expected_cost(k: int, size: int, row_cost: float) -> float:
    """Of a search for k pairs: its products, its orthogonalisation, and a few checks of the full basis."""
    return expected_vectors(k, 16) * (row_cost + 12 * size * (k + 100)) + 2 * EIGH_COSTS[0] * (3 * k) ** 3


def lanczos(operator: Operator, search: Search, width: int, start: Array | None = None) -> Ritz | None:
    """The leading eigenpairs, or None if the budget or the space runs out first."""
    while True:
        ritz = _converge(operator, search, width, start)
        # A block finds no more copies of a repeated eigenvalue than it has rows.
        if ritz is None or not _fills_block(ritz.values, width, search.tolerance):
            return ritz
        width, start = min(4 * width, len(ritz.values)), None


def _fills_block(values: Array, width: int, tolerance: float) -> bool:
    """Whether `width` values tie, and are followed by smaller ones that a missed copy would displace."""
    firsts, margin = values[: max(0, len(values) - width)], 10 * tolerance
    tied = firsts - values[width - 1 : -1] <= margin * firsts
    return bool((tied & (firsts - values[-1:] > tolerance * firsts)).any())


def _converge(operator: Operator, search: Search, width: int, start: Array | None) -> Ritz | None:
    if 3 * width > operator.size:
        return None
    basis = _Basis(operator, width, start)
    spent = checked_at = 0.0
    steps = last_steps = last_done = 0
    expected_steps, steps_unchecked = np.inf, 0.0
    while spent <= search.patience * search.budget:
        basis.grow()
        spent, steps = spent + STEP_COST + width * (operator.cost + 12 * operator.size * basis.used), steps + 1
        check_cost = (EIGH_COSTS[0] * basis.used + EIGH_COSTS[1]) * basis.used**2
        # Checking at these intervals balances its cost against the work done after convergence.
        due = steps >= expected_steps or (spent - checked_at) ** 2 >= spent * check_cost
        forecasts = steps == FORECAST_STEP and search.left_out is not None and basis.is_from_random_start
        due = due and steps >= steps_unchecked
        if not (due or forecasts or basis.is_full):
            continue
        spent = checked_at = spent + check_cost
        values, rotation, residuals = basis.ritz_pairs()
        wanted = search.count(values)
        if forecasts and wanted is None:
            likely = basis.count_above(search.left_out or 0, values, rotation)
            if expected_cost(likely, operator.size, operator.cost) > search.budget:
                break
            basis.enlarge(likely)
            # A late check costs a few steps, and an early one as much as ten.
            steps_unchecked = 0.87 * expected_vectors(likely, width) / width if likely > 4 * width else 0
        done = int(np.count_nonzero(residuals[:wanted] <= search.tolerance * values[:wanted]))
        pace = (done - last_done) / (steps - last_steps)
        # Pairs converge ever faster, so the present pace overstates the steps left.
        expected_steps = steps + 0.6 * (wanted - done) / pace if wanted and pace > 0 else np.inf
        last_steps, last_done = steps, done
        if basis.used > width or start is not None:
            k = _converged(values, residuals, wanted, search, EPS[operator.precision])
            if k is not None:
                return Ritz(values[:k], basis.combined(rotation[:k]), residuals[:k], k == wanted)
        if basis.is_full and not basis.make_room(wanted or basis.used, values, rotation):
            break
    return None


def _converged(values: Array, residuals: Array, wanted: int | None, search: Search, eps: float) -> int | None:
    """How many pairs to return, if it is time to stop."""
    visible = max(values[0] * min(eps * 200 / search.tolerance, 1e-4 if eps > 1e-10 else 0.5), search.floor)
    k = int(np.count_nonzero(values[:wanted] > visible))
    if k == len(values) and wanted is None:
        return None
    # Pairs that will be projected out, to uncover much smaller ones, must be exact.
    targets = search.tolerance * values[:k] if k == wanted else 4 * eps * values[0]
    if search.floor > 0:  # the operator's own rounding, which no iteration removes
        targets = np.maximum(targets, np.sqrt(search.floor * values[:k]) / 10)
    return k if (residuals[:k] <= targets).all() else None


class _Basis:
    """Orthonormal rows Q, the projection Q A Q' of the operator on the first `used`, and the block after them."""

    def __init__(self, operator: Operator, width: int, start: Array | None) -> None:
        self.operator, self.width, self.rng = operator, width, np.random.default_rng(0)
        self.rows = np.empty((0, operator.size), operator.precision)
        self.projection = np.zeros((0, 0))
        self.used = self.coupled_from = 0
        self.is_from_random_start = start is None
        self.next = (
            random_extension(width, self.rows, self.rng) if start is None else extension(start, self.rows, self.rng)
        )
        self._reserve(self._room_for(width))

    @property
    def is_full(self) -> bool:
        return self.used + self.width > len(self.rows)

    def grow(self) -> None:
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
        self.used, self.coupled_from = used, old

    def ritz_pairs(self) -> tuple[Array, Array, Array]:
        """Values in descending order, their vectors' coordinates as rows, and their residual norms."""
        values, vectors = np.linalg.eigh(self.projection[: self.used, : self.used], UPLO="U")
        rotation = vectors.T[::-1]
        return values[::-1], rotation, np.linalg.norm(rotation[:, -self.width :] @ self.coupling, axis=1)

    def count_above(self, tail: float, values: Array, rotation: Array) -> int:
        """About how many eigenvalues come before those that add up to `tail`.

        A random start weighs all alike, so a Ritz vector's share of it tells how many eigenvalues it stands for.
        The lowest block stands for all that are too small to be told apart yet, so none of those is counted.
        """
        size = self.operator.size
        counts = np.r_[0, (rotation[::-1, : self.width] ** 2).sum(axis=1) * size / self.width]
        below = np.interp(tail, np.cumsum(counts * np.r_[0, values[::-1].clip(0)]), np.cumsum(counts))
        return int(size - max(below, counts[: self.width + 1].sum()))

    def combined(self, rotation: Array) -> Array:
        return matmul(rotation.astype(self.rows.dtype, order="C"), self.rows[: self.used])

    def enlarge(self, k: int) -> bool:
        """To suit k pairs. False if there is no need, or no memory."""
        grows = (room := self._room_for(k)) >= len(self.rows) + self.width
        if grows:
            self._reserve(room)
        return grows

    def make_room(self, k: int, values: Array, rotation: Array) -> bool:
        """Enlarge the basis to suit k, or else restart it from the best vectors. False if neither leaves room."""
        if self.enlarge(k):
            return True
        kept = k + (self.used - k) // 3
        if kept + 2 * self.width > len(self.rows):
            return False
        self.rows[:kept] = self.combined(rotation[:kept])
        self.projection[:kept, :kept] = np.diag(values[:kept])
        self.used, self.coupled_from, self.is_from_random_start = kept, 0, False
        return True

    def _room_for(self, k: int) -> int:
        size = self.operator.size
        # A fraction's k is not known when the route is planned, so memory is checked here.
        affordable = max(memory_budget() // (2 * size * self.rows.itemsize), 3 * self.width)
        return min(3 * k + max(12 * min(self.width, 16), 4 * self.width), size - self.width, affordable)

    def _reserve(self, room: int) -> None:
        rows, projection, used = self.rows, self.projection, self.used
        self.rows, self.projection = np.empty((room, self.operator.size), rows.dtype), np.zeros((room, room))
        self.rows[:used], self.projection[:used, :used] = rows[:used], projection[:used, :used]
