"""What the components mean. Matrices are variables (or rows) x components, and follow FactoMineR."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.errors import InputError
from eigenlens.model import Decomposition
from eigenlens.sources.capacity import memory_budget
from eigenlens.sources.weights import RowWeights
from eigenlens.stats.labels import Label
from eigenlens.stats.spectrum import standardised_spreads
from eigenlens.stats.tables import cross_products, per_total_spread

VARIMAX_SWEEPS = 1000
CACHED_LOADINGS = 2**14
# With fewer, some draws are one row over and over.
FEWEST_BOOTSTRAP_ROWS = 8


class LevelPositions(NamedTuple):
    """Levels x components for a label that took no part in the fit."""

    centres: Array
    cos2: Array
    v_test: Array  # how many standard errors the centre lies from the origin


class Rotation(NamedTuple):
    loadings: Array  # the unrotated loadings times `matrix`
    matrix: Array


def variable_correlations(model: Decomposition) -> Array:
    """Each variable's correlation with each component; 0 for a constant one.

    Parameters
    ----------
    model : Decomposition
        A fitted estimator's `decomposition_`.

    Returns
    -------
    ndarray of shape (n_features, n_components)
        Correlations over the training rows.

    Examples
    --------
    >>> from eigenlens import PCA
    >>> from eigenlens.stats import meaning
    >>> X = [[1, 2, 0], [2, 3, 1], [3, 5, 1], [4, 6, 0]]
    >>> model = PCA(2, scale=True).fit(X).decomposition_
    >>> meaning.variable_correlations(model)[:, 0].round(2).tolist()
    [1.0, 1.0, 0.0]
    """
    spreads = standardised_spreads(model)
    correlations = model.axes * model.spreads[:, None].astype(np.float64)
    correlations /= np.where(spreads > 0, spreads, np.inf)
    return np.clip(correlations, -1, 1, out=correlations).T


def correlations_in(values: Array, scores: Array) -> Array:
    """The same, measured on some rows and their scores."""
    return np.clip(unit_rows(values.T) @ unit_rows(scores.T).T, -1, 1)


def variable_cos2(model: Decomposition) -> Array:
    """The share of each variable's variance that each component shows.

    Parameters
    ----------
    model : Decomposition
        A fitted estimator's `decomposition_`.

    Returns
    -------
    ndarray of shape (n_features, n_components)
        The squared correlations. A row's sum says how well the components show that variable.

    Examples
    --------
    >>> from eigenlens import PCA
    >>> from eigenlens.stats import meaning
    >>> X = [[1, 2, 0], [2, 3, 1], [3, 5, 1], [4, 6, 0]]
    >>> model = PCA(2, scale=True).fit(X).decomposition_
    >>> meaning.variable_cos2(model).sum(axis=1).round(2).tolist()
    [0.99, 0.99, 1.0]
    """
    return variable_correlations(model) ** 2


def variable_contributions(model: Decomposition) -> Array:
    """The share of each component that each variable supplies.

    Parameters
    ----------
    model : Decomposition
        A fitted estimator's `decomposition_`.

    Returns
    -------
    ndarray of shape (n_features, n_components)
        The squared axes. Each column adds up to 1.

    Examples
    --------
    >>> from eigenlens import PCA
    >>> from eigenlens.stats import meaning
    >>> X = [[1, 2, 0], [2, 3, 1], [3, 5, 1], [4, 6, 0]]
    >>> model = PCA(2, scale=True).fit(X).decomposition_
    >>> meaning.variable_contributions(model)[:, 0].round(2).tolist()
    [0.5, 0.5, 0.0]
    """
    return np.square(model.axes.T, dtype=np.float64)


def row_cos2(scores: Array, norms: Array) -> Array:
    """The share of each row's squared length (see `transform_with_norms`) on each component. New rows will do."""
    return _ratio(scores**2, norms[:, None])


def row_contributions(model: Decomposition, scores: Array) -> Array:
    """The share of each component's variance that each training row supplies.

    After a weighted fit, each row's scores are to be given times its entry of `RowWeights.factors`.
    """
    return _ratio(scores, model.spreads[: scores.shape[1]]) ** 2 / (model.n_samples - 1)


def supplementary_correlations(scores: Array, quantity: Array, weights: Array | None = None) -> Array:
    """A quantity's correlation with each component, over the rows that have it."""
    known = ~np.isnan(quantity) if weights is None else ~np.isnan(quantity) & (weights > 0)
    if not known.any():
        return np.zeros(scores.shape[1])
    cells = np.vstack([quantity, scores.T]).compress(known, axis=1)
    columns = unit_rows(cells, None if weights is None else weights[known])
    return np.clip(columns[1:] @ columns[0], -1, 1)


def unit_rows(rows: Array, weights: Array | None = None) -> Array:
    """Each row centred and of length 1, or all 0 if it is constant. `weights` are those of the columns."""
    centred = np.subtract(rows, rows[:, :1], order="C", dtype=np.float64)
    if weights is None:
        centred -= centred.mean(axis=1, keepdims=True)
    else:
        centred = (centred - np.average(centred, axis=1, weights=weights, keepdims=True)) * np.sqrt(weights)
    centred *= _ratio(np.ones(1), np.sqrt(np.einsum("ij,ij->i", centred, centred)))[:, None]
    return centred


def supplementary_categories(
    model: Decomposition, values: Matrix, label: Label, *, unequal_variances: bool = False, weights: Array | None = None
) -> LevelPositions:
    """Where each level of a category lies among the training rows `values`. A level without rows has NaN.

    The centres and their cos2 follow the rows' `weights`. The v-test takes each row once.
    """
    members = label.values[:, None] == np.arange(len(label.levels or ()))
    n, counts = values.shape[0], members.sum(axis=0)[:, None]
    standardiser = per_total_spread(model.standardiser, model.total_spread)
    means = _ratio(cross_products(values, standardiser, members.astype(np.float64)), counts)
    centres = means @ model.axes.T
    # These rows' own scores are the yardstick: where they are some of the rows, or have estimated cells, their mean
    # and spread are not the model's.
    scores = model.transform_with_norms(values)[0] / model.total_spread * (model.spreads > 0)
    errors = scores.std(axis=0, ddof=1) * np.sqrt(_ratio(n - counts, counts * n))
    if unequal_variances:
        errors *= [_error_inflation(scores, is_member) for is_member in members.T]
    v_test = _ratio(centres - scores.mean(axis=0), errors)
    if weights is not None:
        shares = members * weights[:, None]
        counts = shares.sum(axis=0)[:, None]
        means = _ratio(cross_products(values, standardiser, shares), counts)
        centres = means @ model.axes.T
    found = LevelPositions(centres * model.total_spread, row_cos2(centres, (means**2).sum(axis=1)), v_test)
    return LevelPositions(*(np.where(counts > 0, matrix, np.nan) for matrix in found))


def _error_inflation(scores: Array, is_member: Array) -> Array:
    """The standard error of a group's mean against the rest's with a variance for each, over that with one for both."""
    inside, outside = scores[is_member], scores[~is_member]
    if min(len(inside), len(outside)) < 2:
        return np.ones(scores.shape[1])
    own, others = inside.var(axis=0, ddof=1), outside.var(axis=0, ddof=1)
    separate, pooled = len(outside) * own + len(inside) * others, len(inside) * own + len(outside) * others
    return np.where(pooled > 0, np.sqrt(_ratio(separate, pooled)), 1)


def strongest(loadings: Array, count: int) -> Array:
    """The indices of up to `count` positive entries, largest first."""
    leading = np.argpartition(-loadings, min(count, len(loadings) - 1))[:count]
    leading = leading[np.lexsort((leading, -loadings[leading]))]
    return leading[loadings[leading] > 0]


def reconstruction_error(model: Decomposition) -> float:
    """The root mean square error per training cell, in original units, when rows are rebuilt from their scores."""
    unit = model.column_spreads.max()
    left = (model.column_spreads / unit) ** 2 * np.maximum(1 - variable_cos2(model).sum(axis=1), 0)
    exact = model.n_components >= min(model.n_samples - 1, model.n_features)
    return 0.0 if exact else float(unit * np.sqrt(left.mean() * (1 - 1 / (model.total_weight or model.n_samples))))


def varimax(model: Decomposition, *, normalize: bool = True) -> Rotation:
    """Turn the axes, scaled by their standard deviations, so that each variable loads on few of them.

    Parameters
    ----------
    model : Decomposition
        A fitted estimator's `decomposition_`. All its components are turned, so `truncate` it first.
    normalize : bool, default True
        Give each variable equal weight, as Kaiser did.

    Returns
    -------
    Rotation
        The rotated `loadings` (features x components), and the orthogonal `matrix` that gives them from the unrotated
        ones. Columns come largest first, each with its largest entry positive.

    Examples
    --------
    >>> from eigenlens import PCA
    >>> from eigenlens.stats import meaning
    >>> X = [[1, 2, 0], [2, 3, 1], [3, 5, 1], [4, 6, 0]]
    >>> model = PCA(2, scale=True).fit(X).decomposition_
    >>> abs(meaning.varimax(model).loadings).round(2).tolist()
    [[1.0, 0.0], [1.0, 0.0], [0.0, 1.0]]
    """
    loadings = model.axes.T * (model.spreads / model.total_spread).astype(np.float64)
    (p, k), lengths = loadings.shape, np.linalg.norm(loadings, axis=1)[:, None]
    # Each component is a row, followed by its part of the rotation.
    turning = np.hstack([(_ratio(loadings, lengths) if normalize else loadings).T, np.eye(k)]).copy("C")
    most = max(CACHED_LOADINGS // p, 1)
    # The pairs (i, j) with one sum share no component, so turning them at once is the same as in their usual order.
    firsts = [(total, np.arange(max(total - k + 1, 0), (total + 1) // 2)) for total in range(1, 2 * k - 2)]
    rounds = [(i, total - i) for total, all_i in firsts for i in np.split(all_i, range(most, len(all_i), most))]
    for _ in range(VARIMAX_SWEEPS):
        if max((_turn_pairs(turning, i, j, p) for i, j in rounds), default=0) < 1e-9:
            break
    matrix = turning[:, p:].T
    rotated = loadings @ matrix
    signs = np.where(np.take_along_axis(rotated, np.abs(rotated).argmax(axis=0)[None], axis=0) < 0, -1, 1)
    matrix = (matrix * signs)[:, np.argsort(-(rotated**2).sum(axis=0), kind="stable")]
    return Rotation(loadings @ matrix * model.total_spread, matrix)


def _turn_pairs(rows: Array, first: Array, second: Array, p: int) -> float:
    """Turn each pair by Kaiser's best angle for its first p entries, as complex numbers. Returns the largest angle."""
    pairs = np.empty((len(first), rows.shape[1]), complex)
    pairs.real, pairs.imag = rows[first], rows[second]
    squares = np.square(pairs[:, :p])
    squares -= squares.sum(axis=1, keepdims=True) / p
    gains = (squares[:, None] @ squares[:, :, None]).ravel()
    angles = np.angle(gains) / 4 * (abs(gains) > 1e-12 * np.vecdot(squares, squares).real)
    pairs *= np.exp(-1j * angles)[:, None]
    rows[first], rows[second] = pairs.real, pairs.imag
    return float(abs(angles).max())


def bootstrap_intervals(
    model: Decomposition,
    values: Matrix,
    refit: Callable[..., Decomposition],
    draws: int,
    confidence: float = 0.95,
    *,
    weights: RowWeights | None = None,
) -> tuple[Array, Array]:
    """Lower and upper bounds for each loading, from refits to rows drawn with replacement.

    Only signs are aligned. Components that trade places get wide intervals, as they should. Rows are drawn with
    equal chances and keep their `weights`, which `refit` is then given.
    """
    in_use = np.arange(values.shape[0]) if weights is None else np.flatnonzero(weights.factors)
    rng, n = np.random.default_rng(0), len(in_use)
    if n < FEWEST_BOOTSTRAP_ROWS:
        raise InputError(f"--bootstrap needs at least {FEWEST_BOOTSTRAP_ROWS} samples to draw from, and there are {n}.")
    most = memory_budget() // (4 * model.axes.size)
    if draws > most:
        raise InputError(
            f"{draws:,} bootstrap draws of {model.axes.size:,} loadings do not fit in memory. "
            f"Ask for at most {most:,} draws, or for fewer components."
        )
    drawn = np.empty((draws, *model.axes.shape), np.float32)
    for axes in drawn:
        rows = in_use[np.sort(rng.integers(n, size=n))]
        refitted = refit(values[rows]) if weights is None else refit(values[rows], weights=weights.take(rows))
        axes[:] = refitted.axes[: model.n_components]
        axes[np.einsum("ij,ij->i", axes, model.axes) < 0] *= -1
    lower, upper = np.quantile(drawn, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0, overwrite_input=True)
    return lower.T, upper.T


def _ratio(top: Array, bottom: Array) -> Array:
    return np.divide(top, bottom, out=np.zeros(np.broadcast_shapes(top.shape, bottom.shape)), where=bottom != 0)
