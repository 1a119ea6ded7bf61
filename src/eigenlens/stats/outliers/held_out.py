"""The residual that a training row would have had, had it been left out of the fit, without fitting again."""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.base import row_ranges
from eigenlens.model import Decomposition
from eigenlens.stats.tables import dense, over_stack, per_total_spread, sample_indices

EXTRA_COMPONENTS = 10
MOST_ROWS = 200
FEWEST_ROWS = 20
MANY_ROWS_PER_COLUMN = 10
EIGEN_BUDGET = 1e7
RESCALED_CELLS = 100_000
FEWEST_CELLS = 3  # of a column, for a variance to be left without one of them
MOST_LEVERAGE = 0.9


class ObservedCells(NamedTuple):
    observed: Array  # the cells of the rows in hand
    observed_shares: Array  # of each column, over all the training rows


class HeldOut(NamedTuple):
    squared_scores: Array  # rows x components, each over its variance: their sum is T2
    spe: Array  # as a share of the total variance


def rows_to_hold_out(n: int, p: int, k: int) -> Array:
    """Each row costs a small eigenproblem, so there are fewer for many components, and where one row matters little."""
    most = MOST_ROWS if n < MANY_ROWS_PER_COLUMN * p else MOST_ROWS // 2
    return sample_indices(n, int(np.clip(EIGEN_BUDGET / (k + EXTRA_COMPONENTS) ** 3, FEWEST_ROWS, most)))


def held_out(
    model: Decomposition, k: int, rows: Matrix, scores: Array, norms: Array, *, gaps: ObservedCells | None = None
) -> HeldOut:
    """Leave-one-out distances with k components for some training rows. With `gaps`, SPE is over the observed cells.

    Removing a row takes a rank-one matrix off the scatter matrix. That is solved in the span of the leading axes and
    the row's own residual: exact when the axes span the data, and close when they are truncated. The rows' `scores`
    are best given for EXTRA_COMPONENTS past k.
    """
    n, p = model.n_samples, model.n_features
    model = model.truncate(min(k + EXTRA_COMPONENTS, scores.shape[1], model.rank))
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
    turns = over_stack(lambda part: np.linalg.eigh(part)[1], scatter)
    first_kept = m + 1 - min(k, n - 2)
    dropped, kept = turns[:, :, :first_kept], turns[:, :, first_kept:]
    residuals = c * np.einsum("rij,rj->ri", dropped, np.einsum("rij,ri->rj", dropped, coordinates))
    variances = np.einsum("rij,rij->rj", kept, scatter @ kept) / (n - 2)
    squares = (c * np.einsum("rij,ri->rj", kept, coordinates)) ** 2
    standardised = np.divide(squares, variances, out=np.zeros_like(squares), where=variances > 0)

    spe, power = (residuals**2).sum(axis=1), _scaling_power(model)
    if gaps is not None:
        t2, own_t2 = standardised.sum(axis=1), (scores[:, :k] ** 2 / shares[:k]).sum(axis=1)
        t2, spe = np.minimum(np.sqrt(t2 * own_t2), own_t2), np.zeros(len(spe))
        for part in row_ranges(p, RESCALED_CELLS // len(spe)):
            cells, squares = _by_cell(model, rows, part, coordinates, residuals)
            observed, counts = gaps.observed[:, part], np.maximum(n * gaps.observed_shares[part], FEWEST_CELLS)
            squares *= _growth_from_gaps(t2, n, counts)
            if power:
                squares *= _growth_from_scaling(_observed_z(cells, observed), counts, power, unscaled=1.0)
            spe += np.einsum("ij,ij->i", squares, observed)
        return HeldOut(standardised, spe)
    if power:
        columns = np.flatnonzero(model.column_spreads > 0)
        columns = columns[sample_indices(len(columns), RESCALED_CELLS // len(spe))]
        cells, squares = _by_cell(model, rows, columns, coordinates, residuals)
        spreads, factors = model.column_spreads[columns], model.standardiser.factor[columns]
        growth = _growth_from_scaling(cells * (model.total_spread / (factors * spreads)), n, power, factors**-2.0)
        total = squares.sum(axis=1)
        spe *= np.divide((squares * growth).sum(axis=1), total, out=np.ones(len(spe)), where=total > 0)
    return HeldOut(standardised, spe)


def _scaling_power(model: Decomposition) -> float:
    """Unit scaling divides by the first power of the standard deviation, Pareto's by its square root. 0 for others."""
    varying = model.column_spreads > 0
    spreads, factors = model.column_spreads[varying], model.standardiser.factor[varying]
    if (factors == 1).all():
        return 0.0
    return next((power for power in (1.0, 0.5) if np.allclose(factors * spreads**power, 1, rtol=1e-4)), 0.0)


def _by_cell(
    model: Decomposition, rows: Matrix, columns: Array | slice, scores: Array, residuals: Array
) -> tuple[Array, Array]:
    """The standardised cells of these columns, and the squares of their held-out residuals."""
    axes, standardiser = model.axes[:, columns], per_total_spread(model.standardiser, model.total_spread)
    cells = standardiser.for_features(columns).apply(dense(rows[:, columns]))
    beyond = cells - scores[:, :-1] @ axes
    stretch = np.divide(residuals[:, -1], scores[:, -1], out=np.zeros(len(cells)), where=scores[:, -1] > 1e-7)
    return cells, (residuals[:, :-1] @ axes + stretch[:, None] * beyond) ** 2


def _observed_z(cells: Array, observed: Array) -> Array:
    """Each observed cell in standard deviations from its column's mean, both of the observed cells. 0 in the gaps."""
    counts = np.maximum(observed.sum(axis=0), FEWEST_CELLS)
    centred = (cells - (cells * observed).sum(axis=0) / counts) * observed
    spreads = np.sqrt(np.einsum("ij,ij->j", centred, centred) / (counts - 1))
    return centred / np.where(spreads > 0, spreads, np.inf)


def _growth_from_scaling(z: Array, counts: Array | int, power: float, unscaled: Array | float) -> Array:
    """How much each squared residual grows because its cell no longer widens the spread that it is divided by."""
    variance_left = (counts - 1 - counts / (counts - 1) * z**2) / (counts - 2)
    # A column that varies in this row alone would be constant, and so be `unscaled`.
    growth = np.where(variance_left > 1e-6, np.maximum(variance_left, 1e-6) ** -power, unscaled)
    # A new row is divided by the spread of all m cells, not of one fewer. 1 / variance averages (m - 1) / (m - 3).
    m = np.maximum(counts, 6)
    return growth * ((m - 1) * (m - 4) / ((m - 3) * (m - 2))) ** power


def _growth_from_gaps(t2: Array, n: int, counts: Array | int) -> Array:
    """A column's loadings rest on its observed cells alone, so each of those has more leverage than one of n has."""
    leverage = np.minimum(1 / n + t2 / (n - 1), MOST_LEVERAGE)[:, None]
    # The row's share against that of the other observed cells, which are (counts - 1) / (n - 1) of the other rows.
    return (1 + leverage * ((n - 1) / (counts - 1) - 1)) ** 2
