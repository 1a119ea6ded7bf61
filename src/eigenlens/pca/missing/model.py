"""The model of probabilistic PCA (Tipping and Bishop 1999), and what it says of rows with missing cells."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import result_dtype
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.model import Decomposition
from eigenlens.pca.missing.columns import LEAST_NOISE, zeroed
from eigenlens.pca.missing.gaps import GappedRows, rows_by_gaps
from eigenlens.pca.missing.posterior import LatentBlock, LatentModel, Posterior, repays_kernels, row_blocks
from eigenlens.stats.dense_table import dense_table
from eigenlens.threads import in_parallel

PURPOSE = "Probabilistic PCA"


@dataclass(frozen=True, eq=False)
class ProbabilisticModel:
    """A standardised row is z @ loadings + noise, where z is standard normal. Estimates use the divisor n."""

    decomposition: Decomposition
    standardiser: Standardiser
    loadings: Array  # latent dimensions x features
    noise_spread: float
    n_iter: int
    findings: tuple[Finding, ...] = ()
    precision: Array | None = None  # of a standardised row, where the model is a full covariance matrix
    non_negative: Array | None = None  # marks the features that had no negative value

    @property
    def has_full_covariance(self) -> bool:
        return self.precision is not None

    @property
    def noise_variance(self) -> float:
        return self.noise_spread * self.noise_spread

    @property
    def least_errors(self) -> Array:
        """In original units, the standard deviation of a feature's gap where the rest of its row is known."""
        spreads = self.noise_spread if self.precision is None else self.precision.diagonal() ** -0.5
        return spreads / self.standardiser.factor * (self.decomposition.column_spreads > 0)

    def impute(self, data: object) -> Array:
        """A copy in which each missing cell holds its expected value, given the rest of its row.

        A feature that had no negative value gets 0 in place of one.
        """
        table = self._table(data)
        filled = table.astype(result_dtype(table.dtype), order="C")
        least = -np.inf if self.non_negative is None else np.where(self.non_negative, 0, -np.inf)

        def fill(rows: Array, observed: Array, expected: Array) -> None:
            estimates = np.maximum(self.standardiser.undo(expected), least)
            filled[rows] = np.where(observed, filled[rows], estimates)

        self.with_expected(lambda rows: self.standardiser.apply(table[rows]), ~np.isnan(table), fill)
        return filled

    def with_expected(
        self, standardised: Callable[[Array], Array], observed: Array, use: Callable[[Array, Array, Array], None]
    ) -> None:
        """For the rows that have gaps, in blocks. `standardised` gives a copy of the rows with some numbers.

        `use` gets those numbers, the rows' observed cells, and standardised values that are expected in the others.
        """
        precision, incomplete = self.precision, np.flatnonzero(~observed.all(axis=1))

        def from_latent(rows: Array, seen: Array, posterior: Posterior) -> None:
            use(incomplete[rows], seen, posterior.means.T @ self.loadings)

        def from_precision(rows: Array) -> None:
            assert precision is not None
            seen = observed[rows]
            block = GappedRows(zeroed(standardised(rows), seen), seen)
            use(rows, seen, block.filled(np.zeros(len(precision)), precision))

        if precision is not None:
            in_parallel(from_precision, [*rows_by_gaps(observed)])
        else:
            self._with_posteriors(lambda rows: standardised(incomplete[rows]), observed[incomplete], from_latent)

    def transform(self, data: object) -> Array:
        """Each row's expected scores, given its observed cells. A row with none gets NaN, not the origin."""
        table = self._table(data)
        gaps = np.isnan(table)
        scores = self.decomposition.transform(self.impute(table) if gaps.any() else table)
        scores[gaps.all(axis=1)] = np.nan
        return scores

    def log_likelihood(self, data: object) -> Array:
        """The log density of each row's observed cells, in their original units."""
        table = self._table(data)
        log_factors = np.log(self.standardiser.factor) - math.log(self.noise_spread * math.sqrt(2 * math.pi))
        result = np.empty(len(table))

        def fill(rows: Array, observed: Array, posterior: Posterior) -> None:
            result[rows] = posterior.log_likelihoods + observed @ log_factors

        self._with_posteriors(lambda rows: self.standardiser.apply(table[rows]), ~np.isnan(table), fill)
        return result

    def sample(self, n: int, seed: int | np.random.Generator | np.random.RandomState | None = 0) -> Array:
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

    def _table(self, data: object) -> Array:
        return dense_table(data, PURPOSE, n_features=self.loadings.shape[1])

    def _with_posteriors(
        self, standardised: Callable[[Array], Array], observed: Array, use: Callable[[Array, Array, Posterior], None]
    ) -> None:
        """`use` gets some row numbers, their observed cells and their posterior."""
        latent, compiled = self._latent, repays_kernels(observed, len(self.loadings))

        def solve(block: tuple[Array, Array]) -> None:
            rows, seen = block
            values = zeroed(standardised(rows), seen)
            values /= self.noise_spread
            use(rows, seen, latent.posterior(LatentBlock(values, seen, compiled)))

        in_parallel(solve, [*row_blocks(observed, latent.rank)])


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


def least_noise(column_spreads: Array) -> float:
    return max(LEAST_NOISE * float(np.median(column_spreads[column_spreads > 0])), 1e-14 * column_spreads.max())
