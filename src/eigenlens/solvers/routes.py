"""Trying the planned routes in order until one shows that it keeps the promise."""

import numpy as np

from eigenlens.blocks.scatter import Scatter
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.solvers.covariance import covariance
from eigenlens.solvers.eigen import eigenpairs_of_factor
from eigenlens.solvers.gram import swap_sides
from eigenlens.solvers.krylov import krylov
from eigenlens.solvers.operand import Operand
from eigenlens.solvers.planner import Attempt, Plan
from eigenlens.solvers.spectrum import Eigenpairs, Goal


def try_routes(
    operand: Operand,
    goal: Goal,
    attempts: list[Attempt],
    reason: Finding,
    *,
    keep_scores: bool = False,
    scatter: tuple[Scatter, float] | None = None,
) -> tuple[Eigenpairs, Plan]:
    """The wanted non-null components. `scatter` is the first attempt's, where the pass for the mean formed it."""
    transposed = attempts[0].transposed
    if transposed:
        operand, keep_scores = operand.transposed(), True
    start, out_of_budget = None, False
    for attempt in attempts:
        route, precision = attempt.route, attempt.precision
        pairs: Eigenpairs | None
        if route == "svd":
            pairs = eigenpairs_of_factor(operand.r_factor())
        elif route != "krylov":
            pairs, scatter = covariance(operand, goal, precision, keep_scores, scatter), None
        elif out_of_budget:
            continue
        else:
            pairs = krylov(operand, goal, attempt, keep_scores, start)
        tried = {"route": route, "precision": precision.name}
        if pairs is None:
            out_of_budget, reason = True, Finding("route_slow", tried)
        elif route == "svd" or goal.met_by(pairs):
            pairs = pairs.first(goal.count(pairs.values) or len(pairs.values))
            return swap_sides(operand, pairs) if transposed else pairs, Plan(route, precision.name, reason)
        else:
            reason = Finding("route_inexact", tried)
            start = np.array(pairs.vectors) if route == "krylov" and goal.count(pairs.values) else None
        pairs = None  # its scores may be large
    raise InputError(
        "The smallest components asked for cannot be found accurately in the memory at hand, and the table is too "
        "large for an exact SVD. Ask for fewer components or a smaller fraction, or scale the columns."
    )
