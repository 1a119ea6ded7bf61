"""Choosing k by predicting each cell of a held-out row from the rest of that row."""

from collections.abc import Callable

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.base import row_ranges
from eigenlens.errors import InputError
from eigenlens.model import Decomposition
from eigenlens.sources.weights import RowWeights
from eigenlens.stats.rules import Verdict
from eigenlens.stats.spectrum import Spectrum
from eigenlens.stats.tables import column_squares, cross_products, per_total_spread, varies

FOLDS = 5
BLOCK_CELLS = 1_000_000


def cross_validated(
    whole: Decomposition,
    values: Matrix,
    refit: Callable[..., Decomposition],
    *,
    has_gaps: bool = False,
    weights: RowWeights | None = None,
) -> Verdict:
    """The k with the least prediction error. `whole` fits all the rows, and `refit` some. NaN marks any gaps.

    A row is held out with all of its weight, as its copies would give one another away.
    """
    errors_of = prediction_errors_with_gaps if has_gaps else prediction_errors
    in_use = np.arange(values.shape[0]) if weights is None else np.flatnonzero(weights.factors)
    n, p = len(in_use), values.shape[1]
    if n < FOLDS:
        raise InputError(f"Cross-validation needs at least {FOLDS} rows, and there are {n}. Give a number instead.")
    folds = np.random.default_rng(0).permutation(n) % FOLDS
    curves, truncated = [], False
    for fold in range(FOLDS):
        kept, held_out = in_use[folds != fold], in_use[folds == fold]
        training = values[kept]
        if not varies(training):  # the few cells that differ are all held out
            continue
        model = refit(training, weights=weights and weights.take(kept))
        truncated |= model.n_components < min(model.n_samples - 1, p) and model.spreads[-1] > 0
        factors = None if weights is None else weights.factors[held_out]
        curves.append(errors_of(model, values[held_out], whole.total_spread, factors))
    tried = min(map(len, curves))
    k = int(np.argmin(sum(curve[:tried] for curve in curves)))
    return Verdict("cv", min(k, Spectrum.of(whole).rank), bool(truncated) and 2 * k >= tried)


def prediction_errors(
    model: Decomposition, held_out: Matrix, total_spread: float, row_factors: Array | None = None
) -> Array:
    """Summed squared errors with 0, 1, ... components, relative to the total variance.

    Plain residuals always shrink with k, since each cell helps to predict itself. Leaving the cell out of its
    row's least-squares scores divides its residual by 1 - leverage, as in regression.
    """
    model = model.truncate(model.rank)
    axes = model.axes.astype(np.float64)
    standardiser = per_total_spread(model.standardiser, total_spread)
    scores = model.transform_with_norms(held_out)[0] / total_spread
    weighted = scores if row_factors is None else scores * row_factors[:, None] ** 2
    squares = column_squares(held_out, standardiser._replace(row_factors=row_factors))
    # What each component takes off each column's sum of squares, given the components before it.
    overlap = weighted.T @ scores
    fitted = (np.tril(overlap, -1) * 2 + np.diag(np.diag(overlap))) @ axes
    residuals = squares - np.cumsum(axes * (2 * cross_products(held_out, standardiser, weighted) - fitted), axis=0)
    rounding = 100 * np.finfo(model.axes.dtype).eps
    free = np.maximum(1 - np.cumsum(axes**2, axis=0), rounding)
    # A column that is a component by itself cannot be predicted at all: the floor keeps its error from being 0/0.
    errors = (np.maximum(residuals, squares * rounding) / free**2).sum(axis=1)
    return np.append(squares.sum(), errors)


def prediction_errors_with_gaps(
    model: Decomposition, held_out: Array, total_spread: float, row_factors: Array | None = None
) -> Array:
    """The same for the observed cells alone. An estimated cell would give away the ones that it was estimated from."""
    model = model.truncate(model.rank)
    (k, p), shares = model.axes.shape, model.variance_ratio.astype(np.float64)
    # A row with few cells cannot place itself, so its scores are drawn towards 0 as far as the noise warrants.
    noise_to_signal = np.maximum(1 - np.cumsum(shares), 0) / np.maximum(p - np.arange(1, k + 1), 1) / shares
    standardiser = per_total_spread(model.standardiser, total_spread)._replace(row_factors=row_factors)
    errors = np.zeros(k + 1)
    for rows in row_ranges(len(held_out), BLOCK_CELLS // ((p + k) * k)):
        cells = standardiser.for_rows(rows).apply(held_out[rows])
        observed = ~np.isnan(cells)
        cells = np.where(observed, cells, 0)[:, :, None]
        restraint = np.sqrt(np.outer(1 - observed.mean(axis=1), noise_to_signal))[:, None, :] * np.eye(k)
        # The first columns of a row's basis are its regression on the first components.
        basis = np.linalg.qr(np.concatenate([model.axes.T * observed[:, :, None], restraint], axis=1))[0][:, :p]
        residuals = cells - np.cumsum(basis * (cells.transpose(0, 2, 1) @ basis), axis=2)
        free = 1 - np.cumsum(basis**2, axis=2)
        rounding = 100 * np.finfo(model.axes.dtype).eps
        left_out = np.maximum(residuals**2, cells**2 * rounding) / np.maximum(free, rounding) ** 2
        errors += np.append((cells**2).sum(), left_out[observed].sum(axis=0))
    return errors
