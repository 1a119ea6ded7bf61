"""Trying the planned steps in order until one shows that it keeps the promise."""

import numpy as np

from eigenlens.blocks.scatter import Scatter
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.solvers.covariance import covariance
from eigenlens.solvers.gram import swap_sides
from eigenlens.solvers.krylov import krylov
from eigenlens.solvers.operand import Operand
from eigenlens.solvers.planner import Plan, Step
from eigenlens.solvers.spectrum import Goal, Spectrum
from eigenlens.solvers.svd import svd


def climb(
    operand: Operand,
    goal: Goal,
    steps: list[Step],
    reason: Finding,
    keep_scores: bool,
    scatter: tuple[Scatter, float] | None = None,
) -> tuple[Spectrum, Plan]:
    """The wanted non-null components. `scatter` is the first step's, where the pass for the mean formed it."""
    transposed = steps[0].transposed
    if transposed:
        operand, keep_scores = operand.transposed(), True
    start, out_of_budget = None, False
    for step in steps:
        spectrum: Spectrum | None
        if step.route == "svd":
            spectrum = svd(operand)
        elif step.route != "krylov":
            spectrum, scatter = covariance(operand, goal, step.precision, keep_scores, scatter), None
        elif out_of_budget:
            continue
        else:
            spectrum = krylov(operand, goal, step, keep_scores, start)
        tried = {"route": step.route, "precision": step.precision.name}
        if spectrum is None:
            out_of_budget, reason = True, Finding("route_slow", tried)
        elif step.route == "svd" or goal.met_by(spectrum):
            spectrum = spectrum.first(goal.count(spectrum.values) or len(spectrum.values))
            return swap_sides(operand, spectrum) if transposed else spectrum, Plan(
                step.route, step.precision.name, reason
            )
        else:
            reason = Finding("route_inexact", tried)
            start = np.array(spectrum.vectors) if step.route == "krylov" and goal.count(spectrum.values) else None
        spectrum = None  # its scores may be large
    raise InputError(
        "The smallest components asked for cannot be found accurately in the memory at hand, and the table is too "
        "large for an exact SVD. Ask for fewer components or a smaller fraction, or scale the columns."
    )
