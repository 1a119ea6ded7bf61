"""The E step of a model with a few latent dimensions, and what its M steps have in common."""

from collections.abc import Iterable
from functools import partial, reduce
from operator import add
from typing import NamedTuple, TypeVar

import numpy as np

from eigenlens.arrays import Array
from eigenlens.pca.missing.posterior import LatentBlock, LatentModel, repays_kernels, row_blocks, with_ones
from eigenlens.sources.capacity import affordable_lanes
from eigenlens.stats.stacks import packed_diagonal, packed_row, unpacked
from eigenlens.threads import in_parallel, thread_count

BYTES_FOR_THREADS = 800_000

T = TypeVar("T")
Summed = TypeVar("Summed", bound=tuple[Array | float, ...])


class Sums(NamedTuple):
    """Expected sums over the rows, where z is a row's latent position with a trailing 1."""

    seen: Array  # of zz', packed, for each feature over the rows that have it
    cross: Array  # of zx, likewise
    pooled: Array  # of zz' over all the rows
    log_likelihood: float
    misfit: float  # of the squared residuals, in units of the noise variance


class ColumnMoments(NamedTuple):
    """What a model expects of each column, with the divisor n."""

    variances: Array  # of the complete column
    noise: Array  # the variance of its observed cells' residuals


class LatentRows:
    """Rows with 0 in their gaps, set out for passes of a model of about rank `k`."""

    def __init__(self, values: Array, observed: Array, k: int) -> None:
        self.n_rows, self.counts, compiled = len(values), observed.sum(axis=0), repays_kernels(values, k)
        in_rows, seen = observed.sum(axis=1), self.counts / self.n_rows
        # Gaps that fall independently would leave the rows' counts with a third of this variance.
        self.has_blocks_of_gaps = bool(in_rows.var() > 3 * seen @ (1 - seen))
        self.squares = np.einsum("ij,ij->j", values, values)
        self.blocks = in_parallel(
            lambda part: LatentBlock(values[part[0]], part[1], compiled), [*row_blocks(observed, k)]
        )
        self._table_bytes = values.nbytes

    def column_sums(self, per_row: Array) -> Array:
        """For each feature, the sum over the rows that have it. The rows are in the order of the blocks."""
        ends = np.cumsum([len(cells.values) for cells in self.blocks])
        parts = zip(self.blocks, np.split(per_row[None], ends[:-1], axis=1), strict=True)
        return np.sum([cells.by_feature(part, part.sum(axis=1))[0] for cells, part in parts], axis=0)

    def sums(self, model: LatentModel) -> Sums:
        shares = shared_out(self.blocks, lane_bytes=2 * model.if_observed.nbytes, table_bytes=self._table_bytes)
        return added(in_parallel(partial(_expected_sums, model), shares))


def shared_out(blocks: list[T], *, lane_bytes: int, table_bytes: int) -> list[list[T]]:
    """The blocks for each thread, which needs `lane_bytes` for its sums."""
    threads = min(thread_count(), len(blocks)) if table_bytes > BYTES_FOR_THREADS else 1
    lanes = affordable_lanes(threads, lane_bytes=lane_bytes, table_bytes=table_bytes)
    return [blocks[lane::lanes] for lane in range(lanes)]


def added(parts: Iterable[Summed]) -> Summed:
    """Named tuples, field by field."""
    return reduce(lambda total, part: type(total)(*map(add, total, part)), parts)


def column_moments(with_mean: Array, sums: Sums, squares: Array, gap_noise: float | None = None) -> ColumnMoments:
    """For loadings above a mean, and observed cells with these sums of `squares`.

    A gap has its feature's own noise variance, unless `gap_noise` gives one for all.
    """
    k, n, counts = len(with_mean) - 1, sums.pooled[-1], sums.seen[-1]
    fitted_squares = np.zeros(len(counts))
    for i, own in enumerate(with_mean):
        row = sums.seen[packed_row(i)]
        fitted_squares += own * (2 * np.einsum("ap,ap->p", row, with_mean[: i + 1]) - row[i] * own)
    noise = np.maximum(squares - 2 * np.einsum("ap,ap->p", with_mean, sums.cross) + fitted_squares, 0) / counts

    over_all_rows = unpacked(sums.pooled, k + 1) @ with_mean
    gap_sums = over_all_rows[k] - np.einsum("ap,ap->p", sums.seen[packed_row(k)], with_mean)
    gap_squares = np.einsum("ap,ap->p", over_all_rows, with_mean) - fitted_squares
    gap_squares += (n - counts) * (noise if gap_noise is None else gap_noise)
    return ColumnMoments((squares + gap_squares) / n - ((sums.cross[k] + gap_sums) / n) ** 2, noise)


def expanded(with_mean: Array, latent_moments: Array) -> Array:
    """Parameter expansion: loadings above a mean, with the latent positions' fitted mean and covariance folded in."""
    k = len(with_mean) - 1
    latent = unpacked(latent_moments, k + 1)
    directions, sizes, _ = np.linalg.svd(latent[:k, :k] - np.outer(latent[k, :k], latent[k, :k]))
    loadings = (directions * np.sqrt(sizes)) @ directions.T @ with_mean[:k]
    return np.vstack([loadings, with_mean[k] + latent[k, :k] @ with_mean[:k]])


def _expected_sums(model: LatentModel, blocks: list[LatentBlock]) -> Sums:
    k, n_features = model.rank, len(model.faint)
    moments, cross = np.zeros(model.if_observed.shape, order="F"), np.zeros((k + 1, n_features))
    pooled, log_likelihood, misfit = np.zeros(len(moments)), 0.0, 0.0
    for cells in blocks:
        posterior, values = model.posterior(cells, with_moments=True), cells.values
        summed = posterior.moments @ np.ones(len(values))
        moments += cells.by_feature(posterior.moments, summed)
        cross += with_ones(posterior.means) @ values
        pooled += summed
        uncertainty = summed[packed_diagonal(k)].sum() - np.vdot(posterior.means, posterior.means)
        misfit += posterior.squared_residuals.sum() + k * len(values) - uncertainty
        log_likelihood += posterior.log_likelihoods.sum()
    return Sums(np.ascontiguousarray(moments), cross, pooled, log_likelihood, misfit)
