"""The mean and covariance of a tall table with missing cells, by EM (Dempster, Laird and Rubin 1977).

There is no rank to choose, and each feature has its own noise. The table is standardised by its observed cells.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.pca.missing.columns import LEAST_NOISE
from eigenlens.pca.missing.gaps import GappedRows, rows_by_gaps
from eigenlens.pca.missing.sums import added, shared_out
from eigenlens.stats.spectrum import PRIOR_ROWS
from eigenlens.threads import in_parallel

MOST_PASSES = 200
REMEMBERED_STEPS = 8
SETTLED = 0.03  # a step of this many standard errors
SETTLED_NOISE = 0.05  # a relative change in what the other features leave of one's variance
NOISE_FLOOR = LEAST_NOISE**2


class Normal(NamedTuple):
    mean: Array
    covariance: Array


class Expected(NamedTuple):
    """Sums over the rows, about some mean, as the observed cells lead one to expect them."""

    n_rows: float  # or their weight
    total: Array
    scatter: Array


class CovarianceFit(NamedTuple):
    moments: Normal  # expected of the complete table, with the divisor n
    model: Normal  # the same, regularised, which fills the gaps
    passes: int
    last_change: float


class CovarianceRows:
    """Rows in memory, set out for many passes. Any `weights` have a mean of 1 over the whole table."""

    def __init__(self, values: Array, observed: Array, weights: Array | None = None) -> None:
        def weights_of(rows: Array) -> Array | None:
            return None if weights is None else weights[rows]

        self.blocks = [GappedRows(values[rows], observed[rows], weights_of(rows)) for rows in rows_by_gaps(observed)]
        complete = np.flatnonzero(observed.all(axis=1))
        self.complete = _sums_of(values[complete], weights_of(complete))
        self.table_bytes = values.nbytes

    def expected(self, mean: Array, precision: Array) -> Expected:
        def sums(blocks: list[GappedRows]) -> Expected:
            count, total, scatter = 0.0, np.zeros(len(mean)), np.zeros(precision.shape)
            for block in blocks:
                filled, uncertainty = block.expected(mean, precision)
                own = _sums_of(filled, block.weights)
                count += own.n_rows
                total += own.total
                scatter += own.scatter + uncertainty
            return Expected(count, total, scatter)

        count, total, scatter = self.complete
        shift = np.outer(total - count * mean / 2, mean)
        complete = Expected(count, total - count * mean, scatter - shift - shift.T)
        shares = shared_out(self.blocks, lane_bytes=6 * precision.nbytes, table_bytes=self.table_bytes)
        return added([complete, *in_parallel(sums, shares)])


def _sums_of(rows: Array, weights: Array | None) -> Expected:
    if weights is None:
        return Expected(len(rows), rows.sum(axis=0), rows.T @ rows)
    weighted = rows * np.sqrt(weights)[:, None]
    return Expected(float(weights.sum()), weights @ rows, weighted.T @ weighted)


def fit_covariance(
    expected: Callable[[Array, Array], Expected], start: Normal, share_seen: float, most_passes: int = MOST_PASSES
) -> CovarianceFit:
    """`expected` makes one pass over the rows, given a mean and a precision matrix.

    Plain EM crawls where the gaps hold most of a feature's variance, so its steps are extrapolated (Anderson 1965).
    That is done to the covariance's Cholesky factor, from which any step gives a covariance.
    """
    position, p = _position(start), len(start.mean)
    history: deque[tuple[Array, Array]] = deque(maxlen=REMEMBERED_STEPS)
    for passes in range(1, most_passes + 1):
        mean, root = position[0], position[1:]
        precision = precision_of(root @ root.T)
        n, total, scatter = expected(mean, precision)
        moments = Normal(mean + total / n, scatter / n - np.outer(total, total) / n**2)
        model = _regularised(moments, 1 / precision.diagonal(), n, share_seen)
        stepped = _position(model)
        step = stepped - position
        if history and np.linalg.norm(step) > 2 * np.linalg.norm(history[-1][1]):
            history.clear()  # the extrapolation went astray
        history.append((stepped.ravel(), step.ravel()))
        following = _extrapolated(history).reshape(p + 1, p)
        change = float(max(abs(step).max(), abs(following - position).max()))
        # Where a column is the sum of others, the noise keeps falling by steps too small to show otherwise.
        noise_change = abs(precision_of(model.covariance).diagonal() / precision.diagonal() - 1).max()
        if passes > 1 and change < SETTLED / np.sqrt(n) and noise_change < SETTLED_NOISE:
            break
        position = following
    return CovarianceFit(moments, model, passes, change)


def first_guess(values: Array, observed: Array) -> Normal:
    """The correlations of the mean-filled table, which are too weak but make a covariance matrix."""
    n, p = values.shape
    covariance = values.T @ values / n
    np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), 1))
    return _regularised(
        Normal(np.zeros(p), covariance), 1 / precision_of(covariance).diagonal(), n, float(observed.mean())
    )


def _regularised(moments: Normal, noise: Array, n: float, share_seen: float) -> Normal:
    """With some more rows that hold only the features' own `noise`: what the others leave of their variances.

    A feature that is observed in fewer rows than there are features would otherwise be fitted exactly.
    """
    p = len(noise)
    weight = PRIOR_ROWS * share_seen * p / n
    # The fit takes up some of the noise. Measured: giving back all of that, not half, can make the noise run away.
    noise = np.minimum(noise * (1 + p / (n + p) / 2), moments.covariance.diagonal())
    return Normal(moments.mean, (moments.covariance + np.diag(weight * noise)) / (1 + weight))


def precision_of(covariance: Array) -> Array:
    """By way of its root. The plain inverse of a nearly singular matrix is so far from symmetric that EM diverges."""
    inverse_root = np.linalg.inv(np.linalg.cholesky(floored(covariance)))
    return inverse_root.T @ inverse_root


def floored(covariance: Array, floor: float = NOISE_FLOOR) -> Array:
    """With a little noise in every feature, so that it has an inverse."""
    return covariance + np.diag(floor * np.maximum(covariance.diagonal(), 1))


def _position(model: Normal) -> Array:
    """The mean above the Cholesky factor."""
    return np.vstack([model.mean, np.linalg.cholesky(floored(model.covariance, NOISE_FLOOR / 100))])


def _extrapolated(history: deque[tuple[Array, Array]]) -> Array:
    """The mixture of the last results whose steps come nearest to cancelling."""
    results, steps = (np.array(part) for part in zip(*history, strict=True))
    if len(history) == 1:
        return results[0]
    differences = steps[-1] - steps[:-1]
    weights = np.linalg.lstsq(differences @ differences.T, differences @ steps[-1], rcond=1e-12)[0]
    return results[-1] - weights @ (results[-1] - results[:-1])
