"""Probabilistic PCA of a given rank, with one noise variance for all features, fitted to the observed cells."""

import math
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import result_dtype
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.methods.pca import checked_scale, fit
from eigenlens.methods.probabilistic import PURPOSE, ProbabilisticModel, from_decomposition, least_noise
from eigenlens.methods.probabilistic_columns import ObservedColumns, without_empty_rows
from eigenlens.methods.probabilistic_components import fit_with_gaps
from eigenlens.methods.probabilistic_em import Estimate, maximise_likelihood
from eigenlens.methods.probabilistic_rank import MOST_COMPONENTS, rank_of_spectrum, supported_rank
from eigenlens.methods.probabilistic_sums import ColumnMoments, LatentRows
from eigenlens.model import Decomposition
from eigenlens.solvers.conventions import orient
from eigenlens.solvers.planner import Plan
from eigenlens.solvers.scaling import Scaling
from eigenlens.stats.dense_table import dense_table
from eigenlens.threads import single_threaded_blas

ROUGH_TOLERANCE = 1e-2
MOST_RESCALINGS = 30
# The variance that equal noise wrongly gives a feature's gaps, as a share of the last component's.
MOST_MISFIT = 0.03


def fit_probabilistic(
    data: Any, n_components: int | None, *, scale: Any = False, tol: float = 1e-6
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


def _with_chosen_rank(table: Array, scale: Any) -> Decomposition:
    observed = ~np.isnan(table)
    count = min(*table.shape, MOST_COMPONENTS + 1)
    pca = (fit if observed.all() else fit_with_gaps)(table, count, scale=scale)
    rank = rank_of_spectrum(pca, float(observed.mean()))
    return pca.truncate(max(supported_rank(observed[:, pca.column_spreads > 0], rank), 1))


def _by_em(table: Array, k: int, scale: str | None, tol: float, pca: Decomposition | None) -> ProbabilisticModel:
    """`pca` is the estimate of the complete table's, if it is at hand."""
    if k > MOST_COMPONENTS:
        raise InputError(
            f"With missing cells at most {MOST_COMPONENTS} components can be fitted, not {k}. "
            "Fit fewer and impute, then run PCA on the filled table."
        )
    columns = ObservedColumns.of(table)
    estimate, scaling = _estimate(table, columns, k, scale, tol)
    rank, varying = len(estimate.loadings), scaling.varying
    has_every_axis = k == varying == rank + 1
    model = _model(estimate, scaling, columns, k if has_every_axis else rank, tol, table.dtype)
    if rank < min(k, varying - 1):
        doubts = [Finding("em_rank_lowered", {"k": k, "rank": rank})]
    else:
        doubts = [Finding("em_unequal_noise")] if _is_misfit(estimate, columns) else []
    if pca is None and (doubts or k > model.decomposition.n_components):
        pca = fit_with_gaps(table, k, scale=scale)
    return replace(model, decomposition=pca or model.decomposition, findings=(*model.findings, *doubts))


def _estimate(
    table: Array, columns: ObservedColumns, k: int, scale: str | None, tol: float
) -> tuple[Estimate, Scaling]:
    """Of the columns that vary, in the working units of a scaling by their estimated spreads.

    The observed cells of a series that stops early say little of its spread. So the table is scaled anew by the
    spreads that each fit expects of it, until they stay.
    """
    scaling, estimate, n = columns.scaling(scale), None, columns.n_rows
    tolerance = max(tol, ROUGH_TOLERANCE) if scale else tol
    for _ in range(MOST_RESCALINGS):
        values, observed = columns.standardised(table, scaling.working)
        estimate = _climbed(values, observed, estimate or _first_guess(values, observed, k), tolerance)
        factor = scaling.working.factor
        spreads = columns.widened(np.sqrt(estimate.columns.variances * n / (n - 1))) / factor
        scaling = Scaling.of(columns.origin, columns.offset, spreads, n, scale)
        ratio = (scaling.working.factor / factor)[columns.varying]
        estimate, change = estimate.rescaled(ratio), float(abs(ratio - 1).max())
        is_steady = not scale or change < math.sqrt(tol) / 10
        if is_steady and tolerance == tol:
            break
        tolerance = tol if change < math.sqrt(tol) * 3 else max(tol, min(tolerance, change / 30))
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
    return maximise_likelihood(rows, start, restraint, least_noise(np.sqrt(variances)) ** 2, tol)


def _is_misfit(estimate: Estimate, columns: ObservedColumns) -> bool:
    """Whether some feature's own noise is so unlike the common one that its gaps would distort the components."""
    if not len(estimate.loadings):
        return False
    counts, common = columns.counts[columns.varying], estimate.noise_variance
    beyond_chance = abs(estimate.columns.noise - common) - 5 * common * np.sqrt(2 / counts)
    last = estimate.loadings[-1] @ estimate.loadings[-1] + common
    return bool(((1 - counts / columns.n_rows) * beyond_chance).max() > MOST_MISFIT * last)


def _model(
    estimate: Estimate, scaling: Scaling, columns: ObservedColumns, count: int, tol: float, dtype: np.dtype
) -> ProbabilisticModel:
    """Its decomposition has `count` axes: those of the loadings, and perhaps the one that remains."""
    (rank, p), n = estimate.loadings.shape, columns.n_rows
    offset = scaling.standardiser.offset + columns.widened(estimate.mean) / scaling.working.factor
    standardiser = scaling.standardiser._replace(offset=offset)
    directions, sizes, _ = np.linalg.svd(estimate.loadings.T, full_matrices=count > rank)
    axes = columns.widened(directions.T)
    orient(axes)

    noise = math.sqrt(estimate.noise_variance)
    spreads, rest = np.hypot(np.pad(sizes, (0, count - rank)), noise), noise * math.sqrt(p - count)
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
        np.full(count, max(tol, estimate.last_change)),
        Plan("em", "float64", reason),
        rest * to_spread,
    )
    loadings = sizes[:, None] * axes[:rank] * scaling.size
    return ProbabilisticModel(
        decomposition,
        standardiser,
        loadings,
        noise * scaling.size,
        estimate.passes,
        (reason,),
        non_negative=columns.non_negative,
    )
