"""Hotelling's T2 and the squared prediction error (SPE), with their limits."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import cached_rows, row_ranges
from eigenlens.model import Decomposition
from eigenlens.stats.held_out import EXTRA_COMPONENTS, held_out_spe, rows_to_hold_out
from eigenlens.stats.tables import sample_indices
from eigenlens.threads import in_parallel

CONFIDENCE = 0.99
# In robust standard deviations of the cube root of SPE, which is close to normal for a chi-square.
GROSS = 5.0
ROWS_FOR_MOMENTS = 20_000


@dataclass(frozen=True)
class Limits:
    """A row beyond either limit is flagged. A limit is inf where there is nothing to test."""

    n_components: int
    t2: float
    spe: float
    confidence: float = CONFIDENCE

    def flags(self, t2: Array, spe: Array) -> Array:
        return (t2 > self.t2) | (spe > self.spe)


class Distances(NamedTuple):
    t2: Array
    spe: Array


def distances(model: Decomposition, data: Any) -> Distances:
    """Each row's distance within the model's components, and away from them."""
    return distances_from_scores(model, *model.transform_with_norms(data))


def distances_from_scores(model: Decomposition, scores: Array, norms: Array) -> Distances:
    """The same from `transform_with_norms`. Scores past the model's last component are ignored."""
    kept = scores[:, : model.n_components]
    weights = np.divide(1, model.spreads.astype(np.float64) ** 2, out=np.zeros(kept.shape[1]), where=model.spreads > 0)
    t2, spe, both = np.empty(len(kept)), np.empty(len(kept)), np.stack([weights, model.spreads > 0])

    def fill(rows: slice) -> None:
        t2[rows], within = both @ np.square(kept[rows]).T
        beyond = norms[rows] - within
        spe[rows] = np.where(beyond < _rounding(model) * norms[rows], 0, beyond)

    in_parallel(fill, [*row_ranges(len(kept), 4 * cached_rows(kept.shape[1]))])
    return Distances(t2, spe)


def training_limits(model: Decomposition, spe: Array, confidence: float = CONFIDENCE) -> Limits:
    """Limits for the rows that the model was fitted to, given their SPE."""
    from scipy.special import betaincinv

    n, k = model.n_samples, int(np.count_nonzero(model.spreads))
    t2 = (n - 1) ** 2 / n * betaincinv(k / 2, (n - k - 1) / 2, confidence) if n > k + 1 else np.inf
    spe_limit = _box_limit(model, _moments(spe / model.total_variance), confidence) if n > k + 1 else np.inf
    return Limits(model.n_components, float(t2), spe_limit, confidence)


def new_row_limits(
    model: Decomposition,
    k: int,
    values: Any,
    projected: tuple[Array, Array] | None = None,
    confidence: float = CONFIDENCE,
) -> Limits:
    """Limits for rows that the model has not seen, with its first k components.

    `values` are the training rows or a sample of them, and `projected` their scores and norms if already known. The
    axes lean towards the training rows, whose residuals are thus too small, so SPE is calibrated on rows left out.
    """
    from scipy.special import ndtr, stdtrit

    kept = model.truncate(k)
    n, rank = model.n_samples, int(np.count_nonzero(kept.spreads))
    t2 = new_row_t2_limit(n, rank, confidence)
    if n < 3 or rank >= model.n_features:
        return Limits(k, t2, np.inf, confidence)
    projected = projected or model.truncate(k + EXTRA_COMPONENTS).transform_with_norms(values)
    moments = _held_out_moments(model, rank, values, *projected)
    # The moments are estimates, so the limit moves out as Student's t does from the normal.
    rows = min(n, values.shape[0])
    tail = max(ndtr(-stdtrit(rows - 1, confidence) * np.sqrt(1 + 1 / rows)), 1e-15)
    return Limits(k, t2, _box_limit(kept, moments, 1 - tail), confidence)


def new_row_t2_limit(n: int, k: int, confidence: float) -> float:
    """For a row that had no part in the mean and covariance of n others, in k dimensions."""
    from scipy.special import fdtri

    return float(k * (n * n - 1) / (n * (n - k)) * fdtri(k, n - k, confidence)) if n > k else np.inf


def _held_out_moments(model: Decomposition, k: int, values: Any, scores: Array, norms: Array) -> Array:
    def training(rows: Array) -> Array:
        return distances_from_scores(model.truncate(k), scores[rows], norms[rows]).spe / model.total_variance

    rows = rows_to_hold_out(len(norms), k)
    if len(rows) == len(norms):
        return _moments(held_out_spe(model, k, values, scores, norms))
    # A sample tells how much leaving a row out changes the moments; many more rows tell what they are.
    held_out, held_in = held_out_spe(model, k, values[rows], scores[rows], norms[rows]), training(rows)
    typical = _typical(held_out) & _typical(held_in)
    before, after = _moments(held_in[typical]), _moments(held_out[typical])
    return after * _moments(training(sample_indices(len(norms), ROWS_FOR_MOMENTS))) / before if before.all() else after


def _rounding(model: Decomposition) -> float:
    """The share of a row's squared length that subtracting its squared scores can leave behind."""
    return 1e-12 if model.axes.dtype == np.float64 else 2e-6


def _typical(spe: Array) -> Array:
    roots = np.cbrt(spe)
    middle = np.median(roots)
    spread = 1.4826 * np.median(np.abs(roots - middle))
    return roots <= (middle + GROSS * spread if spread > 0 else np.inf)


def _moments(spe: Array) -> Array:
    """Mean and variance without gross outliers, of which one would be enough to set the limit by itself."""
    sample = spe[sample_indices(len(spe), ROWS_FOR_MOMENTS)]
    typical = sample[_typical(sample)]
    return np.array([typical.mean(), typical.var(ddof=1) if len(typical) > 1 else 0.0])


def _box_limit(model: Decomposition, moments: Array, confidence: float) -> float:
    """The quantile of the g * chi2(h) that has these moments of SPE / total variance (Box 1954)."""
    from scipy.special import chdtri

    if np.count_nonzero(model.spreads) >= model.n_features:
        return np.inf
    mean, variance = moments
    # A sum of squared normals has at least one degree of freedom.
    h = max(2 * mean**2 / variance, 1.0) if variance > 0 else 1.0
    return float(max(mean / h * chdtri(h, 1 - confidence), 100 * _rounding(model)) * model.total_variance)
