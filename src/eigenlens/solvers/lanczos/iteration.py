"""Block Lanczos with thick restarts, for any symmetric operator: when to stop, restart, or search again.

A small residual shows that a pair is an eigenpair, not that it leads. A larger one can hide in three ways:

- among more copies of an eigenvalue than the block has rows. The search is repeated with a wider block;
- just above a plateau, of which the search finds a blend. That blend must converge much further;
- outside an invariant subspace that holds the start. The search is repeated from an independent start.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64
from eigenlens.solvers.lanczos.basis import Basis, Operator, RitzEstimates
from eigenlens.solvers.lanczos.schedule import EIGH_COSTS, CheckSchedule
from eigenlens.solvers.spectrum import EPS
from eigenlens.solvers.starts import crowd_sizes, random_streams
from eigenlens.sources.capacity import memory_budget

# Measured: after this many steps, the count that a fraction needs is known to about 10%.
FORECAST_STEP = 10
# A leader above a plateau is found although the start holds this many times less of it than is usual.
PLATEAU_MARGIN = 30
# A block that leads out of the basis by less than this share of the smallest wanted eigenvalue has broken down.
BREAKDOWN = 1e-5


class Ritz(NamedTuple):
    """Converged pairs. They are not `complete` if the rounding of the largest hides the rest of those wanted."""

    values: Array
    vectors: Array
    residuals: Array
    complete: bool
    doubtful: bool = False  # whether there are signs that the start may have missed a larger pair


@dataclass(frozen=True)
class Search:
    count: Callable[[Array], int | None]  # how many of these leading values are wanted; None for more than these
    tolerance: float  # of each residual, relative to its eigenvalue
    budget: float  # in floating-point operations
    floor: float = -np.inf  # (50 eps sigma_1)^2 for a deflated Z'Z: values at or below it are noise
    left_out: float | None = None  # for a fraction, the sum of the eigenvalues that are not wanted
    patience: float = 1.0  # how many times its budget a search may spend, unless it was forecast to exceed it
    total: float = np.inf  # at least the sum of all eigenvalues. Without it, a table of low rank is searched twice
    fewest: int = 0  # pairs that are sure to be wanted. No check is made until the basis could hold them
    # Shared with the copies that `replace` makes, since what one start missed, the same start misses again.
    streams: Iterator[np.random.Generator] = field(default_factory=random_streams)


def expected_vectors(k: int, width: int) -> int:
    """Measured: about how many vectors a search for k pairs takes, on a spectrum that falls as a power law."""
    return min(5 * k, 5 * k // 2 + 100) + 8 * width


def expected_cost(k: int, size: int, row_cost: float) -> float:
    """Of a search for k pairs: its products, its orthogonalisation, and a few checks of the full basis."""
    return expected_vectors(k, 16) * (row_cost + 12 * size * (k + 100)) + 2 * EIGH_COSTS[0] * (3 * k) ** 3


def lanczos(operator: Operator, search: Search, width: int) -> Ritz | None:
    """The leading eigenpairs, or None if the budget or the space runs out first."""
    earlier = None  # the best doubtful result, which stands once an independent start finds nothing larger
    while 3 * width <= operator.size:
        rng = next(search.streams)
        ritz = _converge(Basis(operator, rng.standard_normal((width, operator.size)), rng), search, _leading_pairs)
        if ritz is None or not len(ritz.values):
            return ritz
        rounding = _rounding(ritz.values, operator.precision)
        if _fills_block(ritz.values, width, search.tolerance, rounding):
            width = min(4 * width, len(ritz.values))
        elif not ritz.doubtful:
            return ritz
        elif earlier is None or _exceeds(ritz.values * (1 - search.tolerance) - rounding, earlier.values):
            earlier = ritz
        else:
            return earlier
    return None


def refine(operator: Operator, search: Search, vectors: Array) -> Ritz | None:
    """Like `lanczos`, from the vectors that it found in a lower precision, which are trusted to be the leading ones."""
    if 3 * len(vectors) > operator.size:
        return None
    return _converge(Basis(operator, vectors, next(search.streams)), search, _converged_pairs)


def _fills_block(values: Array, width: int, tolerance: float, rounding: float) -> bool:
    """Whether `width` values tie, and are followed by smaller ones that a missed copy would displace."""
    firsts = values[: max(0, len(values) - width)]
    tied = firsts - values[width - 1 : -1] <= 10 * tolerance * firsts + rounding
    return bool((tied & (firsts - values[-1] > tolerance * firsts + rounding)).any())


def _exceeds(values: Array, others: Array) -> bool:
    return bool((values[: len(others)] > others[: len(values)]).any())


def _rounding(values: Array, precision: np.dtype) -> float:
    """What the operator's own rounding adds to any product."""
    return 4 * EPS[precision] * values[0]


# From a basis, its estimates and how many of those are wanted: the pairs to return, if it is time to stop.
Stopping = Callable[[Basis, RitzEstimates, int | None, Search], Ritz | None]


def _converge(basis: Basis, search: Search, stopping: Stopping) -> Ritz | None:
    """Grow the basis until `stopping` has an answer."""
    basis.reserve(_room_for(basis, basis.width))
    schedule = CheckSchedule(basis, earliest_check=search.fewest / basis.width)
    while schedule.spent <= search.patience * search.budget:
        basis.grow()
        schedule.note_step()
        forecasts = schedule.steps == FORECAST_STEP and search.left_out is not None and not basis.has_restarted
        if not (schedule.is_check_due or forecasts or basis.is_full):
            continue
        estimates = basis.estimates()
        wanted = search.count(estimates.values)
        if forecasts and wanted is None and not _plan_for_fraction(basis, estimates, search, schedule):
            return None
        is_converged = estimates.residuals[:wanted] <= search.tolerance * estimates.values[:wanted]
        schedule.note_check(int(np.count_nonzero(is_converged)), wanted)
        if (ritz := stopping(basis, estimates, wanted, search)) is not None:
            return ritz
        if basis.is_full and not _make_room(basis, estimates, wanted or basis.used):
            return None
    return None


def _converged_pairs(basis: Basis, estimates: RitzEstimates, wanted: int | None, search: Search) -> Ritz | None:
    """The wanted pairs that rounding does not hide, once their residuals are small enough."""
    values, coordinates, residuals = estimates
    precision = basis.operator.precision
    visible_share = min(EPS[precision] * 200 / search.tolerance, 0.5 if precision == FLOAT64 else 1e-4)
    k = int(np.count_nonzero(values[:wanted] > max(values[0] * visible_share, search.floor)))
    if k == len(values) and wanted is None:
        return None
    # Pairs that will be projected out, to uncover much smaller ones, must be exact.
    targets = search.tolerance * values[:k] if k == wanted else _rounding(values, precision)
    if not _are_within(targets, estimates, k, search):
        return None
    return Ritz(values[:k], basis.vectors(coordinates[:k]), residuals[:k], complete=k == wanted)


def _leading_pairs(basis: Basis, estimates: RitzEstimates, wanted: int | None, search: Search) -> Ritz | None:
    """The same from a random start, once no plateau among them can hide a larger pair."""
    ritz = _converged_pairs(basis, estimates, wanted, search) if basis.used > basis.width else None
    if ritz is None or not len(ritz.values):
        return ritz
    crowds = crowd_sizes(ritz.vectors @ basis.start.T, basis.operator.size)
    if (crowds == 1).all():
        return ritz._replace(doubtful=_may_be_trapped(basis, estimates, ritz.values[-1], search))
    # A blend of m eigenvectors holds 1 / sqrt(m) of each, so only that much of a leader's lead shows in its residual.
    targets = np.where(crowds > 1, search.tolerance * ritz.values / (PLATEAU_MARGIN * np.sqrt(crowds)), np.inf)
    rounding = _rounding(ritz.values, basis.operator.precision)
    if basis.operator.precision != FLOAT64 and targets.min() < rounding:
        return Ritz(ritz.values[:0], ritz.vectors[:0], ritz.residuals[:0], complete=False)
    is_resolved = _are_within(np.maximum(targets, rounding), estimates, len(targets), search)
    return ritz._replace(doubtful=True) if is_resolved else None


def _are_within(targets: Array | float, estimates: RitzEstimates, k: int, search: Search) -> bool:
    """Whether the first k residuals have reached their targets."""
    if search.floor > 0:  # the rounding of a deflated operator, which no iteration removes
        targets = np.maximum(targets, np.sqrt(search.floor * estimates.values[:k]) / 10)
    return bool((estimates.residuals[:k] <= targets).all())


def _may_be_trapped(basis: Basis, estimates: RitzEstimates, smallest: float, search: Search) -> bool:
    """Whether the search broke down, with enough variance outside its basis for a value above the smallest found."""
    broke_down = basis.weakest_coupling <= BREAKDOWN * smallest + _rounding(estimates.values, basis.operator.precision)
    return bool(broke_down and search.total - estimates.values.sum() > smallest)


def _plan_for_fraction(basis: Basis, estimates: RitzEstimates, search: Search, schedule: CheckSchedule) -> bool:
    """Suit the basis and the checks to the count that the fraction is forecast to need. False if that is too many."""
    likely, width = basis.count_above(search.left_out or 0, estimates), basis.width
    if expected_cost(likely, basis.operator.size, basis.operator.cost) > search.budget:
        return False
    _enlarge(basis, likely)
    if likely > 4 * width:  # A late check costs a few steps, and an early one as much as ten.
        schedule.earliest_check = 0.87 * expected_vectors(likely, width) / width
    return True


def _make_room(basis: Basis, estimates: RitzEstimates, k: int) -> bool:
    """Enlarge the basis to suit k pairs, or else restart it from the best vectors. False if neither leaves room."""
    if _enlarge(basis, k):
        return True
    kept = k + (basis.used - k) // 3
    if kept + 2 * basis.width > basis.room:
        return False
    basis.restart(estimates, kept)
    return True


def _enlarge(basis: Basis, k: int) -> bool:
    """To suit k pairs. False if there is no need, or no memory."""
    room = _room_for(basis, k)
    if room < basis.room + basis.width:
        return False
    basis.reserve(room)
    return True


def _room_for(basis: Basis, k: int) -> int:
    size, width = basis.operator.size, basis.width
    # A fraction's k is not known when the route is planned, so memory is checked here.
    affordable = max(memory_budget() // (2 * size * basis.rows.itemsize), 3 * width)
    return min(3 * k + max(12 * min(width, 16), 4 * width), size - width, affordable)
