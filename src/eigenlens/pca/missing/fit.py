"""Probabilistic PCA of a given rank, with one noise variance for all features, fitted to the observed cells."""

import math
from dataclasses import replace
from functools import partial
from numbers import Integral

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import result_dtype
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.model import Decomposition
from eigenlens.pca.fit import checked_scale, fit
from eigenlens.pca.missing.columns import ObservedColumns, without_empty_rows
from eigenlens.pca.missing.components import fit_with_gaps
from eigenlens.pca.missing.em import Estimate, maximise_likelihood
from eigenlens.pca.missing.model import PURPOSE, ProbabilisticModel, from_decomposition, least_noise
from eigenlens.pca.missing.rank import MOST_COMPONENTS, rank_of_spectrum, supported_rank
from eigenlens.pca.missing.sums import ColumnMoments, LatentRows
from eigenlens.solvers.conventions import orient
from eigenlens.solvers.planner import Plan
from eigenlens.solvers.scaling import Scale, Scaling
from eigenlens.stats.dense_table import dense_table
from eigenlens.threads import single_threaded_blas

MOST_OF_A_ROW = 0.85  # components for each cell of a typical row, beyond which a fit hardly settles
UNLIKE_SPREADS = 5  # the ratio of two columns' spreads from which their units may differ
FAINTEST_NOISE = 1e-16  # of the widest column's variance. Below it the steps of EM are rounding
MOST_RESCALINGS = 20
STEADY_SCALE = 0.05  # a relative change of a column's scale that would hardly move the fit
# One noise for all features is not trusted with the components where it gives a feature's gaps more than this share
# of that feature's variance, or of the last component's, wrongly,
MOST_OWN_MISFIT, MOST_MISFIT = 0.1, 0.03
# or where more than this share of a component rests on one feature's gaps.
MOST_LEVERAGE = 0.1


def fit_probabilistic(
    data: object, n_components: int | None, *, scale: Scale = "none", tol: float = 1e-6
) -> ProbabilisticModel:
    """The maximum-likelihood model of a table in which NaN marks a missing cell. Empty rows are left out.

    None takes as many components as stand out from the noise.
    """
    table, findings = without_empty_rows(dense_table(data, PURPOSE), getattr(data, "names", None))
    (n, p), has_gaps = table.shape, bool(np.isnan(table).any())
    if n_components is not None and (not isinstance(n_components, Integral) or not 1 <= n_components <= min(n, p)):
        raise InputError(
            f"n_components={n_components!r} must be a whole number from 1 to {min(n, p)}, "
            f"as the data has {n:,} rows and {p:,} columns."
        )
    if not 1e-12 <= tol <= 0.1:
        raise InputError(f"tol={tol!r} must be between 1e-12 and 0.1.")
    with single_threaded_blas:
        if n_components is None:
            pca = _with_chosen_rank(table, scale)
            k = pca.n_components
        else:
            k = int(n_components)
            pca = None if has_gaps else fit(table, k, scale=scale)
        model = from_decomposition(pca) if pca and not has_gaps else _by_em(table, k, checked_scale(scale), tol, pca)
    return replace(model, findings=(*findings, *model.findings))


def _with_chosen_rank(table: Array, scale: Scale) -> Decomposition:
    observed = ~np.isnan(table)
    count = min(*table.shape, MOST_COMPONENTS + 1)
    fit_scaled = partial(fit if observed.all() else fit_with_gaps, table, count)
    pca = fit_scaled(scale=scale)
    rank = rank_of_spectrum(pca, float(observed.mean()))
    # Beside equal noise each wide column is a component, which would fill its gaps from chance correlations.
    spreads = (pca.column_spreads * pca.standardiser.factor)[pca.column_spreads > 0]
    if spreads.max() > UNLIKE_SPREADS * spreads.min():
        rank = min(rank, rank_of_spectrum(fit_scaled(scale="unit"), float(observed.mean())))
    rank = min(rank, int(MOST_OF_A_ROW * np.median(observed.sum(axis=1))))
    return pca.truncate(max(supported_rank(observed[:, pca.column_spreads > 0], rank), 1))


def _by_em(table: Array, k: int, scale: Scale, tol: float, pca: Decomposition | None) -> ProbabilisticModel:
    """`pca` is the estimate of the complete table's, if it is at hand."""
    if k > MOST_COMPONENTS:
        raise InputError(
            f"With missing cells at most {MOST_COMPONENTS} components can be fitted, not {k}. "
            "Fit fewer and impute, then run PCA on the filled table."
        )
    columns = ObservedColumns.of(table)
    estimate, scaling = _estimate(table, columns, k, scale, tol)
    model, rank = _model(estimate, scaling, columns, tol, table.dtype), len(estimate.loadings)
    if rank < min(k, scaling.varying - 1):
        doubts = [Finding("em_rank_lowered", {"k": k, "rank": rank})]
    else:
        doubts = [Finding("em_unequal_noise")] if rank < scaling.varying - 1 and _is_misfit(estimate, columns) else []
    if pca is None and (doubts or k >= scaling.varying - 1):
        pca = fit_with_gaps(table, k, scale=scale)
    return replace(model, decomposition=pca or model.decomposition, findings=(*model.findings, *doubts))


def _estimate(table: Array, columns: ObservedColumns, k: int, scale: Scale, tol: float) -> tuple[Estimate, Scaling]:
    """Of the columns that vary, in the working units of a scaling by their estimated spreads.

    The observed cells of a series that stops early say little of its spread. So the table is scaled anew by the
    spreads that each fit expects of it, until they stay.
    """
    scaling, estimate, n = columns.scaling(scale), None, columns.n_rows
    for _ in range(MOST_RESCALINGS):
        values, observed = columns.standardised(table, scaling.working)
        estimate = _climbed(values, observed, estimate or _first_guess(values, observed, k), tol)
        factor = scaling.working.factor
        spreads = columns.widened(np.sqrt(estimate.columns.variances * n / (n - 1))) / factor
        scaling = Scaling.of(columns.origin, columns.offset, spreads, n, scale)
        ratio = (scaling.working.factor / factor)[columns.varying]
        estimate = estimate.rescaled(ratio)
        if scale == "none" or abs(ratio - 1).max() < STEADY_SCALE:
            break
    assert estimate is not None
    return estimate, scaling


def _first_guess(values: Array, observed: Array, k: int) -> Estimate:
    """The PCA of a standardised table with zeros in its gaps, at the highest rank up to k that its cells support."""
    rank, p, counts = supported_rank(observed, k), values.shape[1], observed.sum(axis=0)
    variances = np.einsum("ij,ij->j", values, values) / counts
    columns = ColumnMoments(variances, variances)
    if not rank:
        return Estimate(np.zeros(p), np.zeros((0, p)), float(variances @ counts / counts.sum()), columns)
    rough = fit(values, rank, tol=1e-3)
    noise = max(rough.residual_variance / (p - rank), least_noise(np.sqrt(variances)) ** 2)
    sizes = np.sqrt(np.maximum(rough.eigenvalues - noise, noise / 10))
    return Estimate(np.zeros(p), sizes[:, None] * rough.axes, noise, columns)


def _climbed(values: Array, observed: Array, start: Estimate, tol: float) -> Estimate:
    if not (rank := len(start.loadings)):
        return start
    rows = LatentRows(values, observed, rank)
    variances = rows.squares / rows.counts
    restraint = rank / (len(values) * np.maximum(variances, start.noise_variance))
    noise_floor = max(least_noise(np.sqrt(variances)) ** 2, FAINTEST_NOISE * variances.max())
    return maximise_likelihood(rows, start, restraint, noise_floor, tol)


def _is_misfit(estimate: Estimate, columns: ObservedColumns) -> bool:
    """Whether the gaps of some feature that is unlike the others would distort the components."""
    counts, common = columns.counts[columns.varying], estimate.noise_variance
    missing = 1 - counts / columns.n_rows
    beyond_chance = abs(estimate.columns.noise - common) - 5 * common * np.sqrt(2 / counts)
    sizes = np.linalg.norm(estimate.loadings, axis=1)
    allowed = np.minimum(MOST_OWN_MISFIT * estimate.columns.variances, MOST_MISFIT * (sizes[-1] ** 2 + common))
    leverages = (estimate.loadings**2 / (sizes[:, None] ** 2 + common)).max(axis=0)
    return bool((missing * beyond_chance > allowed).any() or (missing * leverages).max() > MOST_LEVERAGE)


def _model(
    estimate: Estimate, scaling: Scaling, columns: ObservedColumns, tol: float, dtype: np.dtype
) -> ProbabilisticModel:
    (rank, p), n = estimate.loadings.shape, columns.n_rows
    offset = scaling.standardiser.offset + columns.widened(estimate.mean) / scaling.working.factor
    standardiser = scaling.standardiser._replace(offset=offset)
    directions, sizes, _ = np.linalg.svd(estimate.loadings.T, full_matrices=False)
    axes = columns.widened(directions.T)
    orient(axes)

    noise = math.sqrt(estimate.noise_variance)
    spreads, rest = np.hypot(sizes, noise), noise * math.sqrt(p - rank)
    # The model's variance is the columns' but for the restraint. With scaling it must be exactly so.
    total = scaling.size * math.sqrt(scaling.total / (n - 1))
    to_spread = total / math.hypot(*spreads, rest)
    reason = Finding("em_fitted", {"k": rank, "passes": estimate.passes})
    decomposition = Decomposition(
        axes.astype(result_dtype(dtype)),
        spreads * to_spread,
        total,
        standardiser,
        scaling.column_spreads,
        n,
        np.full(rank, max(tol, estimate.last_change)),
        Plan("em", "float64", reason),
        rest * to_spread,
    )
    loadings, noise = sizes[:, None] * axes * scaling.size, noise * scaling.size
    return ProbabilisticModel(
        decomposition, standardiser, loadings, noise, estimate.passes, (reason,), non_negative=columns.non_negative
    )
