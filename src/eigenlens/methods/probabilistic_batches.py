"""Probabilistic PCA of rows too many to hold: fitted to a sample, then improved by EM steps over all of them.

A sample of a wide table has too few rows to show its weaker components, or to place a feature that is seldom observed.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.standardiser import exact_difference
from eigenlens.methods.pca import checked_scale
from eigenlens.methods.probabilistic import (
    ProbabilisticModel,
    estimate_of,
    least_noise,
    model_of,
    supported_rank,
    without_empty_rows,
    zeroed,
)
from eigenlens.methods.probabilistic_em import em_step
from eigenlens.solvers.scaling import Scaling
from eigenlens.threads import single_threaded_blas

STEPS = 3
SAMPLE_TOLERANCE = 1e-3  # well under the sampling error


def fit_to_batches(sample: Array, batches: Callable[[], Iterable[Array]], most: int, scale: Any) -> ProbabilisticModel:
    """With `most` components, or as many as the sample supports. It calls `batches` for 1 + STEPS passes."""
    sample, _ = without_empty_rows(sample, None)
    n, counts, scaling = _observed_scaling(batches(), np.nanmean(sample.astype(np.float64), axis=0), scale)
    spreads = scaling.column_spreads * scaling.working.factor
    rank = supported_rank(~np.isnan(sample[:, spreads > 0]), most)

    def standardised(parts: Iterable[Array]) -> Iterator[tuple[Array, Array]]:
        for part in parts:
            observed = ~np.isnan(part)
            yield zeroed(scaling.working.apply(part), observed), observed

    with single_threaded_blas:
        estimate = estimate_of(*next(standardised([sample])), rank, SAMPLE_TOLERANCE)
    for _ in range(STEPS if rank else 0):
        restraint = rank / (n * np.maximum(spreads**2, estimate.noise_variance))
        estimate = em_step(standardised(batches()), n, counts, estimate, restraint, least_noise(spreads) ** 2)
    return model_of(estimate, scaling, n, sample.dtype, SAMPLE_TOLERANCE)


def _observed_scaling(batches: Iterable[Array], origin: Array, scale: Any) -> tuple[int, Array, Scaling]:
    """The number of rows, and of each feature's observed cells. `origin` is near the means, so little cancels."""
    n, (counts, sums, squares) = 0, np.zeros((3, len(origin)))
    lows, highs = np.full(len(origin), np.inf), np.full(len(origin), -np.inf)
    for batch in batches:
        observed = ~np.isnan(batch)
        cells = zeroed(exact_difference(batch, origin), observed)
        n += len(batch)
        counts += observed.sum(axis=0)
        sums += cells.sum(axis=0)
        squares += np.einsum("ij,ij->j", cells, cells)
        lows, highs = np.fmin(lows, np.fmin.reduce(batch)), np.fmax(highs, np.fmax.reduce(batch))
    is_constant, offset = lows == highs, sums / counts
    spreads = np.sqrt(np.maximum(squares - sums * offset, 0) / np.maximum(counts - 1, 1)) * ~is_constant
    origin, offset = np.where(is_constant, lows, origin), offset * ~is_constant
    return n, counts, Scaling.of(origin, offset, spreads, n, checked_scale(scale))
