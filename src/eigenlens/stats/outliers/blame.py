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


class BlamedCell(NamedTuple):
    column: int
    expected: float  # in the units of the data
    given_others: bool  # predicted from the rest of the row, or else the column's mean


class _Covariance(NamedTuple):
    """Of some columns, in units of the total variance: components over white noise, as in probabilistic PCA."""

    axes: Array
    shares: Array
    noise: float  # 0 where the components are all that there is
    variances: Array  # of each column; 0 if constant
    # The inverse covariance is I / noise + directions' diag(weights) directions.
    directions: Array
    weights: Array
    diagonal: Array  # of the second term

    @classmethod
    def of(cls, model: Decomposition, k: int, variances: Array) -> "_Covariance":
        rank = model.rank
        whole = rank == np.count_nonzero(variances) and model.n_samples > ROWS_PER_COLUMN * rank
        used = rank if whole else min(k, rank)
        axes, shares = model.axes[:used].astype(np.float64), model.variance_ratio[:used].astype(np.float64)
        noise = 0.0 if whole else max((1 - shares.sum()) / max(model.n_features - used, 1), 1e-6 * shares[-1])
        return cls._over_noise(axes, shares, float(noise), variances)

    def of_columns(self, columns: Array) -> "_Covariance":
        if len(columns) == len(self.variances):
            return self
        if self.noise:
            loadings = np.sqrt(np.maximum(self.shares - self.noise, 0))[:, None] * self.axes[:, columns]
            _, sizes, axes = np.linalg.svd(loadings, full_matrices=False)
            return self._over_noise(axes, sizes**2 + self.noise, self.noise, self.variances[columns])
        # Whatever the absent cells could account for is no evidence against the others.
        whitening = self.directions * np.sqrt(self.weights)[:, None]
        absent = np.setdiff1d(np.flatnonzero(self.variances), columns, assume_unique=True)
        excused, whitening = np.linalg.qr(whitening[:, absent])[0], whitening[:, columns]
        whitening -= excused @ (excused.T @ whitening)
        weights = np.ones(len(whitening))
        axes, variances = self.axes[:, columns], self.variances[columns]
        return _Covariance(axes, self.shares, 0.0, variances, whitening, weights, weights @ whitening**2)

    @classmethod
    def _over_noise(cls, axes: Array, shares: Array, noise: float, variances: Array) -> "_Covariance":
        weights = 1 / shares - (1 / noise if noise else 0)
        return cls(axes, shares, noise, variances, axes, weights, weights @ axes**2)


def cells_to_blame(
    model: Decomposition, k: int, rows: Array, off_plane: Array, *, seen: bool, estimated: Array | None = None
) -> list[list[BlamedCell]]:
    """For each dense row, the few cells most to blame, worst first.

    A wrong cell is one that the rest of its row contradicts. A row that fits the pattern (not `off_plane`) but lies
    far along it has none, and is explained by the cells that carry it there. `seen` rows took part in the fit.
    A cell marked as `estimated` is not read, so it can neither take the blame nor vouch for another.
    """
    standardiser = per_total_spread(model.standardiser, model.total_spread)
    covariance = _Covariance.of(model, k, (model.column_spreads * standardiser.factor) ** 2)
    mean, every_column = model.mean, np.arange(model.n_features)
    blamed = []
    for i, row in enumerate(standardiser.apply(rows)):
        observed = every_column if estimated is None else np.flatnonzero(~estimated[i])
        places, expected, given_others = _blame(
            row[observed], covariance.of_columns(observed), k, model.n_samples, is_off=off_plane[i], seen=seen
        )
        columns = observed[places]
        values = expected / standardiser.factor[columns] + mean[columns]
        blamed.append(
            [BlamedCell(int(j), float(value), given_others) for j, value in zip(columns, values, strict=True)]
        )
    return blamed


def _blame(
    row: Array, covariance: _Covariance, k: int, n: int, *, is_off: bool, seen: bool
) -> tuple[Array, Array, bool]:
    """The places of the cells to blame, their expected values, and whether those follow from the other cells."""
    axes, shares, noise, variances, directions, weights, diagonal = covariance
    flat, constant = 1 / noise if noise else 0.0, variances == 0
    own = flat + diagonal
    own[constant | (own <= 0)] = own.max() or 1
    pull = np.where(constant, row * own, flat * row + (directions @ row * weights) @ directions)

    suspects = strongest(pull**2 / own, CANDIDATES)
    precision = (directions[:, suspects].T * weights) @ directions[:, suspects]
    np.fill_diagonal(precision, own[suspects])
    distance, pull = row @ pull, pull[suspects]
    if seen and not noise:
        # Take the row out of the mean and covariance (Sherman and Morrison), so it cannot vouch for itself.
        free = max(1 - n * distance / (n - 1) ** 2, 1e-9)
        precision += np.outer(pull, pull) * n / (n - 1) ** 2 / free
        pull, distance = pull * n / (n - 1) / free, distance * (n / (n - 1)) ** 2 / free
    chosen, gains = _contradicted(precision, pull)
    if not (chosen and (is_off or gains.sum() > max(distance / 2, SURPRISE))):
        carried = row * ((axes[:k] @ row / shares[:k]) @ axes[:k])
        places = strongest(carried, MOST_CELLS)
        places = places[carried[places] >= carried.max() / 3]
        return places, -row[places] / (n - 1) if seen else np.zeros(len(places)), False

    places, worst = suspects[chosen], int(suspects[chosen[0]])
    expected = row[places] - np.linalg.solve(precision[np.ix_(chosen, chosen)], pull[chosen])
    # A cell that holds much of its column's variance has taught the model its own mistake.
    if seen and noise and row[worst] ** 2 > SELF_TAUGHT * (n - 1) * variances[worst] > 0:
        expected[0] = _predicted_without(row, worst, axes, shares, variances[worst], n)
    return places, expected, True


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
    floor = precision.diagonal() * 1e-9
    for _ in range(min(MOST_CELLS, max(len(pull) - 1, 1), len(pull))):
        own = precision.diagonal()
        surprise = np.divide(pull * pull, own, out=np.zeros(len(own)), where=own > floor)
        worst = int(surprise.argmax())
        if chosen and surprise[worst] < max(SURPRISE, gains[0] / 100):
            break
        chosen.append(worst)
        gains.append(float(surprise[worst]))
        slopes = precision[worst] / precision[worst, worst]
        pull, precision = pull - slopes * pull[worst], precision - slopes[:, None] * precision[worst]
    return chosen, np.array(gains)
