"""What every route does last, so that all give the same answer: null components, constant columns and signs."""

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64
from eigenlens.solvers.basis import random_extension
from eigenlens.solvers.scaling import Scaling
from eigenlens.solvers.spectrum import DEFAULT_TOLERANCE, EPS, Eigenpairs, Goal


def settled(pairs: Eigenpairs, scaling: Scaling, goal: Goal, dtype: np.dtype) -> Eigenpairs:
    """The components asked for, with vectors of type `dtype` and errors that are now relative."""
    if pairs.values[-1] <= goal.null_level(pairs.values[0]):
        pairs = pairs.first(_real_count(pairs, scaling, goal))
    k = len(pairs.values) if isinstance(goal.wanted, float) else goal.wanted
    values, vectors, errors, scores, rest = pairs.first(k)
    axes = vectors.astype(dtype, order="C", copy=vectors.base is not None and vectors.base.size > vectors.size)
    if scaling.varying < axes.shape[1]:
        axes[:, scaling.column_spreads == 0] = 0
    # Rounding of the results, and of the sums that gave the columns' spreads.
    accuracy = errors / values + (4 * EPS[dtype] + rounding_of_sums(scaling.n))
    if rest is None:
        rest = _rest_by_subtraction(values, axes, scaling)
    if k > len(values) or k >= goal.rank or rest <= (50 * EPS[FLOAT64]) ** 2 * goal.total:
        rest = 0.0
    if k > len(values):
        nulls = k - len(values)
        values, accuracy = np.concatenate([values, np.zeros(nulls)]), np.concatenate([accuracy, np.ones(nulls)])
        axes = _completed(axes, k, scaling.column_spreads == 0)
        scores = None if scores is None else np.pad(scores, ((0, 0), (0, nulls)))
    signs = orient(axes)
    if scores is not None:
        scores *= signs * scaling.size if scaling.size != 1 else signs
    return Eigenpairs(values, axes, accuracy, scores, rest)


def rounding_of_sums(n: int) -> float:
    return EPS[FLOAT64] * (8 + min(n, 10**6) ** 0.5)


def orient(axes: Array) -> Array:
    """Make each row's largest entry positive, in place, and return the signs used. A tie goes to the first."""
    height = max(1, 2**15 // axes.shape[1])
    if len(axes) > height:
        return np.concatenate([orient(axes[start : start + height]) for start in range(0, len(axes), height)])
    sizes, rows = abs(axes), np.arange(len(axes))
    tied = sizes >= (sizes[rows, sizes.argmax(axis=1)] * (1 - DEFAULT_TOLERANCE[axes.dtype]))[:, None]
    signs = np.sign(axes[rows, tied.argmax(axis=1)])
    axes *= signs[:, None]
    return signs


def _real_count(pairs: Eigenpairs, scaling: Scaling, goal: Goal) -> int:
    """How many components come before those that the rounding of the input, or of the solver, can account for."""
    values, errors = pairs.values, pairs.errors
    working = scaling.working
    with np.errstate(over="ignore"):
        cells = np.hypot(working.mean, scaling.column_spreads) * working.factor
    cells = np.where(scaling.column_spreads > 0, np.minimum(cells, 1e100), 0)
    k = len(values)
    while values[k - 1] <= goal.null_level(values[0]):
        rounded_input = scaling.n * (4 * goal.eps * np.linalg.norm(pairs.vectors[k - 1] * cells)) ** 2
        if values[k - 1] > max(errors[k - 1], rounded_input):
            break
        k -= 1
    return k


def _rest_by_subtraction(values: Array, axes: Array, scaling: Scaling) -> float:
    eps, rest = EPS[axes.dtype], scaling.total - float(values.sum())
    if rest > 4 * eps**0.5 * scaling.total:
        return rest
    # Column by column, so that the rounding of a dominant one does not swamp the others.
    squares = (scaling.column_spreads * scaling.working.factor) ** 2 * (scaling.n - 1)
    left = squares - np.einsum("i,ij,ij->j", values, axes, axes)
    return max(0.0, float(left[abs(left) > max(8 * eps, 1e-13) * squares].sum()))


def _completed(axes: Array, k: int, constant: Array) -> Array:
    """Add axes for null components: those of the constant columns last, and any orthogonal ones before them."""
    own = np.flatnonzero(constant)[: k - len(axes)]
    completed = np.zeros((k, len(constant)), axes.dtype)
    completed[: len(axes)] = axes
    completed[np.arange(k - len(own), k), own] = 1
    if others := k - len(axes) - len(own):
        varying = ~constant if len(own) else slice(None)
        completed[len(axes) : k - len(own), varying] = random_extension(
            others, axes[:, varying], np.random.default_rng(0)
        )
    return completed
