"""Principal component analysis of any source, within the accuracy promise."""

import math
from contextlib import nullcontext
from numbers import Integral, Real
from typing import Any, TypedDict, Unpack, get_args

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64
from eigenlens.blocks.moments import Moments
from eigenlens.blocks.scatter import Scatter
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.model import Decomposition
from eigenlens.solvers import planner
from eigenlens.solvers.centred_copy import COPIED_CELLS, CentredCopy
from eigenlens.solvers.conventions import rounding_of_sums, settled
from eigenlens.solvers.operand import Operand
from eigenlens.solvers.planner import SMALL_CELLS, Attempt, Plan, Problem, is_tiny
from eigenlens.solvers.routes import try_routes
from eigenlens.solvers.scaling import Scale, Scaling, check_sample_count
from eigenlens.solvers.spectrum import DEFAULT_TOLERANCE, EPS, MACHINE_TOLERANCE, Eigenpairs, Goal
from eigenlens.sources.base import Source
from eigenlens.sources.inputs import as_source
from eigenlens.sources.memory import DenseSource
from eigenlens.sources.weights import RowWeights
from eigenlens.threads import single_threaded_blas

SCALES: dict[object, Scale] = {name: name for name in get_args(Scale)} | {False: "none", None: "none", True: "unit"}
LEAST_FACTOR, LEAST_FACTOR_IF_WIDE = 1e-6, 0.1


class FitOptions(TypedDict, total=False):
    """The keywords that `fit` and its relatives pass on to `decompose`."""

    scale: Scale
    center: bool
    tol: float
    solver: str
    weights: RowWeights | None


def fit(data: object, n_components: int | float | None = None, **options: Unpack[FitOptions]) -> Decomposition:
    """The leading components: a count, a fraction of the variance, or None for all."""
    return decompose(as_source(data), n_components, **options)[0]


def fit_with_scores(
    data: object, n_components: int | float | None = None, **options: Unpack[FitOptions]
) -> tuple[Decomposition, Any]:
    """`fit`, and the rows' scores, which several routes have at no extra cost."""
    return decompose(as_source(data), n_components, keep_scores=True, **options)


def decompose(
    source: Source,
    n_components: int | float | None,
    *,
    scale: Scale = "none",
    center: bool = True,
    tol: float = 0.0,
    solver: str = "auto",
    weights: RowWeights | None = None,
    keep_scores: bool = False,
    attempts: list[Attempt] | None = None,
) -> tuple[Decomposition, Any]:
    """The model, and the scores if they are kept. `attempts` overrule the planner, so that routes can be compared."""
    scale, moments = checked_scale(scale), None
    factors = None if weights is None else weights.factors
    if weights is not None and (source.counted or not source.places_as_it_counts):
        weights.require_rows(source.shape[0])
    if not source.resident:
        source, moments = _opened(source, n_components, factors)
    n, p = source.shape
    check_sample_count(n)
    if weights is not None:
        weights.require_rows(n)
    wanted = checked_count(n_components, n if weights is None else _rows_for_components(weights, n_components, p), p)
    tolerance = tolerance_for(tol, n * p, source.dtype)

    may_copy = center and attempts is None and _is_small(n, p, solver)
    if may_copy and (fitted := _fit_centred_copy(source, wanted, scale, tolerance, weights, keep_scores=keep_scores)):
        return fitted

    problem = Problem.of(source, wanted, tolerance, solver, weights)
    planned, reason = planner.plan_attempts(problem)
    may_sample, attempts = center and scale == "none" and attempts is None, attempts or planned
    with single_threaded_blas, source.naming_bad_cells():
        search = planner.search_from_sample(source, problem) if may_sample else None
        moments = search.first_pass(source) if search else moments
        scaling, scatter = _first_pass(source, moments, attempts[0], scale, factors, center=center)
        del moments  # it may hold a scatter matrix that is of no more use
        goal = goal_for(wanted, scaling, tolerance, source.dtype, center=center)
        operand = Operand(source, scaling.weighted(factors))
        # The solvers' scores are those of the weighted rows, which say nothing of a row of weight 0.
        can_unweight = factors is None or (keep_scores and factors.min() >= _least_factor(problem))
        on_host = keep_scores and source.device is None and can_unweight
        if search and (pairs := search.solve(operand, goal, on_host)):
            plan = Plan("sampled", source.dtype.name, Finding("route_sampled", {"n": n}))
        else:
            pairs, plan = try_routes(operand, goal, attempts, reason, keep_scores=on_host, scatter=scatter)
        model, scores = assembled(pairs, scaling, goal, plan, source.dtype, weights)
        if scores is not None and factors is not None:
            scores = np.divide(scores, factors[:, None].astype(scores.dtype), out=scores) if can_unweight else None
        if keep_scores:
            scores = source.scores(model.standardiser, model.axes) if scores is None else source.like_scores(scores)
    return model, scores


def _rows_for_components(weights: RowWeights, n_components: object, p: int) -> int:
    """Counts give as many components as repeated rows do. Those past the distinct rows are null, so only if cheap."""
    repeated = round(weights.total) if weights.are_counts else weights.positive
    rows = repeated if min(repeated, p) * p <= SMALL_CELLS else weights.positive
    # A number that the table's shape allows is not refused for the sake of some weights of 0.
    return rows if n_components is None else max(rows, len(weights.factors))


def _least_factor(problem: Problem) -> float:
    """That a row's scores may be divided by. A wide table's have errors of one size, which that would magnify."""
    return LEAST_FACTOR_IF_WIDE if problem.is_wide else LEAST_FACTOR


def _opened(source: Source, n_components: object, row_factors: Array | None) -> tuple[Source, Moments | None]:
    """A source that is not in memory, with its rows counted, and the moments if it took a pass to count them."""
    p, moments = source.width, None
    if not source.counted:
        checked_count(n_components, None, p)
        with single_threaded_blas, source.naming_bad_cells():
            moments = source.moments(planner.streams_in_one_pass(p, source.workspace), FLOAT64, row_factors)
    # A wide table is smaller than its covariance matrix.
    return source.gathered() if source.shape[0] < p else source, moments


def _is_small(n: int, p: int, solver: str) -> bool:
    return is_tiny(n, p) or (p <= n and n * p <= COPIED_CELLS and solver not in planner.ASKED_SOLVERS)


def _fit_centred_copy(
    source: Source,
    wanted: int | float,
    scale: Scale,
    tolerance: float,
    weights: RowWeights | None,
    *,
    keep_scores: bool,
) -> tuple[Decomposition, Array | None] | None:
    """The short way for a small table. None unless it is dense, in memory and free of anything unusual."""
    if not isinstance(source, DenseSource):
        return None
    with nullcontext() if is_tiny(*source.shape) else single_threaded_blas:
        if (copy := CentredCopy.of(source, scale, weights)) is None:
            return None
        goal = goal_for(wanted, copy.scaling, tolerance, source.dtype)
        pairs, plan = copy.solved(goal)
        model, _ = assembled(pairs, copy.scaling, goal, plan, source.dtype, weights)
        return model, copy.scores(model.standardiser, model.axes) if keep_scores else None


def _first_pass(
    source: Source, moments: Moments | None, first: Attempt, scale: Scale, row_factors: Array | None, *, center: bool
) -> tuple[Scaling, tuple[Scatter, float] | None]:
    """The columns' centres and scales, and Z'Z if the first attempt needs it. Known `moments` spare the pass."""
    with_scatter = first.route == "covariance"
    if moments is None:
        moments = source.moments(with_scatter, first.precision if with_scatter else FLOAT64, row_factors)
    if not center:
        moments = moments.about_zero()
    scaling = Scaling.from_moments(moments, scale)
    return scaling, scaling.scatter(moments) if with_scatter and moments.scatter is not None else None


def goal_for(wanted: int | float, scaling: Scaling, tolerance: float, dtype: np.dtype, *, center: bool = True) -> Goal:
    independent_rows = scaling.n - 1 if center else scaling.n
    # Under a very tight tolerance, the rounding of the results takes a large share of it.
    tolerance = max(tolerance - rounding_of_sums(scaling.n), tolerance / 4)
    return Goal(wanted, min(independent_rows, scaling.varying), scaling.total, tolerance, EPS[dtype])


def assembled(
    pairs: Eigenpairs, scaling: Scaling, goal: Goal, plan: Plan, dtype: np.dtype, weights: RowWeights | None = None
) -> tuple[Decomposition, Array | None]:
    """The model, and the scores if the solver had them."""
    values, axes, accuracy, scores, rest = settled(pairs, scaling, goal, dtype)
    to_spread = scaling.size / math.sqrt(scaling.n - 1)
    spreads, total = np.sqrt(values) * to_spread, math.sqrt(scaling.total) * to_spread
    left_out = math.sqrt(rest or 0) * to_spread
    standardiser, column_spreads = scaling.standardiser, scaling.column_spreads
    sizes = (None, None) if weights is None else (weights.total, weights.effective)
    model = Decomposition(
        axes, spreads, total, standardiser, column_spreads, scaling.n, accuracy, plan, left_out, *sizes
    )
    return model, scores


def checked_count(n_components: object, n: int | None, p: int) -> int | float:
    """`n` is None while the rows are still to be counted."""
    most = p if n is None else min(n, p)
    if n_components is None:
        return most
    if type(n_components) is int or isinstance(n_components, Integral):
        if 0 <= int(n_components) <= most:
            return int(n_components)
        rows = "" if n is None else f"{n:,} rows and "
        raise InputError(
            f"n_components={n_components} must be between 0 and min(n_samples, n_features)={most} with "
            f"svd_solver='full' or any other, as the data has {rows}{p:,} columns. Ask for at most {most} components."
        )
    if isinstance(n_components, Real) and 0 < float(n_components) < 1:
        return float(n_components)
    raise InputError(
        f"n_components={n_components!r} is neither a whole number nor a fraction between 0 and 1. "
        "Use None to keep every component."
    )


def checked_scale(scale: object) -> Scale:
    """The scaling that a user means, who may also write False for "none" and True for "unit"."""
    try:
        return SCALES[scale]
    except (KeyError, TypeError):
        raise InputError(f"scale={scale!r} is not known. Use False, True (the same as 'unit') or 'pareto'.") from None


def tolerance_for(tol: float, cells: int, dtype: np.dtype) -> float:
    if cells <= SMALL_CELLS:
        return MACHINE_TOLERANCE[dtype]
    return min(max(tol, 1e-13), 0.1) if tol > 0 else DEFAULT_TOLERANCE[dtype]
