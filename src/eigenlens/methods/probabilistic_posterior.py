"""What the observed cells of each row say about its latent position, for many rows at once.

A stack of symmetric matrices is packed: row i(i+1)/2 + j holds entry (i, j), j <= i, of every matrix. With the
stack along the last axis, each step of a factorisation is one vector operation, where LAPACK would be called
once for every tiny matrix.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array

BLOCK_CELLS = 2**17


class Posterior(NamedTuple):
    means: Array  # components x rows
    whitener: Array  # components x components x rows: the inverse Cholesky factor of each precision matrix
    squared_residuals: Array  # per row, over its observed cells, in units of the noise variance
    log_likelihoods: Array  # less log(noise_spread * sqrt(2 pi)) for each observed cell, which the caller knows


class LatentModel:
    """x = mean + z @ loadings + noise, with z and noise / noise_spread standard normal."""

    def __init__(self, mean: Array, loadings: Array, noise_spread: float) -> None:
        self.with_mean = np.vstack([loadings, mean])
        self.noise_spread = noise_spread
        self.whitened = loadings / noise_spread
        self.products = packed_products(self.whitened)

    def posterior(self, values: Array, weights: Array) -> Posterior:
        """A missing cell has value 0 and little or no weight. Rows with no gaps may share one row of `weights`."""
        k, weights = len(self.whitened), weights.astype(np.float64, copy=False)
        precision = self.products @ weights.T
        precision[packed_diagonal(k)] += 1
        whitener = inverse_cholesky(precision, k)
        projections = self.whitened @ values.T - (self.whitened * self.with_mean[-1]) @ weights.T
        means = solve_with(whitener, projections / self.noise_spread)
        # Formed cell by cell: the shortcut through the sum of squares cancels when the noise is small.
        residuals = with_ones(means).T @ self.with_mean
        residuals -= values
        residuals *= residuals
        squares = np.vecdot(residuals, weights) / self.noise_spread**2
        log_volume = np.log(np.einsum("aan->an", whitener)).sum(axis=0)
        return Posterior(means, whitener, squares, log_volume - (squares + (means * means).sum(axis=0)) / 2)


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
