"""The Krylov route: Lanczos on Z'Z without forming it, one pass over the data for each step."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT32, FLOAT64
from eigenlens.solvers.basis import remove_span
from eigenlens.solvers.lanczos.iteration import Operator, Search, lanczos, refine
from eigenlens.solvers.operand import Operand
from eigenlens.solvers.planner import Attempt
from eigenlens.solvers.ritz import checked, rayleigh_ritz, tidied
from eigenlens.solvers.spectrum import EPS, Eigenpairs, Goal

# Measured: a search on pure noise ends within this many times the cost of the direct route that it was chosen over,
# and finishing it is quicker than starting again.
PATIENCE = 3
TOTAL_ROUNDING = 1e-12  # at most, relative to the total variance


def krylov(
    operand: Operand, goal: Goal, attempt: Attempt, keep_scores: bool, start: Array | None = None
) -> Eigenpairs | None:
    """None if the attempt's budget runs out. `start` holds nearly converged vectors from a rougher attempt."""
    fewest = min(goal.wanted, goal.rank) if isinstance(goal.wanted, int) else 0
    search = Search(goal.count, goal.tolerance / 4, attempt.budget, patience=PATIENCE, total=goal.total, fewest=fewest)
    # The operator may hold a copy of the table, so it lives no longer than its search.
    if start is not None and 8 * len(start) <= operand.source.width:
        ritz = refine(_operator(operand, attempt), search, start)
    else:
        ritz = lanczos(_operator(operand, attempt), replace(search, left_out=goal.left_out), attempt.width)
    if ritz is None:
        return None
    if attempt.precision == FLOAT32 and not ritz.complete:  # too few for the goal, so float64 starts afresh
        return Eigenpairs(ritz.values, ritz.vectors, ritz.residuals)
    pairs = checked(operand, ritz.vectors, keep_scores and ritz.complete, attempt.precision)
    if ritz.complete:
        return pairs
    return _uncover_the_rest(_operator(operand, attempt), search, attempt.width, pairs, goal)


def _operator(operand: Operand, attempt: Attempt) -> Operator:
    staged = operand.staged(attempt.precision) if operand.source.repays_staging(attempt.precision) else operand
    times = partial(staged.times, precision=attempt.precision)
    return Operator(times, operand.source.width, attempt.product_cost, attempt.precision)


def _uncover_the_rest(
    operator: Operator, search: Search, width: int, found: Eigenpairs, goal: Goal
) -> Eigenpairs | None:
    """Project out the converged pairs, whose rounding hides much smaller ones, and search again."""
    floor = (50 * EPS[FLOAT64]) ** 2 * found.values[0]
    while goal.count(found.values) is None:
        apply = deflated(operator.apply, found.vectors)
        unfound = goal.total * (1 + TOTAL_ROUNDING) - found.values.sum()
        for_the_rest = replace(
            search, count=partial(_remaining, goal, found.values), floor=floor, total=unfound, fewest=0
        )
        ritz = lanczos(operator._replace(apply=apply), for_the_rest, width)
        if ritz is None:
            return None
        if not len(ritz.values):  # only null components are left
            nulls = np.zeros((goal.rank if isinstance(goal.wanted, float) else goal.wanted) - len(found.values))
            more = Eigenpairs(nulls, np.zeros((len(nulls), operator.size)), nulls)
        else:
            remove_span(ritz.vectors, found.vectors)
            vectors = tidied(ritz.vectors)
            more = rayleigh_ritz(vectors, apply(vectors))
            # An inexact locked vector leaves a little of its variance behind, and tilts the later ones.
            angles = found.errors / found.values
            leaked = (angles * found.errors).max() + 50 * EPS[FLOAT64] * np.sqrt(found.values[0] * more.values)
            more = more._replace(errors=more.errors + leaked + angles.max() * more.values)
        values, vectors, errors = (np.concatenate(parts) for parts in zip(found[:3], more[:3], strict=True))
        found = Eigenpairs(values, vectors, errors)
    return found


def _remaining(goal: Goal, found: Array, values: Array) -> int | None:
    """How many of these values are wanted after those `found`."""
    total = goal.count(np.concatenate([found, values]))
    return None if total is None else total - len(found)


def deflated(apply: Callable[[Array], Array], locked: Array) -> Callable[[Array], Array]:
    """The operator with the locked vectors projected out."""

    def projected(block: Array) -> Array:
        block = block.copy()
        remove_span(block, locked)
        product = apply(block)
        for _ in range(2):  # once leaves the rounding of what it removed
            remove_span(product, locked)
        return product

    return projected
