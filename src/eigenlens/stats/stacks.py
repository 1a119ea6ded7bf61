"""Many small matrices at once, one for each row of a table.

A stack of symmetric matrices is packed: row i(i+1)/2 + j holds entry (i, j), j <= i, of every matrix. With the
stack along the last axis, each step of a factorisation is one vector operation, where LAPACK would be called
once for every tiny matrix.
"""

from functools import cache

import numpy as np

from eigenlens.arrays import Array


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
    return packed.take(packed_places(k), axis=0)


@cache
def packed_places(k: int) -> Array:
    """Where each entry of a k x k matrix is in its packed form."""
    larger, smaller = np.maximum.outer(range(k), range(k)), np.minimum.outer(range(k), range(k))
    return larger * (larger + 1) // 2 + smaller


def each_times(matrices: Array, vectors: Array) -> Array:
    """Each unpacked matrix times its own column of `vectors`."""
    return np.einsum("abn,bn->an", matrices, vectors)


def inverse_cholesky(packed: Array, k: int) -> Array:
    """Lower-triangular T with T'T the inverse of each positive definite matrix, built a row at a time."""
    factor = np.zeros((k, k, packed.shape[1]))
    for i in range(k):
        row, known = packed[packed_row(i)], factor[:i, :i]
        border = each_times(known, row[:i])
        # Rounding can eat a whole pivot where a row has fewer cells than components and there is no noise.
        pivot = np.maximum(row[i] - np.einsum("an,an->n", border, border), 1e-14 * row[i])
        factor[i, i] = 1 / np.sqrt(pivot)
        factor[i, :i] = np.einsum("an,abn->bn", border * -factor[i, i], known)
    return factor


def solve_with(factor: Array, right: Array) -> Array:
    """T'T times each column."""
    if factor.shape[2] == 1:
        return factor[:, :, 0].T @ (factor[:, :, 0] @ right)
    return np.einsum("abn,an->bn", factor, each_times(factor, right))


def add_inverse(packed: Array, factor: Array) -> None:
    """Add T'T to the leading part of each packed matrix."""
    for i in range(len(factor)):
        packed[packed_row(i)] += np.einsum("cn,cbn->bn", factor[i:, i], factor[i:, : i + 1])
