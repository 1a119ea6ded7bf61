"""What the observed cells of each row say about its latent position, for many rows at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.sources.memory import repays_compiling
from eigenlens.stats.stacks import (
    add_inverse,
    inverse_cholesky,
    packed_diagonal,
    packed_products,
    packed_row,
    solve_with,
)
from eigenlens.threads import in_parallel

BLOCK_CELLS = 2**18
FEW_ROWS = 500  # a second block costs more than these would save by being apart
FEW_GAPS = 0.15  # measured: below this share, or twice it when compiled, summing over the gaps beats a dense product
FEW_CELLS = 20_000  # up to here a dense product is quicker, however few the gaps
SHARP = 1e3  # a ratio of signal to noise variance


class Posterior(NamedTuple):
    means: Array  # components x rows
    moments: Array  # if asked for: each row's expected products of (z, 1), packed
    squared_residuals: Array  # per row, over its observed cells, in units of the noise variance
    log_likelihoods: Array  # less log(noise_spread * sqrt(2 pi)) for each observed cell, which the caller knows


class LatentBlock:
    """A block of rows with 0 in its gaps, and sums over its observed cells. Complete rows share one `observed`.

    Where gaps are few, it is quicker to sum over all cells and take the gaps off, if cancellation does no harm.
    A `compiled` block keeps each row's sums together in memory, as the kernels take them.
    """

    def __init__(self, values: Array, observed: Array, compiled: bool = False) -> None:
        self.values, self.observed, self.squares = values, observed, np.vecdot(values, values)
        self.gaps, self.compiled = None, compiled and len(observed) > 1
        few = 2 * FEW_GAPS if self.compiled else FEW_GAPS
        if (self.compiled or observed.size > FEW_CELLS) and np.count_nonzero(observed) > (1 - few) * observed.size:
            cells, (m, p) = np.flatnonzero(~observed), observed.shape
            starts = np.searchsorted(cells, np.arange(m + 1) * p)
            columns = cells - np.repeat(np.arange(m) * p, np.diff(starts))
            self.gaps = csr_array((np.ones(len(cells)), columns.astype(np.int32), starts.astype(np.int32)), (m, p))

    def squares_over(self, noise: float | Array) -> Array:
        """Each row's sum of squares, in units of the noise variance."""
        return (self.values * self.values) @ (1 / noise) if np.ndim(noise) else self.squares / noise

    def by_row(self, per_feature: Array, shared: Array, exactly: bool) -> Array:
        """`shared` is added to every row's sum."""
        if self.gaps is None or exactly:
            weights = self.observed.astype(np.float64)
            sums = (weights @ per_feature.T).T if self.compiled and not exactly else per_feature @ weights.T
            sums += shared[:, None]
            return sums
        total = per_feature.sum(axis=1) + shared
        if not self.compiled:
            return np.subtract(total[:, None], (self.gaps @ per_feature.T).T, order="C")
        from eigenlens.pca.missing.kernels import less_gaps

        sums = np.empty((len(self.values), len(total)))
        less_gaps(self.gaps.indptr, self.gaps.indices, np.ascontiguousarray(per_feature.T), total, sums)
        return sums.T

    def by_feature(self, per_row: Array, total: Array) -> Array:
        """`total` is `per_row` summed over all rows."""
        if len(self.observed) == 1:
            return total[:, None] * self.observed
        if self.gaps is None:
            return per_row @ self.observed.astype(np.float64)
        if not self.compiled:
            return total[:, None] - (self.gaps.T @ per_row.T).T
        from eigenlens.pca.missing.kernels import take_off_gaps

        sums = np.tile(total, (self.values.shape[1], 1))
        take_off_gaps(self.gaps.indptr, self.gaps.indices, np.ascontiguousarray(per_row.T), sums)
        return sums.T


class LatentModel:
    """x = mean + z @ loadings + noise, with z and noise / noise_spread standard normal.

    An observed cell has weight 1, and a missing one is a 0 with its feature's weight in `faint`.
    `noise_spread` is one number, or one for each feature.
    """

    def __init__(self, mean: Array, loadings: Array, noise_spread: float | Array, faint: Array | None = None) -> None:
        self.rank, self.with_mean, self.noise = len(loadings), np.vstack([loadings, mean]), noise_spread**2
        self.faint = np.zeros(len(mean)) if faint is None else faint
        products = packed_products(self.with_mean / noise_spread)
        self.if_observed, self.regardless = np.multiply(products, 1 - self.faint, order="F"), products @ self.faint
        self.regardless[packed_diagonal(self.rank)] += 1
        self.pulls = np.ascontiguousarray((self.with_mean / self.noise).T)
        self.is_sharp = np.vdot(self.with_mean.T, self.pulls) > SHARP * len(mean)

    def posterior(self, cells: LatentBlock, with_moments: bool = False) -> Posterior:
        k, values = self.rank, cells.values
        # The precision matrix, bordered by the mean's terms.
        sums = cells.by_row(self.if_observed, self.regardless, self.is_sharp)
        cross = (values @ self.pulls).T
        projections = np.subtract(cross[:k], sums[packed_row(k)][:k], order="C")
        about_mean = cells.squares_over(self.noise) - 2 * cross[k] + sums[-1]
        solve = _solved_compiled if cells.compiled and not self.is_sharp else _solved
        means, log_volume, moments = solve(sums, projections, with_moments)
        lengths = np.einsum("an,an->n", means, means)
        if self.is_sharp:  # the shortcut would cancel, so the residuals are formed cell by cell
            residuals = with_ones(means).T @ self.with_mean - values
            squares = np.vecdot(residuals * residuals, np.where(cells.observed, 1, self.faint) / self.noise)
        else:
            squares = about_mean - np.einsum("an,an->n", projections, means) - lengths
        return Posterior(means, moments, squares, log_volume - (squares + lengths) / 2)

    def residuals(self, blocks: list[LatentBlock]) -> tuple[Array, Array]:
        """What the posterior means leave of the blocks' rows, with 0 in the gaps, and those means beside a 1."""
        ends = np.cumsum([len(cells.values) for cells in blocks])
        residuals = np.empty((ends[-1], len(self.faint)))

        def fill(number: int) -> Array:
            cells = blocks[number]
            part = residuals[ends[number] - len(cells.values) : ends[number]]
            positions = with_ones(self.posterior(cells).means).T
            np.matmul(positions, -self.with_mean, out=part)
            part *= cells.observed
            part += cells.values
            return positions

        return residuals, np.vstack(in_parallel(fill, range(len(blocks))))


def _solved(precisions: Array, right: Array, with_moments: bool) -> tuple[Array, Array, Array]:
    """Each row's mean, the log of its posterior's volume, and its moments."""
    whitener = inverse_cholesky(precisions, len(right))
    means, moments = solve_with(whitener, right), np.empty(0)
    if with_moments:
        moments = packed_products(with_ones(means))
        add_inverse(moments, whitener)
    return means, np.log(np.einsum("aan->an", whitener)).sum(axis=0), moments


def _solved_compiled(precisions: Array, right: Array, _: bool) -> tuple[Array, Array, Array]:
    from eigenlens.pca.missing.kernels import solve_in_place

    means, pivots = right.copy(), np.empty(right.shape)
    solve_in_place(precisions.T, means, pivots)
    return means, np.log(pivots).sum(axis=0) / -2, precisions


def row_blocks(observed: Array, k: int) -> Iterator[tuple[Array, Array]]:
    """Row numbers in cache-sized groups, each with its part of `observed`.

    Complete rows go together and get a single row of it, since they share one posterior covariance.
    """
    height = int(np.clip(BLOCK_CELLS // max(observed.shape[1], k * k), 128, 8192))
    is_complete = observed.all(axis=1)
    if len(observed) <= FEW_ROWS and not is_complete.all():
        is_complete = np.zeros(len(observed), bool)
    for complete in (True, False):
        rows = np.flatnonzero(is_complete == complete)
        for part in row_ranges(len(rows), height):
            yield rows[part], observed[rows[:1] if complete else rows[part]]


def repays_kernels(table: Array, k: int) -> bool:
    """A pass costs about as much as a plain fit of this many cells."""
    return repays_compiling((table.size + len(table) * k * k) * k, 1)


def with_ones(vectors: Array) -> Array:
    return np.vstack([vectors, np.ones(vectors.shape[1])])
