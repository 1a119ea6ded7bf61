"""Principal component analysis of any source, within the accuracy promise."""

import math
from contextlib import nullcontext
from numbers import Integral, Real
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64
from eigenlens.blocks.moments import Moments
from eigenlens.errors import InputError
from eigenlens.model import Decomposition
from eigenlens.solvers.centred_copy import COPIED_CELLS, CentredCopy
from eigenlens.solvers.conventions import settled
from eigenlens.solvers.ladder import climb
from eigenlens.solvers.operand import Operand
from eigenlens.solvers.planner import (
    ASKED_SOLVERS,
    SMALL_CELLS,
    Plan,
    Problem,
    Step,
    is_tiny,
    plan,
    streams_in_one_pass,
)
from eigenlens.solvers.scaling import Scaling, check_sample_count
from eigenlens.solvers.spectrum import DEFAULT_TOLERANCE, EPS, MACHINE_TOLERANCE, Goal, Spectrum
from eigenlens.sources.base import Source
from eigenlens.sources.inputs import as_source
from eigenlens.sources.memory import DenseSource
from eigenlens.threads import single_threaded_blas

SCALES = {False: None, None: None, "none": None, True: "unit", "unit": "unit", "pareto": "pareto"}


def fit(
    data: Any,
    n_components: int | float | None = None,
    *,
    scale: bool | str | None = False,
    center: bool = True,
    tol: float = 0.0,
    solver: str = "auto",
) -> Decomposition:
    """The leading components: a count, a fraction of the variance, or None for all."""
    return decompose(as_source(data), n_components, scale, center, tol, solver, False)[0]


def fit_with_scores(
    data: Any,
    n_components: int | float | None = None,
    *,
    scale: bool | str | None = False,
    center: bool = True,
    tol: float = 0.0,
    solver: str = "auto",
) -> tuple[Decomposition, Any]:
    """`fit`, and the rows' scores, which several routes have at no extra cost."""
    return decompose(as_source(data), n_components, scale, center, tol, solver, True)


def decompose(
    source: Source,
    n_components: int | float | None,
    scale: bool | str | None,
    center: bool,
    tol: float,
    solver: str,
    keep_scores: bool,
    steps: list[Step] | None = None,
) -> tuple[Decomposition, Any]:
    """The work of both. Giving `steps` overrules the planner, so that routes can be compared."""
    scale, moments = checked_scale(scale), None
    if not source.resident:
        source, moments = _opened(source, n_components)
    n, p = source.shape
    check_sample_count(n)
    wanted = checked_count(n_components, n, p)
    tolerance = tolerance_for(tol, n * p, source.dtype)
    is_small = is_tiny(n, p) or (p <= n and n * p <= COPIED_CELLS and solver not in ASKED_SOLVERS)
    if is_small and center and steps is None and isinstance(source, DenseSource):
        with nullcontext() if is_tiny(n, p) else single_threaded_blas:
            if copy := CentredCopy.of(source, scale):
                goal = goal_for(wanted, copy.scaling, center, tolerance, source.dtype)
                spectrum, route = copy.solved(goal)
                model, _ = assembled(spectrum, copy.scaling, goal, route, source.dtype)
                return model, copy.scores(model.standardiser, model.axes) if keep_scores else None
    rough = source.device.rough_precision if source.device else None
    planned, reason = plan(
        Problem(n, p, wanted, source.dtype, tolerance, source.workspace, source.entries, source.resident, solver, rough)
    )
    steps = steps or planned
    with single_threaded_blas, source.naming_bad_cells():
        one_pass = steps[0].route == "covariance"
        if moments is None:
            precision = steps[0].precision if one_pass else FLOAT64
            moments = source.moments(one_pass, precision)
        moments = moments if center else moments.about_zero()
        scaling = Scaling.from_moments(moments, scale)
        goal = goal_for(wanted, scaling, center, tolerance, source.dtype)
        scatter = scaling.scatter(moments) if one_pass and moments.scatter is not None else None
        del moments
        on_host = keep_scores and source.device is None
        spectrum, route = climb(Operand(source, scaling.working), goal, steps, reason, on_host, scatter)
        model, scores = assembled(spectrum, scaling, goal, route, source.dtype)
        if keep_scores:
            scores = source.scores(model.standardiser, model.axes) if scores is None else source.like_scores(scores)
    return model, scores


def _opened(source: Source, n_components: Any) -> tuple[Source, Moments | None]:
    """A source that is not in memory, with its rows counted, and the moments if it took a pass to count them."""
    p, moments = source.width, None
    if not source.counted:
        checked_count(n_components, None, p)
        with single_threaded_blas, source.naming_bad_cells():
            moments = source.moments(streams_in_one_pass(p, source.workspace))
    # A wide table is smaller than its covariance matrix.
    return source.gathered() if source.shape[0] < p else source, moments


def goal_for(wanted: int | float, scaling: Scaling, center: bool, tolerance: float, dtype: np.dtype) -> Goal:
    return Goal(wanted, min(scaling.n - center, scaling.varying), scaling.total, tolerance, EPS[dtype])


def assembled(
    spectrum: Spectrum, scaling: Scaling, goal: Goal, route: Plan, dtype: np.dtype
) -> tuple[Decomposition, Array | None]:
    """The model, and the scores if the solver had them."""
    values, axes, accuracy, scores, rest = settled(spectrum, scaling, goal, dtype)
    to_spread = scaling.size / math.sqrt(scaling.n - 1)
    spreads, total = np.sqrt(values) * to_spread, math.sqrt(scaling.total) * to_spread
    left_out = math.sqrt(rest or 0) * to_spread
    standardiser, column_spreads = scaling.standardiser, scaling.column_spreads
    return Decomposition(
        axes, spreads, total, standardiser, column_spreads, scaling.n, accuracy, route, left_out
    ), scores


def checked_count(n_components: Any, n: int | None, p: int) -> int | float:
    """`n` is None while the rows are still to be counted."""
    most = p if n is None else min(n, p)
    if n_components is None:
        return most
    if type(n_components) is int or isinstance(n_components, Integral):
        if 0 <= n_components <= most:  # type: ignore[operator]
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


def checked_scale(scale: Any) -> str | None:
    try:
        return SCALES[scale]
    except (KeyError, TypeError):
        raise InputError(f"scale={scale!r} is not known. Use False, True (the same as 'unit') or 'pareto'.") from None


def tolerance_for(tol: float, cells: int, dtype: np.dtype) -> float:
    if cells <= SMALL_CELLS:
        return MACHINE_TOLERANCE[dtype]
    return min(max(tol, 1e-13), 0.1) if tol > 0 else DEFAULT_TOLERANCE[dtype]
