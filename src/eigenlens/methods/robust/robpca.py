"""ROBPCA (Hubert, Rousseeuw and Vanden Branden 2005): principal axes that a minority of rows cannot pull."""

import math
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
from scipy.special import chdtri

from eigenlens.arrays import Array
from eigenlens.blocks.base import result_dtype
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.methods.robust.distances import FARTHEST, distances_from, orthogonal_cutoff, widened_quantile
from eigenlens.methods.robust.mcd import REGULAR, REJOIN, consistency, regular_rows, smallest, univariate_mcd
from eigenlens.methods.robust.outlyingness import outlyingness
from eigenlens.methods.robust.scaling import robust_scaling, rounding_distance
from eigenlens.model import Decomposition
from eigenlens.pca.fit import checked_count, checked_scale, fit
from eigenlens.solvers.conventions import orient
from eigenlens.solvers.scaling import Scaling, check_sample_count
from eigenlens.solvers.share import count_for_share
from eigenlens.stats.dense_table import dense_table
from eigenlens.stats.outliers.limits import new_row_limits, new_row_t2_limit
from eigenlens.threads import single_threaded_blas

PURPOSE = "Robust PCA"
DEFAULT_SHARE, DEFAULT_MOST = 0.8, 10  # of the variance, and of components to reach it with
GROSS = 0.9995  # the quantile beyond which a row is no part of the regular rows' tail
TOLERANCE = 1e-8
MOST_LEVERAGE = 0.9


@dataclass(frozen=True, eq=False)
class RobustModel:
    """The cutoffs come in two kinds, since the axes lean towards the rows that they were fitted to."""

    decomposition: Decomposition
    score_cutoff: float
    orthogonal_cutoff: float
    new_score_cutoff: float
    new_orthogonal_cutoff: float
    confidence: float
    findings: tuple[Finding, ...] = ()

    def distances(self, data: object) -> tuple[Array, Array]:
        """Each row's Mahalanobis distance within the components, and its Euclidean distance from them."""
        table = dense_table(data, PURPOSE, n_features=self.decomposition.n_features, gaps=False)
        return distances_from(self.decomposition, table)

    def is_outlier(self, data: object, *, new: bool = True) -> Array:
        """Whether each row is beyond either cutoff. Pass `new=False` for the rows of the fit."""
        within, away = self.distances(data)
        if new:
            return (within > self.new_score_cutoff) | (away > self.new_orthogonal_cutoff)
        return (within > self.score_cutoff) | (away > self.orthogonal_cutoff)


def fit_robust(
    data: object,
    n_components: int | float | None,
    *,
    scale: bool | str | None = False,
    alpha: float = 0.75,
    confidence: float = 0.975,
) -> RobustModel:
    """Fit to the most regular share `alpha` of the rows, then to all the rows that agree with them."""
    table = dense_table(data, PURPOSE, gaps=False)
    n, p = table.shape
    check_sample_count(n)
    wanted = DEFAULT_SHARE if n_components is None else checked_count(n_components, n, p)
    most = wanted if isinstance(wanted, int) else max(1, min(DEFAULT_MOST if n_components is None else p, p, n // 2))
    _check_options(n, most, alpha, confidence)
    scaling, on_scaling = robust_scaling(table, checked_scale(scale))
    values, rounding = _scaled_and_sorted(table, scaling), rounding_distance(scaling, table.dtype)
    half = (n + (most if isinstance(wanted, int) else min(most, DEFAULT_MOST)) + 1) // 2
    h = min(n, int(2 * half - n + 2 * (n - half) * alpha))

    with single_threaded_blas:
        core = _least_outlying(values, h)
        subspace = fit(values[core], most if n_components is None else wanted, tol=TOLERANCE)
        if n_components is None:
            subspace = subspace.truncate(count_for_share(subspace.variance_ratio, wanted))
        subspace, near = _refitted(values, subspace, core, h / n, rounding)
        robust = _within_subspace(values, subspace, near, core, h)
        within, away = distances_from(robust, values)
        score_cutoff = math.sqrt(chdtri(robust.rank, 1 - confidence))
        cutoff = max(orthogonal_cutoff(away, confidence), rounding)
        # Without the regular rows' own tail, which `near` cuts off, the limit for new rows would be too tight.
        tail = near | ((away <= orthogonal_cutoff(away, GROSS)) & (within <= score_cutoff))
        held_out = new_row_limits(subspace, subspace.n_components, values[tail], confidence=confidence).spe

    flagged = int(np.count_nonzero((within > score_cutoff) | (away > cutoff)))
    findings = [Finding("robust_fitted", {"h": h, "n": n, "count": flagged, "confidence": confidence}, "result")]
    findings += on_scaling
    if not isinstance(wanted, int):
        findings.append(Finding("robust_k", {"k": robust.n_components, "share": float(robust.variance_ratio.sum())}))
    new_cutoff = max(cutoff, math.sqrt(held_out)) if math.isfinite(held_out) else cutoff
    return RobustModel(
        decomposition=_in_original_units(robust, scaling, result_dtype(table.dtype)),
        score_cutoff=score_cutoff,
        orthogonal_cutoff=cutoff * scaling.size,
        new_score_cutoff=math.sqrt(new_row_t2_limit(int(np.count_nonzero(near)), robust.rank, confidence)),
        new_orthogonal_cutoff=new_cutoff * scaling.size,
        confidence=confidence,
        findings=tuple(findings),
    )


def _scaled_and_sorted(table: Array, scaling: Scaling) -> Array:
    """Sorted by distance from the medians, the rows give the same fit in whatever order they came."""
    with np.errstate(over="ignore"):
        values = scaling.working.apply(table)
    np.clip(values, -FARTHEST, FARTHEST, out=values)
    return values[np.argsort(np.einsum("ij,ij->i", values, values), kind="stable")]


def _least_outlying(values: Array, h: int) -> Array:
    """Those h rows, as a mask."""
    core = smallest(outlyingness(values, h / len(values)), h)
    if not np.ptp(values[core], axis=0).any():
        raise InputError(
            f"At least {h:,} of the {len(values):,} rows are identical, so the regular rows have no variance. "
            "Drop the repeated rows, raise alpha, or use ordinary PCA."
        )
    return core


def _check_options(n: int, k: int, alpha: float, confidence: float) -> None:
    if not (isinstance(alpha, Real) and 0.5 <= alpha <= 1):
        raise InputError(f"alpha={alpha!r} must be from 0.5 to 1: it is the share of rows assumed to be regular.")
    if not (isinstance(confidence, Real) and 0.5 <= confidence < 1):
        raise InputError(f"confidence={confidence!r} must be at least 0.5 and below 1, such as 0.975.")
    if not 1 <= k < n:
        raise InputError(f"n_components={k} must be from 1 to {n - 1} for robust PCA of {n:,} rows.")


def _refitted(
    values: Array, subspace: Decomposition, fitted: Array, share: float, rounding: float
) -> tuple[Decomposition, Array]:
    """The PCA of all the rows that lie near the subspace, and which those are.

    A fit leans towards its own rows. In wide data that alone would make every other row seem far, so distances are
    first studentised by leverage, as in regression.
    """
    p, k = values.shape[1], subspace.n_components
    within, away = distances_from(subspace, values)
    m = np.count_nonzero(fitted)
    leverage = np.minimum(1 / m + within**2 / (m - 1), MOST_LEVERAGE)
    # An outlier's own leverage must not excuse it.
    away = away / np.sqrt(np.where(fitted, 1 - leverage, 1 + np.minimum(leverage, leverage[fitted].max())))
    # A tighter cutoff than the one for flagging: an outlier let in here would pull the axes.
    location, spread = univariate_mcd(away[None] ** (2 / 3), share)
    near = away <= max((location[0] + spread[0] * widened_quantile(len(away), REJOIN)) ** 1.5, rounding)
    if np.count_nonzero(near) <= k + 1 or not np.ptp(values[near], axis=0).any():
        return subspace, fitted
    if k == p:  # every row is near, so a refit would only let the outliers in
        return subspace, near
    return fit(values[near], k, tol=TOLERANCE), near


def _within_subspace(values: Array, subspace: Decomposition, near: Array, core: Array, h: int) -> Decomposition:
    """Centre, axes and spreads by the minimum covariance determinant of the scores.

    Rows far from the subspace stay out: a tight cluster of them could land in its middle and shrink the estimate.
    """
    rank = subspace.rank
    scores = subspace.truncate(rank).transform(values[near])
    start = core[near] if np.count_nonzero(core[near]) > rank else np.ones(len(scores), bool)
    regular = scores[regular_rows(scores / subspace.spreads[:rank], min(h, len(scores)), start)]
    if not np.ptp(regular, axis=0).any():
        regular = scores
    inner = fit(regular, rank, tol=TOLERANCE)
    axes, spreads = subspace.axes.copy(), np.zeros(subspace.n_components)
    axes[:rank], spreads[:rank] = inner.axes @ axes[:rank], inner.spreads * math.sqrt(consistency(REGULAR, rank))
    orient(axes)
    rest = math.sqrt(subspace.residual_variance)
    return replace(
        subspace,
        axes=axes,
        spreads=spreads,
        total_spread=math.hypot(*spreads, rest),
        rest_spread=rest,
        standardiser=Standardiser.about(subspace.reconstruct(inner.mean[None])[0]),
        n_samples=len(values),
    )


def _in_original_units(model: Decomposition, scaling: Scaling, dtype: np.dtype) -> Decomposition:
    assert model.rest_spread is not None
    return replace(
        model,
        axes=model.axes.astype(dtype),
        spreads=model.spreads * scaling.size,
        total_spread=model.total_spread * scaling.size,
        rest_spread=model.rest_spread * scaling.size,
        standardiser=scaling.standardiser._replace(offset=model.mean / scaling.working.factor),
        column_spreads=model.column_spreads / scaling.working.factor,
    )
