"""ROBPCA (Hubert, Rousseeuw and Vanden Branden 2005): principal axes that a minority of rows cannot pull."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import chdtri, ndtri, stdtrit

from eigenlens.arrays import Array
from eigenlens.blocks.base import result_dtype
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.methods.robust.mcd import REGULAR, REJOIN, consistency, regular_rows, smallest, univariate_mcd
from eigenlens.model import Decomposition
from eigenlens.pca.fit import checked_count, checked_scale, fit
from eigenlens.solvers.conventions import orient
from eigenlens.solvers.scaling import Scaling, check_sample_count
from eigenlens.solvers.share import count_for_share
from eigenlens.stats.dense_table import dense_table
from eigenlens.stats.outliers.limits import new_row_limits, new_row_t2_limit
from eigenlens.stats.tables import sample_indices
from eigenlens.threads import in_parallel, matmul, single_threaded_blas

PURPOSE = "Robust PCA"
DIRECTIONS = 500
ROWS_FOR_DIRECTIONS = 5000
DEFAULT_SHARE, DEFAULT_MOST = 0.8, 10
FARTHEST = 1e100  # in typical spreads: a cell beyond it is as good as infinitely far, and its square would overflow
BLOCK_CELLS = 2**17
GROSS = 0.9995
MAD_EFFICIENCY = 0.368  # of the standard deviation's, for normal data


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

    def distances(self, data: Any) -> tuple[Array, Array]:
        """Each row's Mahalanobis distance within the components, and its Euclidean distance from them."""
        table = dense_table(data, PURPOSE, n_features=self.decomposition.n_features, gaps=False)
        return _distances(self.decomposition, table)

    def is_outlier(self, data: Any, *, new: bool = True) -> Array:
        """Whether each row is beyond either cutoff. Pass `new=False` for the rows of the fit."""
        within, away = self.distances(data)
        if new:
            return (within > self.new_score_cutoff) | (away > self.new_orthogonal_cutoff)
        return (within > self.score_cutoff) | (away > self.orthogonal_cutoff)


def fit_robust(
    data: Any, n_components: int | float | None, *, scale: Any = False, alpha: float = 0.75, confidence: float = 0.975
) -> RobustModel:
    """Fit to the most regular share `alpha` of the rows, then to all the rows that agree with them."""
    table = dense_table(data, PURPOSE, gaps=False)
    n, p = table.shape
    check_sample_count(n)
    wanted = DEFAULT_SHARE if n_components is None else checked_count(n_components, n, p)
    most = wanted if isinstance(wanted, int) else max(1, min(DEFAULT_MOST if n_components is None else p, p, n // 2))
    _check_options(n, most, alpha, confidence)
    scaling, on_scaling = _robust_scaling(table, checked_scale(scale))
    with np.errstate(over="ignore"):
        values = scaling.working.apply(table)
    np.clip(values, -FARTHEST, FARTHEST, out=values)
    # Sorted by distance from the medians, the rows give the same fit in whatever order they came.
    values = values[np.argsort(np.einsum("ij,ij->i", values, values), kind="stable")]
    half = (n + (most if isinstance(wanted, int) else min(most, DEFAULT_MOST)) + 1) // 2
    h = min(n, int(2 * half - n + 2 * (n - half) * alpha))
    rounding = _rounding(scaling, table.dtype)

    with single_threaded_blas:
        core = smallest(_outlyingness(values, h / n), h)
        if not np.ptp(values[core], axis=0).any():
            raise InputError(
                f"At least {h:,} of the {n:,} rows are identical, so the regular rows have no variance. "
                "Drop the repeated rows, raise alpha, or use ordinary PCA."
            )
        subspace = fit(values[core], wanted if isinstance(wanted, float) and n_components else most, tol=1e-8)
        if n_components is None:
            subspace = subspace.truncate(count_for_share(subspace.variance_ratio, wanted))
        subspace, near = _refitted(values, subspace, core, h / n, rounding)
        robust = _within_subspace(values, subspace, near, core, h)
        within, away = _distances(robust, values)
        rank = int(np.count_nonzero(robust.spreads))
        score_cutoff = math.sqrt(chdtri(rank, 1 - confidence))
        cutoff = max(_orthogonal_cutoff(away, confidence), rounding)
        # Without the regular rows' own tail, which `near` cuts off, the limit for new rows would be too tight.
        tail = near | ((away <= _orthogonal_cutoff(away, GROSS)) & (within <= score_cutoff))
        held_out = new_row_limits(subspace, subspace.n_components, values[tail], confidence=confidence).spe
    new_cutoff = max(cutoff, math.sqrt(held_out)) if math.isfinite(held_out) else cutoff
    m = int(np.count_nonzero(near))
    new_score_cutoff = math.sqrt(new_row_t2_limit(m, rank, confidence))
    flagged = int(np.count_nonzero((within > score_cutoff) | (away > cutoff)))
    params = {"h": h, "n": n, "count": flagged, "confidence": confidence}
    findings = [Finding("robust_fitted", params, "result"), *on_scaling]
    if not isinstance(wanted, int):
        findings.append(Finding("robust_k", {"k": robust.n_components, "share": float(robust.variance_ratio.sum())}))
    return RobustModel(
        _in_original_units(robust, scaling, result_dtype(table.dtype)),
        score_cutoff, cutoff * scaling.size, new_score_cutoff, new_cutoff * scaling.size, confidence, tuple(findings),
    )  # fmt: skip


def _check_options(n: int, k: int, alpha: float, confidence: float) -> None:
    if not (isinstance(alpha, Real) and 0.5 <= alpha <= 1):
        raise InputError(f"alpha={alpha!r} must be from 0.5 to 1: it is the share of rows assumed to be regular.")
    if not (isinstance(confidence, Real) and 0.5 <= confidence < 1):
        raise InputError(f"confidence={confidence!r} must be at least 0.5 and below 1, such as 0.975.")
    if not 1 <= k < n:
        raise InputError(f"n_components={k} must be from 1 to {n - 1} for robust PCA of {n:,} rows.")


def _robust_scaling(table: Array, scale: str | None) -> tuple[Scaling, list[Finding]]:
    """By median and MAD. Where over half of a column is one value, its mean absolute deviation stands in."""
    n, p = table.shape

    def statistics(start: int) -> Array:
        columns = np.array(table[:, start : start + width].T, np.float64, order="C")
        median = np.median(columns, axis=1, overwrite_input=True)
        deviations = np.abs(columns - median[:, None])
        mad = np.median(deviations, axis=1, overwrite_input=True) / ndtri(0.75)
        return np.stack([median, mad, (deviations / n).sum(axis=1) * math.sqrt(math.pi / 2)])

    width = max(8, BLOCK_CELLS // n)
    columns = np.hstack(in_parallel(statistics, range(0, p, width)))
    medians, by_median, by_mean = columns[0], columns[1], columns[2]
    spreads = np.where(by_median > 0, by_median, by_mean)
    scaling = Scaling.of(medians, np.zeros(p), spreads, n, scale)
    if scale is None:
        return scaling, []
    findings = [Finding("robust_scaled_pareto" if scale == "pareto" else "robust_scaled")]
    if count := int(np.count_nonzero((by_median == 0) & (by_mean > 0))):
        findings.append(Finding("robust_scaled_by_mean", {"count": count}))
    return scaling, findings


def _rounding(scaling: Scaling, stored: np.dtype) -> float:
    """The orthogonal distance that rounding, of the input or of the axes, can give a row that has none."""
    spreads = scaling.column_spreads * scaling.working.factor
    levels = np.where(spreads > 0, np.abs(scaling.standardiser.origin) * scaling.working.factor, 0)
    eps = float(np.finfo(result_dtype(stored)).eps)
    return float(max(1e-10, 30 * eps) * np.linalg.norm(spreads) + 2 * eps * np.linalg.norm(levels))


def _outlyingness(values: Array, share: float) -> Array:
    """Each row's largest robust z-score along directions through two rows (Stahel and Donoho)."""
    n, p = values.shape
    if n * (n - 1) // 2 <= 2 * DIRECTIONS:
        first, second = np.triu_indices(n, 1)
    else:
        first, second = np.random.default_rng(0).integers(n, size=(2, DIRECTIONS))
    if p > n:  # every projection is a difference of two inner products, which are fewer than the cells
        ends, pairs = np.unique([first, second], return_inverse=True)
        products = matmul(values, values[ends].T)
        basis, mixing = products, np.zeros((len(ends), len(first)))
        mixing[pairs[0], range(len(first))] += 1
        mixing[pairs[1], range(len(first))] -= 1
    else:
        basis, mixing = values, (values[first] - values[second]).T
    mixing = mixing / np.maximum(np.linalg.norm(values, axis=1)[[first, second]].sum(axis=0), 1e-100)
    projections = matmul(mixing.T, basis[sample_indices(n, ROWS_FOR_DIRECTIONS)].T)
    parts = in_parallel(
        lambda part: univariate_mcd(part, share), np.array_split(projections, 1 + projections.size // BLOCK_CELLS)
    )
    location, spread = np.hstack(parts)
    # Where most rows project to one point there is no scale to measure by.
    usable = spread > 1e-12 * np.median(np.linalg.norm(values, axis=1))
    if not usable.any():
        return np.linalg.norm(values, axis=1)
    mixing, location = mixing[:, usable] / spread[usable], location[usable] / spread[usable]
    blocks = np.array_split(basis, 1 + n * len(location) // BLOCK_CELLS)
    return np.concatenate(in_parallel(lambda block: np.abs(block @ mixing - location).max(axis=1), blocks))


def _refitted(
    values: Array, subspace: Decomposition, fitted: Array, share: float, rounding: float
) -> tuple[Decomposition, Array]:
    """The PCA of all the rows that lie near the subspace, and which those are.

    A fit leans towards its own rows. In wide data that alone would make every other row seem far, so distances are
    first studentised by leverage, as in regression.
    """
    p, k = values.shape[1], subspace.n_components
    within, away = _distances(subspace, values)
    m = np.count_nonzero(fitted)
    leverage = np.minimum(1 / m + within**2 / (m - 1), 0.9)
    # An outlier's own leverage must not excuse it.
    away = away / np.sqrt(np.where(fitted, 1 - leverage, 1 + np.minimum(leverage, leverage[fitted].max())))
    # A tighter cutoff than the one for flagging: an outlier let in here would pull the axes.
    location, spread = univariate_mcd(away[None] ** (2 / 3), share)
    near = away <= max((location[0] + spread[0] * _quantile(len(away), REJOIN)) ** 1.5, rounding)
    if np.count_nonzero(near) <= k + 1 or not np.ptp(values[near], axis=0).any():
        return subspace, fitted
    if k == p:  # every row is near, so a refit would only let the outliers in
        return subspace, near
    return fit(values[near], k, tol=1e-8), near


def _within_subspace(values: Array, subspace: Decomposition, near: Array, core: Array, h: int) -> Decomposition:
    """Centre, axes and spreads by the minimum covariance determinant of the scores.

    Rows far from the subspace stay out: a tight cluster of them could land in its middle and shrink the estimate.
    """
    rank = int(np.count_nonzero(subspace.spreads))
    scores = subspace.truncate(rank).transform(values[near])
    start = core[near] if np.count_nonzero(core[near]) > rank else near[near]
    regular = scores[regular_rows(scores / subspace.spreads[:rank], min(h, len(scores)), start)]
    if not np.ptp(regular, axis=0).any():
        regular = scores
    inner = fit(regular, rank, tol=1e-8)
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


def _distances(model: Decomposition, table: Array) -> tuple[Array, Array]:
    rank, unit = int(np.count_nonzero(model.spreads)), model.total_spread
    axes = model.axes[:rank].astype(np.float64)

    def of_block(block: Array) -> Array:
        with np.errstate(over="ignore"):
            rows = (model.standardiser.apply(block) / unit).clip(-FARTHEST, FARTHEST)
        scores = rows @ axes.T
        rows -= scores @ axes  # not by subtracting squared lengths, which loses half the digits
        away = np.sqrt(np.einsum("ij,ij->i", rows, rows)) * (rank < model.n_features)
        with np.errstate(over="ignore"):
            return np.stack([np.linalg.norm(scores * (unit / model.spreads[:rank]), axis=1), away * unit])

    within, away = np.hstack(
        in_parallel(of_block, np.array_split(table, min(len(table), 1 + table.size // BLOCK_CELLS)))
    )
    return within, away


def _orthogonal_cutoff(away: Array, confidence: float) -> float:
    """Distances to the power 2/3 are close to normal (Wilson and Hilferty). By median and MAD, as in rrcov."""
    powers = away ** (2 / 3)
    median = np.median(powers)
    return float(median + np.median(np.abs(powers - median)) / ndtri(0.75) * _quantile(len(away), confidence)) ** 1.5


def _quantile(n: int, confidence: float) -> float:
    """The normal quantile, widened as Student's t is, since the median and MAD of n values are only estimates."""
    return float(stdtrit(MAD_EFFICIENCY * (n - 1), confidence) * math.sqrt(1 + math.pi / (2 * n)) * n / (n - 1))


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
