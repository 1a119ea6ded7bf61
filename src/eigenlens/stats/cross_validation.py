"""Choosing k by predicting each cell of a held-out row from the rest of that row."""

from collections.abc import Callable
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.model import Decomposition
from eigenlens.stats.rules import Verdict
from eigenlens.stats.tables import column_squares, cross_products, per_total_spread

FOLDS = 5


def cross_validated(values: Any, refit: Callable[[Any], Decomposition], total_spread: float) -> Verdict:
    """The k with the least prediction error. `refit` fits some of the rows of `values`."""
    n, p = values.shape
    if n < FOLDS:
        raise InputError(f"Cross-validation needs at least {FOLDS} rows, and there are {n}. Give a number instead.")
    folds = np.random.default_rng(0).permutation(n) % FOLDS
    curves, truncated = [], False
    for fold in range(FOLDS):
        model = refit(values[np.flatnonzero(folds != fold)])
        truncated |= model.n_components < min(model.n_samples - 1, p) and model.spreads[-1] > 0
        curves.append(prediction_errors(model, values[np.flatnonzero(folds == fold)], total_spread))
    tried = min(map(len, curves))
    k = int(np.argmin(sum(curve[:tried] for curve in curves)))
    return Verdict("cv", k, bool(truncated) and 2 * k >= tried)


def prediction_errors(model: Decomposition, held_out: Any, total_spread: float) -> Array:
    """Summed squared errors with 0, 1, ... components, relative to the total variance.

    Plain residuals always shrink with k, since each cell helps to predict itself. Leaving the cell out of its
    row's least-squares scores divides its residual by 1 - leverage, as in regression.
    """
    model = model.truncate(int(np.count_nonzero(model.spreads)))
    axes = model.axes.astype(np.float64)
    standardiser = per_total_spread(model.standardiser, total_spread)
    scores = model.transform_with_norms(held_out)[0] / total_spread
    squares = column_squares(held_out, standardiser)
    # What each component takes off each column's sum of squares, given the components before it.
    overlap = scores.T @ scores
    fitted = (np.tril(overlap, -1) * 2 + np.diag(np.diag(overlap))) @ axes
    residuals = squares - np.cumsum(axes * (2 * cross_products(held_out, standardiser, scores) - fitted), axis=0)
    rounding = 100 * np.finfo(model.axes.dtype).eps
    free = np.maximum(1 - np.cumsum(axes**2, axis=0), rounding)
    # A column that is a component by itself cannot be predicted at all: the floor keeps its error from being 0/0.
    errors = (np.maximum(residuals, squares * rounding) / free**2).sum(axis=1)
    return np.append(squares.sum(), errors)
