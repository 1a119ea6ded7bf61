"""Probabilistic PCA (Tipping and Bishop 1999), fitted to the cells that were observed."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import result_dtype
from eigenlens.blocks.standardiser import Standardiser, exact_difference
from eigenlens.errors import InputError
from eigenlens.findings import Finding, phrase
from eigenlens.methods.pca import checked_scale, fit
from eigenlens.methods.probabilistic_em import Estimate, maximise_likelihood
from eigenlens.methods.probabilistic_posterior import (
    Cells,
    LatentModel,
    Posterior,
    repays_kernels,
    row_blocks,
    with_ones,
)
from eigenlens.model import Decomposition
from eigenlens.solvers.conventions import orient
from eigenlens.solvers.planner import Plan
from eigenlens.solvers.scaling import Scaling, check_sample_count
from eigenlens.stats.dense_table import dense_table
from eigenlens.stats.tables import sample_indices
from eigenlens.threads import in_parallel, single_threaded_blas

PURPOSE = "Probabilistic PCA"
# Without noise the likelihood has no maximum. This share of a typical column's spread stands in for none.
LEAST_NOISE = 1e-4
MOST_COMPONENTS = 100  # with missing cells, each pass costs cells x components squared
CELLS_FOR_CHOOSING = 200_000
TALL, STEEP = 10, 1.1  # rows for each column; a held-out error over the least so far


@dataclass(frozen=True, eq=False)
class ProbabilisticModel:
    """A standardised row is z @ loadings + noise, where z is standard normal. Estimates use the divisor n."""

    decomposition: Decomposition
    standardiser: Standardiser
    loadings: Array  # latent dimensions x features
    noise_spread: float
    n_iter: int
    findings: tuple[Finding, ...] = ()

    @property
    def noise_variance(self) -> float:
        return self.noise_spread * self.noise_spread

    def impute(self, data: Any) -> Array:
        """A copy in which each missing cell holds its expected value, given the rest of its row."""
        table = self._table(data)
        filled = np.empty(table.shape, result_dtype(table.dtype))

        def fill(rows: Array, observed: Array, posterior: Posterior) -> None:
            filled[rows] = np.where(observed, table[rows], self.standardiser.undo(posterior.means.T @ self.loadings))

        self._with_posteriors(table, fill)
        return filled

    def transform(self, data: Any) -> Array:
        """Each row's expected scores, given its observed cells. A row with none gets NaN, not the origin."""
        table = self._table(data)
        gaps = np.isnan(table)
        scores = self.decomposition.transform(self.impute(table) if gaps.any() else table)
        scores[gaps.all(axis=1)] = np.nan
        return scores

    def log_likelihood(self, data: Any) -> Array:
        """The log density of each row's observed cells, in their original units."""
        table = self._table(data)
        log_factors, result = (
            np.log(self.standardiser.factor) - math.log(self.noise_spread * math.sqrt(2 * math.pi)),
            np.empty(len(table)),
        )

        def fill(rows: Array, observed: Array, posterior: Posterior) -> None:
            result[rows] = posterior.log_likelihoods + observed @ log_factors

        self._with_posteriors(table, fill)
        return result

    def sample(self, n: int, seed: Any = 0) -> Array:
        """New rows drawn from the model."""
        if not isinstance(n, Integral) or n < 0:
            raise InputError(f"The number of rows to draw must be a whole number, 0 or more, not {n!r}.")
        random, (rank, p) = np.random.default_rng(seed), self.loadings.shape
        signal = random.standard_normal((n, rank)) @ self.loadings
        return self.standardiser.undo(signal + self.noise_spread * random.standard_normal((n, p)))

    @cached_property
    def _latent(self) -> LatentModel:
        """In units of the noise, so that no square overflows."""
        return LatentModel(np.zeros(self.loadings.shape[1]), self.loadings / self.noise_spread, 1.0)

    def _table(self, data: Any) -> Array:
        return dense_table(data, PURPOSE, n_features=self.loadings.shape[1])

    def _with_posteriors(self, table: Array, use: Callable[[Array, Array, Posterior], None]) -> None:
        """`use` gets some row numbers, their observed cells and their posterior."""
        latent, compiled = self._latent, repays_kernels(table, len(self.loadings))
        standardiser = self.standardiser._replace(factor=self.standardiser.factor / self.noise_spread)

        def solve(block: tuple[Array, Array]) -> None:
            rows, seen = block
            use(rows, seen, latent.posterior(Cells(zeroed(standardiser.apply(table[rows]), seen), seen, compiled)))

        in_parallel(solve, [*row_blocks(~np.isnan(table), latent.rank)])


def fit_probabilistic(data: Any, n_components: int, *, scale: Any = False, tol: float = 1e-6) -> ProbabilisticModel:
    """The maximum-likelihood model of a table in which NaN marks a missing cell. Empty rows are left out."""
    table, findings = without_empty_rows(dense_table(data, PURPOSE), getattr(data, "names", None))
    (n, p), gaps = table.shape, np.isnan(table)
    if not isinstance(n_components, Integral) or not 1 <= n_components <= min(n, p):
        raise InputError(
            f"n_components={n_components!r} must be a whole number from 1 to {min(n, p)}, "
            f"as the data has {n:,} rows and {p:,} columns."
        )
    if not 1e-12 <= tol <= 0.1:
        raise InputError(f"tol={tol!r} must be between 1e-12 and 0.1.")
    k = int(n_components)
    with single_threaded_blas:
        model = (
            _by_em(table, gaps, k, checked_scale(scale), tol)
            if gaps.any()
            else from_decomposition(fit(table, k, scale=scale))
        )
    return replace(model, findings=(*findings, *model.findings))


def from_decomposition(pca: Decomposition) -> ProbabilisticModel:
    """The maximum-likelihood model of complete data, which follows from its PCA in closed form."""
    (k, p), to_divisor_n = pca.axes.shape, math.sqrt((pca.n_samples - 1) / pca.n_samples)
    rank = min(k, p - 1)
    rest = math.sqrt(pca.residual_variance) if pca.rest_spread is None else pca.rest_spread
    least = least_noise(pca.column_spreads * pca.standardiser.factor) / 100  # no iteration has to cope with it
    noise = max(float(rest if k < p else pca.spreads[-1]) * to_divisor_n / math.sqrt(p - rank), least)
    sizes = noise * np.sqrt(np.maximum((pca.spreads[:rank] * to_divisor_n / noise) ** 2 - 1, 0))
    findings = (Finding("em_no_noise"),) if noise == least else ()
    return ProbabilisticModel(pca, pca.standardiser, sizes[:, None] * pca.axes[:rank], noise, 1, findings)


def choose_rank(data: Any, *, scale: Any = False, largest: int = 10) -> int:
    """The number of components that best predicts cells hidden from the fit. A large table is sampled."""
    table, _ = without_empty_rows(dense_table(data, PURPOSE), getattr(data, "names", None))
    n, p = table.shape
    table = table[sample_indices(n, max(CELLS_FOR_CHOOSING // p, 500))]
    table = table[:, np.flatnonzero(np.fmax.reduce(table) > np.fmin.reduce(table))]
    if min(table.shape) < 3:
        return 1
    table = table[:, sample_indices(table.shape[1], max(CELLS_FOR_CHOOSING // len(table), 400))]
    observed = ~np.isnan(table)
    values = zeroed(_observed_scaling(table, checked_scale(scale)).working.apply(table), observed)
    tenth = np.random.default_rng(0).integers(10, size=values.shape, dtype=np.int8)
    n_folds = int(np.clip(20_000 // np.count_nonzero(observed), 1, 5))
    folds = [observed & (tenth == fold) for fold in range(n_folds)]
    folds = [hidden & ((observed & ~hidden).sum(axis=0) > 1) for hidden in folds]
    errors: list[float] = []
    with single_threaded_blas:
        for rank in range(1, min(largest, *(supported_rank(observed & ~hidden, largest) for hidden in folds)) + 1):
            errors.append(sum(_hidden_error(values, observed, hidden, rank) for hidden in folds))
            # In a tall table a steep rise is no overfit. A wide feature of its own causes it, and more ranks cure it.
            may_recover = len(table) >= TALL * table.shape[1] and max(errors[np.argmin(errors) :]) > STEEP * min(errors)
            if (rank - np.argmin(errors) > 2 and not may_recover) or errors[-1] < 1e-8 * errors[0]:
                break
    return int(np.argmax(np.array(errors) <= 1.005 * min(errors))) + 1 if errors else 1


def _hidden_error(values: Array, observed: Array, hidden: Array, rank: int) -> float:
    seen = observed & ~hidden
    training = values * seen
    estimate = estimate_of(training, seen, rank, tol=1e-2)
    model = LatentModel(estimate.mean, estimate.loadings, math.sqrt(estimate.noise_variance))
    expected = with_ones(model.posterior(Cells(training, seen)).means).T @ model.with_mean
    return float(((expected - values)[hidden] ** 2).sum())


def without_empty_rows(table: Array, names: list[str] | None) -> tuple[Array, list[Finding]]:
    gaps = np.isnan(table)
    if empty := np.flatnonzero(gaps.all(axis=0)).tolist():
        raise InputError(phrase("em_empty_columns", names=[names[j] for j in empty] if names else empty))
    empty = np.flatnonzero(gaps.all(axis=1)).tolist()
    check_sample_count(len(table) - len(empty))
    if not empty:
        return table, []
    return np.delete(table, empty, axis=0), [Finding("em_empty_rows", {"count": len(empty), "rows": empty}, "problem")]


def _by_em(table: Array, gaps: Array, k: int, scale: str | None, tol: float) -> ProbabilisticModel:
    if k > MOST_COMPONENTS:
        raise InputError(
            f"With missing cells at most {MOST_COMPONENTS} components can be fitted, not {k}. "
            "Fit fewer and impute, then run PCA on the filled table."
        )
    p, scaling = table.shape[1], _observed_scaling(table, scale)
    observed, varying = ~gaps, scaling.column_spreads > 0
    rank = supported_rank(observed if varying.all() else observed[:, varying], k)
    estimate = estimate_of(zeroed(scaling.working.apply(table), observed), observed, rank, tol)
    model = model_of(estimate, scaling, len(table), table.dtype, tol, every_axis=k == p == scaling.varying)
    if rank == k or (rank == p - 1 and k == p):
        return model
    findings = (*model.findings, Finding("em_rank_lowered", {"k": k, "rank": rank}))
    return replace(model, decomposition=fit(model.impute(table), k, scale=scale), findings=findings)


def model_of(
    estimate: Estimate, scaling: Scaling, n: int, dtype: np.dtype, tol: float, every_axis: bool = False
) -> ProbabilisticModel:
    (rank, p), varying = estimate.loadings.shape, scaling.column_spreads > 0
    standardiser = scaling.standardiser._replace(
        offset=scaling.standardiser.offset + estimate.mean / scaling.working.factor
    )
    noise, loadings = math.sqrt(estimate.noise_variance), estimate.loadings * varying

    axes = np.zeros((p if every_axis else rank, p))
    axes[:, varying] = np.linalg.qr(loadings[:, varying].T, "complete" if len(axes) > rank else "reduced")[0].T
    orient(axes)
    sizes = np.pad(np.linalg.norm(loadings, axis=1), (0, len(axes) - rank))
    to_spread = scaling.size * math.sqrt(n / (n - 1))
    rest = noise * math.sqrt(p - len(axes))
    spreads = np.hypot(sizes, noise)
    reason = Finding("em_fitted", {"k": rank, "passes": estimate.passes})
    decomposition = Decomposition(
        axes.astype(result_dtype(dtype)),
        spreads * to_spread,
        math.hypot(*spreads, rest) * to_spread,
        standardiser,
        scaling.column_spreads,
        n,
        np.full(len(axes), max(tol, estimate.last_change)),
        Plan("em", "float64", reason),
        rest * to_spread,
    )
    return ProbabilisticModel(
        decomposition, standardiser, sizes[:rank, None] * axes[:rank] * scaling.size, noise * scaling.size,
        estimate.passes, (reason,),
    )  # fmt: skip


def estimate_of(values: Array, observed: Array, rank: int, tol: float) -> Estimate:
    """From a standardised table with zeros in its gaps, starting at its PCA."""
    p, share_seen = values.shape[1], observed.mean(axis=0)
    variances = np.einsum("ij,ij->j", values, values) / (len(values) * share_seen)
    if not (rank and variances.any()):
        return Estimate(np.zeros(p), np.zeros((rank, p)), float(variances @ share_seen / share_seen.sum()) or 1.0)
    floor = least_noise(np.sqrt(variances)) ** 2
    rough = fit(values, rank, tol=1e-3)
    noise = max(rough.residual_variance / (p - rank), floor)
    sizes = np.sqrt(np.maximum(rough.eigenvalues - noise, noise / 10))
    loadings = sizes[:, None] * rough.axes * (variances > 0)
    restraint = rank / (len(values) * np.maximum(variances, noise))
    return maximise_likelihood(values, observed, Estimate(np.zeros(p), loadings, noise), restraint, floor, tol)


def zeroed(values: Array, observed: Array) -> Array:
    np.copyto(values, 0, where=~observed)
    return values


def supported_rank(observed: Array, most: int) -> int:
    """The largest rank at which some cells are left over, once each row's scores and the subspace are paid for."""
    counts, p = observed.sum(axis=1), observed.shape[1]
    ranks = range(1, min(most, p - 1) + 1)
    return next((r - 1 for r in ranks if np.maximum(counts - r, 0).sum() <= (r + 1) * (p - r)), len(ranks))


def least_noise(column_spreads: Array) -> float:
    return max(LEAST_NOISE * float(np.median(column_spreads[column_spreads > 0])), 1e-14 * column_spreads.max())


def _observed_scaling(table: Array, scale: str | None) -> Scaling:
    """Each column's mean and standard deviation over its observed cells, safe for large means and extreme units."""
    origin = np.fmin.reduce(table).astype(np.float64)
    cells = exact_difference(table, origin)
    span = np.fmax.reduce(cells)
    span[span == 0] = 1
    observed = ~np.isnan(cells)
    cells /= span
    np.fmax(cells, 0, out=cells)  # no cell is negative, so this only turns NaN into 0
    counts = observed.sum(axis=0)
    offset = cells.sum(axis=0) / counts
    cells -= offset
    cells *= observed
    spreads = np.sqrt(np.einsum("ij,ij->j", cells, cells) / np.maximum(counts - 1, 1))
    return Scaling.of(origin, offset * span, spreads * span, len(table), scale)
