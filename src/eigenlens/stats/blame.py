"""Which cells make a row unusual, and what the model expected there."""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.model import Decomposition
from eigenlens.stats.meaning import strongest
from eigenlens.stats.tables import per_total_spread

MOST_CELLS = 3
CANDIDATES = 24
SURPRISE = 9.0  # three standard deviations, squared
ROWS_PER_COLUMN = 3
SELF_TAUGHT = 0.25


class Cell(NamedTuple):
    column: int
    expected: float  # in the units of the data
    given_others: bool  # predicted from the rest of the row, or else the column's mean
    errors: float  # standard errors from the prediction; 0 where the covariance is too poorly known to say


def cells_to_blame(model: Decomposition, k: int, rows: Array, off_plane: Array, *, seen: bool) -> list[list[Cell]]:
    """For each dense row, the few cells most to blame, worst first.

    A wrong cell is one that the rest of its row contradicts. A row that fits the pattern (not `off_plane`) but lies
    far along it has none, and is explained by the cells that carry it there. `seen` rows took part in the fit.
    """
    n, rank = model.n_samples, int(np.count_nonzero(model.spreads))
    standardiser = per_total_spread(model.standardiser, model.total_spread)
    whole = rank == np.count_nonzero(model.column_spreads) and n > ROWS_PER_COLUMN * rank
    used = rank if whole else min(k, rank)
    axes, shares = model.axes[:used].astype(np.float64), model.variance_ratio[:used].astype(np.float64)
    # The inverse covariance is `flat` * I + axes' diag(weights) axes, as in probabilistic PCA.
    flat = 0.0 if whole else 1 / max((1 - shares.sum()) / max(model.n_features - used, 1), 1e-6 * shares[-1])
    weights = 1 / shares - flat
    own = flat + weights @ axes**2
    own[model.column_spreads == 0] = own.max()

    z = standardiser.apply(rows)
    scores = z @ axes.T
    pulls = flat * z + (scores * weights) @ axes
    variances = (model.column_spreads * standardiser.factor) ** 2
    constant = model.column_spreads == 0
    pulls[:, constant] = z[:, constant] * own[constant]

    blamed = []
    for row, score, pull, is_off in zip(z, scores, pulls, off_plane, strict=True):
        suspects = strongest(pull**2 / own, CANDIDATES)
        precision = (axes[:, suspects].T * weights) @ axes[:, suspects]
        np.fill_diagonal(precision, own[suspects])
        distance, pull = row @ pull, pull[suspects]
        if seen and whole:
            # Take the row out of the mean and covariance (Sherman and Morrison), so it cannot vouch for itself.
            free = max(1 - n * distance / (n - 1) ** 2, 1e-9)
            precision += np.outer(pull, pull) * n / (n - 1) ** 2 / free
            pull, distance = pull * n / (n - 1) / free, distance * (n / (n - 1)) ** 2 / free
        chosen, gains = _contradicted(precision, pull)
        if chosen and (is_off or gains.sum() > max(distance / 2, SURPRISE)):
            columns, given_others, errors = suspects[chosen], True, np.sqrt(gains) * whole
            expected = row[columns] - np.linalg.solve(precision[np.ix_(chosen, chosen)], pull[chosen])
        else:
            carried = row * ((score / shares)[:k] @ axes[:k])
            columns, given_others = strongest(carried, MOST_CELLS), False
            columns = columns[carried[columns] >= carried.max() / 3]
            expected, errors = -row[columns] / (n - 1) * seen, np.zeros(len(columns))
        # A cell that holds much of its column's variance has taught the model its own mistake.
        worst = int(columns[0]) if seen and given_others and not whole else None
        if worst is not None and row[worst] ** 2 > SELF_TAUGHT * (n - 1) * variances[worst] > 0:
            expected[0] = _predicted_without(row, worst, axes, shares, variances[worst], n)
        values = expected / standardiser.factor[columns] + model.mean[columns]
        blamed.append(
            [Cell(int(j), float(v), given_others, float(e)) for j, v, e in zip(columns, values, errors, strict=True)]
        )
    return blamed


def _predicted_without(row: Array, column: int, axes: Array, shares: Array, variance: float, n: int) -> float:
    """A cell regressed on the scores of the rest of its row, with that row taken out of the mean and covariances."""
    shared = axes[:, column] ** 2 < 0.5  # What is left of the column's own component is mostly this row.
    axes, shares = axes[shared], shares[shared]
    loading, weight = axes[:, column], n / (n - 1) ** 2
    rest, tied = axes @ row - loading * row[column], shares * loading
    cross = tied - variance * loading
    inner = np.diag(shares) - np.outer(tied, loading) - np.outer(loading, cross) - weight * np.outer(rest, rest)
    slopes = np.linalg.lstsq(inner, cross - weight * row[column] * rest)[0]
    return float(slopes @ rest * n - row[column]) / (n - 1)


def _contradicted(precision: Array, pull: Array) -> tuple[list[int], Array]:
    """Set cells aside one at a time, so that a bad cell does not put the blame on those correlated with it."""
    chosen: list[int] = []
    gains: list[float] = []
    floor = np.diag(precision) * 1e-9
    for _ in range(min(MOST_CELLS, max(len(pull) - 1, 1), len(pull))):
        surprise = np.where(np.diag(precision) > floor, pull**2 / np.maximum(np.diag(precision), floor), 0)
        worst = int(surprise.argmax())
        if chosen and surprise[worst] < max(SURPRISE, gains[0] / 100):
            break
        chosen.append(worst)
        gains.append(float(surprise[worst]))
        slopes = precision[worst] / precision[worst, worst]
        pull, precision = pull - slopes * pull[worst], precision - np.outer(slopes, precision[worst])
    return chosen, np.array(gains)
