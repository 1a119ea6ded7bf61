"""Hotelling's T2 and the squared prediction error (SPE), with their limits."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.model import Decomposition
from eigenlens.stats.held_out import held_out_spe, rows_to_hold_out
from eigenlens.stats.tables import sample_indices

CONFIDENCE = 0.99
# In robust standard deviations of the cube root of SPE, which is close to normal for a chi-square.
GROSS = 5.0
ROWS_FOR_MOMENTS = 50_000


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
    t2, explained = np.stack([weights, model.spreads > 0]) @ (kept * kept).T
    spe = norms - explained
    spe[spe < _rounding(model) * norms] = 0
    return Distances(t2, spe)


def training_limits(model: Decomposition, spe: Array, confidence: float = CONFIDENCE) -> Limits:
    """Limits for the rows that the model was fitted to, given their SPE."""
    from scipy.special import betaincinv

    n, k = model.n_samples, int(np.count_nonzero(model.spreads))
    t2 = (n - 1) ** 2 / n * betaincinv(k / 2, (n - k - 1) / 2, confidence) if n > k + 1 else np.inf
    spe_limit = _box_limit(model, _moments(spe / model.total_variance), confidence) if n > k + 1 else np.inf
    return Limits(model.n_components, float(t2), spe_limit, confidence)


def new_row_limits(
    model: Decomposition, k: int, values: Any, spe: Array | None = None, confidence: float = CONFIDENCE
) -> Limits:
    """Limits for rows that the model has not seen, with its first k components.

    `values` are the training rows or a sample of them, and `spe` is theirs if already known. The axes lean towards
    the training rows, whose residuals are thus too small, so SPE is calibrated on rows left out one at a time.
    """
    from scipy.special import fdtri

    kept = model.truncate(k)
    n, rank = model.n_samples, int(np.count_nonzero(kept.spreads))
    t2 = rank * (n * n - 1) / (n * (n - rank)) * fdtri(rank, n - rank, confidence)
    if n < 3 or rank >= model.n_features:
        return Limits(k, float(t2), np.inf, confidence)
    rows = rows_to_hold_out(values.shape[0], k)
    sample = values if len(rows) == values.shape[0] else values[rows]
    held_out = held_out_spe(model, rank, sample)
    if len(rows) == values.shape[0]:
        return Limits(k, float(t2), _box_limit(kept, _moments(held_out), confidence), confidence)
    # The sample tells how much leaving a row out changes the moments; all the rows tell what they are.
    training = (distances(kept, values).spe if spe is None else spe) / model.total_variance
    typical = _typical(held_out) & _typical(training[rows])
    before, after = _moments(training[rows][typical]), _moments(held_out[typical])
    moments = after * _moments(training) / before if before.all() else after
    return Limits(k, float(t2), _box_limit(kept, moments, confidence), confidence)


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
