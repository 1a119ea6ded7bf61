"""Which routes to try, in order: a pure function of shape, k, type and memory.

Costs are in float64 operations of a well-fed matrix product, with weights measured on the compiled kernels.
"""

from typing import NamedTuple

import numpy as np

from eigenlens.blocks.base import FLOAT16, FLOAT32, FLOAT64
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.solvers.lanczos.iteration import expected_cost, expected_vectors
from eigenlens.solvers.spectrum import DEFAULT_TOLERANCE
from eigenlens.sources.memory import repays_compiling

SMALL_CELLS = 500_000  # up to here, results are to machine precision
TINY_WORK = 40_000  # n * p * min(n, p) up to which one SVD is the quickest route
ASKED_SOLVERS = "full", "covariance_eigh"  # the others leave the route to the planner
WIDEST_IN_ONE_PASS = 5_000  # beyond it, a streamed covariance costs more than the passes of a Krylov search
WIDEST_ON_TENSOR_CORES = 16_384
MOST_FOR_A_FRACTION = 200  # components that a search for a fraction is planned for


class Problem(NamedTuple):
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


class Plan(NamedTuple):
    """The route that gave a result, and why it was taken."""

    route: str  # "covariance", "gram", "svd" or "krylov"
    precision: str  # of its products
    reason: Finding

    def __str__(self) -> str:
        return f"{self.route} in {self.precision}: {self.reason}"


class Step(NamedTuple):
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


def exact_steps(wide: bool) -> list[Step]:
    return [Step("gram" if wide else "covariance", FLOAT64, wide), Step("svd", FLOAT64, wide)]


def plan(problem: Problem) -> tuple[list[Step], Finding]:
    """The steps, each more exact than the last, and the reason for the first."""
    n, p = problem.n, problem.p
    wide = problem.resident and p > n
    order = n if wide else p
    # For a fraction, half of what eigenvalues that fall as 1 / rank would need. A search soon learns the truth, and
    # gives way if that is too many.
    likely = problem.wanted if isinstance(problem.wanted, int) else int(order**problem.wanted / 2)
    k = likely if isinstance(problem.wanted, int) else min(max(likely, 16), order // 10, MOST_FOR_A_FRACTION)
    shape = {"n": n, "p": p}
    exact = exact_steps(wide)
    fits = 6 * 8 * order**2 <= problem.memory
    if is_tiny(n, p):
        return exact[1:], Finding("route_tiny", shape)
    if fits and problem.solver in ASKED_SOLVERS:
        return exact[1:] if problem.solver == "full" else exact, Finding("route_asked", {"solver": problem.solver})

    single = _may_use_float32(problem)
    # Float32 halves the scatter's cost, but its result must be checked in a second pass.
    single_scatter = single and problem.entries is None and order >= (4 * likely + 64) * problem.dtype.itemsize // 4
    rough = exact[0]._replace(precision=FLOAT32 if problem.rough is None else problem.rough)
    direct = [rough, *exact] if single_scatter else exact
    by_shape = Finding("route_wide" if wide else "route_tall", shape)
    why_direct = Finding("route_tensor_cores") if direct[0].precision == FLOAT16 else by_shape
    # Products are cheap on a device, and the many small steps of an iteration are not.
    # Tensor cores go further, while the few copies of the matrix take no more room than the table.
    widest = min(max(n, p) // 6, WIDEST_ON_TENSOR_CORES) if direct[0].precision == FLOAT16 else 0
    if fits and problem.rough is not None and order <= max(widest, WIDEST_IN_ONE_PASS):
        return direct, why_direct
    direct_cost = _direct_cost(problem, order, k, single_scatter)
    steps = _krylov_steps(problem, order, k, wide, single, direct_cost if fits else None)
    expected = expected_cost(k, order, steps[0].product_cost) + 8 * k * (problem.entries or n * p)
    if not fits:
        if 8 * (4 * k + 200) * order > problem.memory:
            raise InputError(
                f"{k:,} components of a {n:,} x {p:,} table need more than the {problem.memory / 1e6:,.0f} MB of "
                "memory that a fit may use. Ask for fewer components, or keep only the most variable columns."
            )
        return steps, Finding("route_memory", {"order": order})
    if not (problem.resident or streams_in_one_pass(p, problem.memory)) and 8 * k + 600 < order:
        return steps + exact, Finding("route_few", shape)
    may_iterate = problem.resident and (n * p > SMALL_CELLS or problem.entries is not None)
    if may_iterate and expected < direct_cost and 8 * k + 200 < order:
        return steps + exact, Finding("route_sparse" if problem.entries is not None else "route_few", shape)
    return direct, why_direct


def _may_use_float32(problem: Problem) -> bool:
    is_single_and_dense = problem.dtype == FLOAT32 and problem.entries is None and problem.rough is None
    return (
        problem.resident
        and (problem.rough is None or problem.dtype == FLOAT32)
        and problem.tolerance >= DEFAULT_TOLERANCE[problem.dtype if problem.entries is None else FLOAT32]
        # Without the compiled kernels, only what is dense and float32 already is quicker so.
        and (is_single_and_dense or repays_compiling(problem.n, problem.p, problem.entries))
    )


def _direct_cost(problem: Problem, order: int, k: int, single: bool) -> float:
    scatter = problem.n * problem.p * order / (2 if single else 1)
    if problem.entries is not None:
        scatter = min(scatter, 500 * problem.entries**2 * order / (problem.n * problem.p))
    return scatter + order**2 * (1000 + min(6 * order, 4 * expected_vectors(k, 16)))


def _krylov_steps(problem: Problem, order: int, k: int, wide: bool, single: bool, budget: float | None) -> list[Step]:
    steps = []
    for precision in (FLOAT32, FLOAT64) if single else (FLOAT64,):
        per_cell = (0.7 if problem.entries is None else 5) * precision.itemsize
        cost = per_cell * (problem.entries or problem.n * problem.p)
        # A narrower block needs more passes but fewer vectors, whose upkeep outweighs a very sparse product.
        width = 16 if problem.entries is None else 4 if k < 16 and problem.entries < 150 * order else 8
        if not problem.resident:  # a pass costs a read of the data, so make few and wide ones
            width = max(1, min(max(64, 2 * k), order // 8))
        # With no other route open, give up only long after any real spectrum would have converged.
        most = k if isinstance(problem.wanted, int) else MOST_FOR_A_FRACTION  # a fraction's k is only a low guess
        limit = budget or (20_000 + 200 * most) * (cost + 12 * order * (3 * most + 200))
        steps.append(Step("krylov", precision, wide, width, cost, limit))
    return steps
