"""Which routes to try, in order: from the shape, k, type and memory, and for a tall table a sample's spectrum.

Costs are in float64 operations of a well-fed matrix product, with weights measured on the compiled kernels.
"""

import math
from typing import NamedTuple

import numpy as np

from eigenlens.blocks.base import EXACT_PRECISIONS, FLOAT16, FLOAT32, FLOAT64, INT16, UINT8, sum_of_squares
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.solvers.lanczos.iteration import expected_cost, expected_vectors
from eigenlens.solvers.rough.matrix import INT16_ROUNDING, PROBES, repays_probes
from eigenlens.solvers.rough.sampled import SampledSearch, Sketch
from eigenlens.solvers.spectrum import DEFAULT_TOLERANCE
from eigenlens.sources.base import Source
from eigenlens.sources.memory import has_integer_dots, repays_compiling
from eigenlens.sources.weights import RowWeights

SMALL_CELLS = 500_000  # up to here, results are to machine precision
TINY_WORK = 40_000  # n * p * min(n, p) up to which one SVD is the quickest route
ASKED_SOLVERS = "full", "covariance_eigh"  # the others leave the route to the planner
WIDEST_IN_ONE_PASS = 5_000  # beyond it, a streamed covariance costs more than the passes of a Krylov search
WIDEST_ON_TENSOR_CORES = 16_384
SCATTER_COPIES = 6  # float64 matrices that forming and solving one can hold at once
MOST_FOR_A_FRACTION = 200  # components that a search for a fraction is planned for
NARROWEST_IN_INTEGERS = 96  # under which laying out the rows takes longer than the products save
SCATTER_SPEEDS = {FLOAT64: 1, FLOAT32: 2, FLOAT16: 2, INT16: 3.7, UINT8: 7}  # measured
SAMPLING_STEP, FEWEST_SAMPLED = 16, 3000  # every so many rows are sampled, if that gives so many
MOST_FROM_A_SAMPLE = 12  # components


class Problem(NamedTuple):
    """All that the planner knows of a fit."""

    n: int
    p: int
    wanted: int | float
    dtype: np.dtype
    tolerance: float
    memory: int
    entries: int | None = None  # stored cells, if sparse
    resident: bool = True
    solver: str = "auto"
    rough: np.dtype | None = None  # on a device, the precision of its quickest products
    integers: np.dtype | None = None  # on the host, the shortest integers in which its scatter can be formed
    is_turned: bool = False  # it is solved as a wide table is, whatever its shape
    dense_width: int = 16  # of a search, if it is dense
    usual_signals: float = math.inf  # components, beyond which it is likely to have only noise
    weights: RowWeights | None = None

    @classmethod
    def of(
        cls, source: Source, wanted: int | float, tolerance: float, solver: str, weights: RowWeights | None = None
    ) -> "Problem":
        (n, p), rough = source.shape, source.device.rough_precision if source.device else None
        stored, integers = (source.entries, source.resident), _integers_for(source, weights)
        problem = cls(n, p, wanted, source.dtype, tolerance, source.workspace, *stored, solver, rough, integers)
        return problem._replace(
            is_turned=source.is_solved_turned,
            dense_width=source.search_width,
            usual_signals=source.usual_signals,
            weights=weights,
        )

    @property
    def is_wide(self) -> bool:
        """Whether the table is transposed, and solved from its Gram matrix."""
        return self.is_turned or (self.resident and self.p > self.n)

    @property
    def order(self) -> int:
        """The size of the symmetric matrix whose eigenpairs are sought."""
        return self.n if self.is_wide else self.p

    @property
    def likely_count(self) -> int:
        """The components wanted. For a fraction, half of what eigenvalues that fall as 1 / rank would need."""
        return self.wanted if isinstance(self.wanted, int) else int(self.order**self.wanted / 2)

    @property
    def k(self) -> int:
        """The components to plan a search for. It soon learns what a fraction needs, and gives way if that is more."""
        if isinstance(self.wanted, int):
            return self.wanted
        return min(max(self.likely_count, 16), self.order // 10, MOST_FOR_A_FRACTION)


class Plan(NamedTuple):
    """The route that gave a result, and why it was taken."""

    route: str  # "covariance", "gram", "svd", "krylov" or "sampled"
    precision: str  # of its products
    reason: Finding

    def __str__(self) -> str:
        return f"{self.route} in {self.precision}: {self.reason}"


class Attempt(NamedTuple):
    """A route to try, and how."""

    route: str
    precision: np.dtype = FLOAT64
    transposed: bool = False
    # For Krylov: rows in a block, the cost of applying Z'Z to one, and the cost at which to give up.
    width: int = 16
    product_cost: float = 1e9
    budget: float = np.inf


def is_tiny(n: int, p: int) -> bool:
    return n * p * min(n, p) <= TINY_WORK


def streams_in_one_pass(p: int, memory: int) -> bool:
    """Whether to form the covariance of a table that is not in memory. Several blocks' matrices are held at once."""
    return p <= WIDEST_IN_ONE_PASS and 16 * 8 * p * p <= memory


def exact_attempts(*, wide: bool) -> list[Attempt]:
    """The float64 scatter matrix, and then the SVD, which always keeps the promise."""
    return [Attempt("gram" if wide else "covariance", FLOAT64, wide), Attempt("svd", FLOAT64, wide)]


def plan_attempts(problem: Problem) -> tuple[list[Attempt], Finding]:
    """The attempts, each more exact than the last, and the reason for the first."""
    shape, exact = {"n": problem.n, "p": problem.p}, exact_attempts(wide=problem.is_wide)
    if is_tiny(problem.n, problem.p):
        return exact[1:], Finding("route_tiny", shape)
    if SCATTER_COPIES * 8 * problem.order**2 > problem.memory:
        _require_room_for_search(problem)
        return _searches(problem, budget=None), Finding("route_memory", {"order": problem.order})
    if problem.solver in ASKED_SOLVERS:
        return exact[1:] if problem.solver == "full" else exact, Finding("route_asked", {"solver": problem.solver})

    precision = _scatter_precision(problem)
    first = exact[0]._replace(precision=precision)
    direct = [first, *exact[1:]] if precision in EXACT_PRECISIONS else [first, *exact]
    if searches := _searches_worth_trying(problem):
        is_sparse = problem.resident and problem.entries is not None
        return searches + direct, Finding("route_sparse" if is_sparse else "route_few", shape)
    if precision == FLOAT16:
        return direct, Finding("route_tensor_cores")
    return direct, Finding("route_wide" if problem.is_wide else "route_tall", shape)


def search_from_sample(source: Source, problem: Problem) -> SampledSearch | None:
    """For a centred, unscaled fit: a search from a sample of the rows, if the sample's spectrum says that it pays."""
    k, (n, p) = problem.wanted, source.shape
    is_tall = n >= SAMPLING_STEP * max(FEWEST_SAMPLED, 4 * p) and streams_in_one_pass(p, problem.memory)
    if not (is_tall and isinstance(k, int) and 1 <= k <= MOST_FROM_A_SAMPLE and problem.solver not in ASKED_SOLVERS):
        return None
    width = 16 if k <= 4 else 32  # vectors in a pass, which fill the kernels' registers
    pass_cost = 0.7 * problem.dtype.itemsize * width * n * p
    # The direct route makes one such pass too.
    affordable = 1 + 0.8 * _direct_cost(problem) / pass_cost
    if affordable < 4 or not _may_use_float32(problem) or (sample := source.every(SAMPLING_STEP)) is None:
        return None
    precision, weights = problem.integers or FLOAT32, problem.weights
    if weights is None:
        sketch = Sketch.of(sample, n, width, precision)
    else:
        factors = np.ascontiguousarray(weights.factors[::SAMPLING_STEP])
        sketch = Sketch.of(sample, sum_of_squares(weights.factors), width, precision, factors)
    if sketch is None:
        return None
    passes = sketch.expected_passes(k, problem.tolerance)
    return SampledSearch(sketch, passes, weights) if passes <= affordable else None


def _require_room_for_search(problem: Problem) -> None:
    if 8 * (4 * problem.k + 200) * problem.order > problem.memory:
        raise InputError(
            f"{problem.k:,} components of a {problem.n:,} x {problem.p:,} table need more than the "
            f"{problem.memory / 1e6:,.0f} MB of memory that a fit may use. Ask for fewer components, or keep only the "
            "most variable columns."
        )


def _searches_worth_trying(problem: Problem) -> list[Attempt]:
    """The Krylov searches, if they are likely to be quicker than forming the scatter matrix."""
    k, order, cells = problem.k, problem.order, problem.n * problem.p
    if _suits_device(problem):
        return []
    if not problem.resident:
        takes_passes = not streams_in_one_pass(problem.p, problem.memory) and 8 * k + 600 < order
        return _searches(problem, budget=_direct_cost(problem)) if takes_passes else []
    if 8 * k + 200 >= order or (problem.entries is None and cells <= SMALL_CELLS):
        return []
    direct_cost = _direct_cost(problem)
    searches = _searches(problem, budget=direct_cost)
    check_cost = 8 * k * (problem.entries or cells)
    search_cost = expected_cost(k, order, searches[0].product_cost) + check_cost
    if k > problem.usual_signals:  # measured: the vectors that it takes to part the leading values of noise
        search_cost += 40 * order ** (1 / 3) * searches[0].product_cost
    # Int16 seldom keeps float64's promise without a pass that refines its result, and then another check.
    is_refined = problem.dtype == FLOAT64 and _scatter_precision(problem) == INT16
    return searches if search_cost < direct_cost + (2 * check_cost if is_refined else 0) else []


def _suits_device(problem: Problem) -> bool:
    """Whether to form the scatter on a device, where products are cheap and a search's many small steps are not."""
    if problem.rough is None:
        return False
    # Tensor cores go further, while the few copies of the matrix take no more room than the table.
    on_tensor_cores = _scatter_precision(problem) == FLOAT16
    widest = min(max(problem.n, problem.p) // 6, WIDEST_ON_TENSOR_CORES) if on_tensor_cores else 0
    return problem.order <= max(widest, WIDEST_IN_ONE_PASS)


def _integers_for(source: Source, weights: RowWeights | None) -> np.dtype | None:
    n, p = source.shape
    if not source.has_dense_rows or min(n, p) < NARROWEST_IN_INTEGERS:
        return None
    if not (repays_compiling(n, p) and has_integer_dots()):
        return None
    are_bytes = n >= p and source.looks_like_bytes()
    return UINT8 if are_bytes and (weights is None or weights.has_few_values) else INT16


def _scatter_precision(problem: Problem) -> np.dtype:
    """Bytes are exact. Any other short type saves on the scatter, but its result must be checked in a second pass."""
    if problem.integers == UINT8:
        return UINT8
    k, order, length = problem.likely_count, problem.order, max(problem.n, problem.p)
    # The last components of a table that is nearly square are too small for a rough matrix.
    is_probed = problem.rough is None and repays_probes(k, problem.dtype, is_wide=problem.is_wide)
    checked = PROBES if is_probed and (length >= 16 * order or 4 * k <= order) else k
    pass_cost = (
        64 if problem.rough is not None or repays_compiling(problem.n, problem.p) else 400
    )  # in columns of the scatter
    repays_check = order >= (4 * checked + pass_cost) * problem.dtype.itemsize // 4
    if not (repays_check and problem.entries is None and _may_use_float32(problem)):
        return FLOAT64
    if problem.rough is not None:
        return problem.rough
    return INT16 if problem.integers is not None and _repays_int16(problem) else FLOAT32


def _repays_int16(problem: Problem) -> bool:
    """Its errors average out over the long side. Where they are likely to be too large, it takes one more pass."""
    k, order = problem.likely_count, problem.order
    # Of the smallest component wanted, if the eigenvalues fall as 1 / rank.
    likely_error = 5 * INT16_ROUNDING * math.sqrt(math.log(order) * max(k, 1) / max(problem.n, problem.p))
    return likely_error <= problem.tolerance or order >= 16 * max(k, 32)


def _may_use_float32(problem: Problem) -> bool:
    is_single_and_dense = problem.dtype == FLOAT32 and problem.entries is None and problem.rough is None
    return (
        problem.resident
        and (problem.rough is None or problem.dtype == FLOAT32)
        and problem.tolerance >= DEFAULT_TOLERANCE[problem.dtype if problem.entries is None else FLOAT32]
        # Without the compiled kernels, only what is dense and float32 already is quicker so.
        and (is_single_and_dense or repays_compiling(problem.n, problem.p, problem.entries))
    )


def _direct_cost(problem: Problem) -> float:
    """The cost of forming the scatter matrix and finding its leading eigenpairs."""
    order = problem.order
    scatter = problem.n * problem.p * order / SCATTER_SPEEDS[_scatter_precision(problem)]
    if problem.entries is not None:
        scatter = min(scatter, 500 * problem.entries**2 * order / (problem.n * problem.p))
    return scatter + order**2 * (1000 + min(6 * order, 4 * expected_vectors(problem.k, 16)))


def _searches(problem: Problem, *, budget: float | None) -> list[Attempt]:
    """A Krylov search in each precision that may serve. `budget` is None where no other route is open."""
    most = problem.k if isinstance(problem.wanted, int) else MOST_FOR_A_FRACTION  # a fraction's k is only a low guess
    searches = []
    for precision in (FLOAT32, FLOAT64) if _may_use_float32(problem) else (FLOAT64,):
        per_cell = (0.7 if problem.entries is None else 5) * precision.itemsize
        cost = per_cell * (problem.entries or problem.n * problem.p)
        # Without a budget, give up only long after any real spectrum would have converged.
        limit = budget or (20_000 + 200 * most) * (cost + 12 * problem.order * (3 * most + 200))
        searches.append(Attempt("krylov", precision, problem.is_wide, _block_width(problem), cost, limit))
    return searches


def _block_width(problem: Problem) -> int:
    if not problem.resident:  # a pass costs a read of the data, so make few and wide ones
        return max(1, min(max(64, 2 * problem.k), problem.order // 8))
    if problem.entries is None:
        return problem.dense_width
    # A narrower block needs more passes but fewer vectors, whose upkeep outweighs a very sparse product.
    return 4 if problem.k < 16 and problem.entries < 150 * problem.order else 8
