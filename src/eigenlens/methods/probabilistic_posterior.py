"""What the observed cells of each row say about its latent position, for many rows at once.

A stack of symmetric matrices is packed: row i(i+1)/2 + j holds entry (i, j), j <= i, of every matrix. With the
stack along the last axis, each step of a factorisation is one vector operation, where LAPACK would be called
once for every tiny matrix.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from eigenlens.arrays import Array

BLOCK_CELLS = 2**18
FEW_GAPS = 0.15  # measured: below this share, summing over the gaps beats a dense product
SHARP = 1e3  # a ratio of signal to noise variance


class Posterior(NamedTuple):
    means: Array  # components x rows
    whitener: Array  # components x components x rows: the inverse Cholesky factor of each precision matrix
    squared_residuals: Array  # per row, over its observed cells, in units of the noise variance
    log_likelihoods: Array  # less log(noise_spread * sqrt(2 pi)) for each observed cell, which the caller knows


class Pattern:
    """Sums over the observed cells of a block. Rows with no gaps may share a single row of `observed`.

    Where gaps are few, it is quicker to sum over all cells and take the gaps off, if cancellation does no harm.
    """

    def __init__(self, observed: Array) -> None:
        self.observed, self.gaps = observed, None
        if observed.size > 20_000 and np.count_nonzero(observed) > (1 - FEW_GAPS) * observed.size:
            rows, columns = np.divmod(np.flatnonzero(~observed), observed.shape[1])
            starts = np.searchsorted(rows, np.arange(len(observed) + 1))
            self.gaps = csr_array((np.ones(len(rows)), columns, starts), shape=observed.shape)

    def by_row(self, per_feature: Array, exactly: bool) -> Array:
        if self.gaps is None or exactly:
            return per_feature @ self.observed.T.astype(np.float64)
        return np.subtract(per_feature.sum(axis=1)[:, None], (self.gaps @ per_feature.T).T, order="C")

    def by_feature(self, per_row: Array, total: Array) -> Array:
        """`total` is `per_row` summed over all rows."""
        if len(self.observed) == 1:
            return total[:, None] * self.observed
        if self.gaps is None:
            return per_row @ self.observed.astype(np.float64)
        return total[:, None] - (self.gaps.T @ per_row.T).T


class LatentModel:
    """x = mean + z @ loadings + noise, with z and noise / noise_spread standard normal.

    An observed cell has weight 1, and a missing one is a 0 with its feature's weight in `faint`.
    """

    def __init__(self, mean: Array, loadings: Array, noise_spread: float, faint: Array | None = None) -> None:
        self.rank, self.with_mean, self.noise = len(loadings), np.vstack([loadings, mean]), noise_spread**2
        self.faint = np.zeros(len(mean)) if faint is None else faint
        products = packed_products(self.with_mean / noise_spread)
        self.if_observed, self.regardless = products * (1 - self.faint), products @ self.faint
        self.regardless[packed_diagonal(self.rank)] += 1
        self.is_sharp = np.vdot(self.with_mean, self.with_mean) > SHARP * len(mean) * self.noise

    def posterior(self, values: Array, pattern: Pattern) -> Posterior:
        """`values` is 0 in the pattern's gaps."""
        k = self.rank
        sums = pattern.by_row(self.if_observed, self.is_sharp)  # the precision matrix, bordered by the mean's terms
        sums += self.regardless[:, None]
        whitener = inverse_cholesky(sums, k)
        cross = self.with_mean @ values.T / self.noise
        projections = cross[:k] - sums[packed_row(k)][:k]
        means = solve_with(whitener, projections)
        lengths = np.einsum("an,an->n", means, means)
        if self.is_sharp:  # the shortcut would cancel, so the residuals are formed cell by cell
            residuals = with_ones(means).T @ self.with_mean - values
            squares = np.vecdot(residuals * residuals, np.where(pattern.observed, 1, self.faint)) / self.noise
        else:
            about_mean = np.vecdot(values, values) / self.noise - 2 * cross[k] + sums[-1]
            squares = about_mean - np.einsum("an,an->n", projections, means) - lengths
        log_volume = np.log(np.einsum("aan->an", whitener)).sum(axis=0)
        return Posterior(means, whitener, squares, log_volume - (squares + lengths) / 2)


def row_blocks(observed: Array, k: int) -> Iterator[tuple[Array, bool]]:
    """Row numbers in cache-sized groups. Complete rows go together, since they share one posterior covariance."""
    height = int(np.clip(BLOCK_CELLS // max(observed.shape[1], k * k), 128, 8192))
    is_complete = observed.all(axis=1)
    for complete in (True, False):
        rows = np.flatnonzero(is_complete == complete)
        yield from ((rows[start : start + height], complete) for start in range(0, len(rows), height))


def with_ones(vectors: Array) -> Array:
    return np.vstack([vectors, np.ones(vectors.shape[1])])


def packed_row(i: int) -> slice:
    return slice(i * (i + 1) // 2, (i + 1) * (i + 2) // 2)


def packed_diagonal(k: int) -> Array:
    return np.cumsum(np.arange(1, k + 1)) - 1


def packed_products(vectors: Array) -> Array:
    """The outer product of each column with itself."""
    k = len(vectors)
    products = np.empty((k * (k + 1) // 2, vectors.shape[1]))
    for i in range(k):
        np.multiply(vectors[: i + 1], vectors[i], out=products[packed_row(i)])
    return products


def unpacked(packed: Array, k: int) -> Array:
    larger, smaller = np.maximum.outer(range(k), range(k)), np.minimum.outer(range(k), range(k))
    return packed[larger * (larger + 1) // 2 + smaller]


def packed_times(packed: Array, vectors: Array) -> Array:
    """Each matrix times its own column of `vectors`."""
    product = np.zeros_like(vectors)
    for i in range(len(vectors)):
        row = packed[packed_row(i)]
        product[i] = np.einsum("an,an->n", row, vectors[: i + 1])
        product[:i] += row[:i] * vectors[i]
    return product


def inverse_cholesky(packed: Array, k: int) -> Array:
    """Lower-triangular T with T'T the inverse of each positive definite matrix, built a row at a time."""
    factor = np.zeros((k, k, packed.shape[1]))
    for i in range(k):
        row, known = packed[packed_row(i)], factor[:i, :i]
        border = np.einsum("abn,bn->an", known, row[:i])
        # Rounding can eat a whole pivot where a row has fewer cells than components and there is no noise.
        pivot = np.maximum(row[i] - np.einsum("an,an->n", border, border), 1e-14 * row[i])
        factor[i, i] = 1 / np.sqrt(pivot)
        factor[i, :i] = np.einsum("an,abn->bn", border * -factor[i, i], known)
    return factor


def solve_with(factor: Array, right: Array) -> Array:
    """T'T times each column."""
    if factor.shape[2] == 1:
        return factor[:, :, 0].T @ (factor[:, :, 0] @ right)
    return np.einsum("abn,an->bn", factor, np.einsum("abn,bn->an", factor, right))


def add_inverse(packed: Array, factor: Array) -> None:
    """Add T'T to the leading part of each packed matrix."""
    for i in range(len(factor)):
        packed[packed_row(i)] += np.einsum("cn,cbn->bn", factor[i:, i], factor[i:, : i + 1])
