"""The residual that a training row would have had, had it been left out of the fit, without fitting again."""

from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.model import Decomposition
from eigenlens.stats.tables import dense, over_stack, per_total_spread, sample_indices

EXTRA_COMPONENTS = 10
MOST_ROWS = 200
FEWEST_ROWS = 20
EIGEN_BUDGET = 1e7
MOST_COLUMNS = 1000


def rows_to_hold_out(n: int, k: int) -> Array:
    """Each row costs a small eigenproblem, so there are fewer for many components."""
    return sample_indices(n, int(np.clip(EIGEN_BUDGET / (k + EXTRA_COMPONENTS) ** 3, FEWEST_ROWS, MOST_ROWS)))


def held_out_spe(model: Decomposition, k: int, rows: Any, scores: Array, norms: Array) -> Array:
    """Leave-one-out SPE with k components for some training rows, as a share of the total variance.

    Removing a row takes a rank-one matrix off the scatter matrix. That is solved in the span of the leading axes and
    the row's own residual: exact when the axes span the data, and close when they are truncated. The rows' `scores`
    are best given for EXTRA_COMPONENTS past k.
    """
    n, p = model.n_samples, model.n_features
    model = model.truncate(min(k + EXTRA_COMPONENTS, scores.shape[1], int(np.count_nonzero(model.spreads))))
    scores, norms = scores[:, : model.n_components] / model.total_spread, norms / model.total_variance
    m, shares, c = model.n_components, model.variance_ratio.astype(np.float64), n / (n - 1)

    beyond = np.maximum(norms - (scores**2).sum(axis=1), 0)
    leverage = (scores**2 / shares).sum(axis=1) / (n - 1) + 1 / n
    # The scatter along a row's residual: what the row itself supplies, and the other rows' average.
    along = beyond / np.maximum(1 - leverage, 1e-6) + (n - 1) * max(1 - shares.sum(), 0) / max(p - m, 1)
    coordinates = np.column_stack([scores, np.sqrt(beyond)])
    scatter = -c * coordinates[:, :, None] * coordinates[:, None, :]
    scatter[:, np.arange(m), np.arange(m)] += (n - 1) * shares
    scatter[:, m, m] += np.minimum(along, (n - 1) * shares[-1])
    dropped = over_stack(lambda part: np.linalg.eigh(part)[1], scatter)[:, :, : m + 1 - min(k, n - 2)]
    residuals = c * np.einsum("rij,rj->ri", dropped, np.einsum("rij,ri->rj", dropped, coordinates))
    return (residuals**2).sum(axis=1) * _rescaling(model, rows, coordinates, residuals)


def _rescaling(model: Decomposition, rows: Any, scores: Array, residuals: Array) -> Any:
    """How much a row's SPE grows because it no longer widens the standard deviations that it is divided by."""
    varying = np.flatnonzero(model.column_spreads > 0)
    spreads, factors = model.column_spreads[varying], model.standardiser.factor[varying]
    # Unit scaling divides by the first power of the standard deviation, Pareto's by its square root.
    power = next((power for power in (1.0, 0.5) if np.allclose(factors * spreads**power, 1, rtol=1e-4)), None)
    if power is None or (factors == 1).all():
        return 1.0
    n, chosen = model.n_samples, sample_indices(len(varying), MOST_COLUMNS)
    columns, spreads, factors = varying[chosen], spreads[chosen], factors[chosen]
    axes, (origin, offset, factor, _) = model.axes[:, columns], per_total_spread(model.standardiser, model.total_spread)
    cells = Standardiser(origin[columns], offset[columns], factor[columns]).apply(dense(rows[:, columns]))

    beyond = cells - scores[:, :-1] @ axes
    stretch = np.divide(residuals[:, -1], scores[:, -1], out=np.zeros(len(cells)), where=scores[:, -1] > 1e-7)
    squares = (residuals[:, :-1] @ axes + stretch[:, None] * beyond) ** 2
    z = cells * (model.total_spread / (factors * spreads))
    variance_left = (n - 1 - n / (n - 1) * z**2) / (n - 2)
    # A column that varies in this row alone would be constant, and so not be scaled.
    growth = np.where(variance_left > 1e-6, np.maximum(variance_left, 1e-6) ** -power, factors**-2.0)
    total = squares.sum(axis=1)
    return np.divide((squares * growth).sum(axis=1), total, out=np.ones(len(total)), where=total > 0)
