"""How a row's distances vary by chance, given which of its cells are observed.

With V the kept axes, U the residuals' factors and N their noise, all follows from the products of V and U over the
observed cells. Q is an orthonormal basis of V on those cells, and C = U'U + N the residuals' covariance there.
The first axis of a stack of matrices runs over rows, and `observed` holds 1.0 for an observed cell and 0.0 for a gap.
"""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.stats.stacks import inverse_cholesky, packed_products, packed_row, unpacked

RIDGE = 1e-10  # an axis with less than this of its own on a row's observed cells does not count as seen
MOST_PAIR_CELLS = 1 << 20
LEAST_OBSERVED = 0.1  # of a vector's squared length, for taking its gaps off to lose few digits
# Measured: up to these sizes, a vector operation across the rows beats a call to BLAS or LAPACK for each.
SMALL_PRODUCT, SMALL_FACTOR = 6, 20


class Gram:
    """The products of some vectors with each other, over each row's observed cells."""

    def __init__(self, vectors: Array) -> None:
        self.size = len(vectors)
        fits = self.size * (self.size + 1) // 2 * vectors.shape[1] <= MOST_PAIR_CELLS
        self.pairs = packed_products(vectors) if fits else None
        self.by_feature, self.complete = np.ascontiguousarray(vectors.T), vectors @ vectors.T

    def on(self, observed: Array) -> Array:
        if self.pairs is not None:
            return unpacked(self.pairs @ observed.T, self.size).transpose(2, 0, 1)
        return np.array([self._of_row(row) for row in observed])

    def _of_row(self, observed: Array) -> Array:
        if len(gaps := np.flatnonzero(observed == 0)) < len(observed) / 2:
            absent = self.by_feature.take(gaps, axis=0)
            products = self.complete - absent.T @ absent
            if (products.diagonal() >= LEAST_OBSERVED * self.complete.diagonal()).all():
                return products
        present = self.by_feature[observed > 0]
        return present.T @ present


class Patterns(NamedTuple):
    whitening: Array  # Q = whitening @ V
    seen: Array  # 1 for each vector of the basis, or 0 where the observed cells are too few to have it
    covariance: Array  # of a row's coordinates in Q: from the kept components and, with gaps, from the residuals
    spe_means: Array  # tr(MC), where M removes the basis
    spe_variances: Array  # 2 tr(MCMC)


class PatternProducts:
    """What every row's pattern is made from. `shares` are the kept components' variances."""

    def __init__(self, axes: Array, shares: Array, factors: Array, noise: Array) -> None:
        vectors, from_factors = np.vstack([axes, factors]), (factors**2).sum(axis=0)
        self.plain, self.with_noise = Gram(vectors), Gram(vectors * np.sqrt(noise))
        self.with_noise_twice = Gram(axes * noise)
        self.shares = shares
        self.with_own_noise = np.diag(shares) + (axes * noise) @ axes.T
        # The diagonal of C, and what each cell adds to the squares of C beyond those of U'U.
        self.of_cells = np.array([from_factors + noise, noise * (noise + 2 * from_factors)])

    def on(self, observed: Array) -> Patterns:
        k, plain = len(self.shares), self.plain.on(observed)
        to_basis, of_factors = whitening(plain[:, :k, :k]), plain[:, k:, k:]
        # Q V' and Q U', then Q N V' and Q N U'.
        on_axes, on_factors = np.split(_times(to_basis, plain[:, :k]), [k], axis=2)
        noise_on_axes, noise_on_factors = np.split(_times(to_basis, self.with_noise.on(observed)[:, :k]), [k], axis=2)
        along = _times(on_factors, on_factors.mT) + _times(noise_on_axes, to_basis.mT)  # Q C Q'
        seen = np.einsum("rij,rij->ri", on_axes, to_basis)

        # The noise along V is part of the components' own variance.
        weighted = (self.with_own_noise / 2 @ on_axes.transpose(1, 2, 0)).transpose(2, 0, 1)
        half = _times(weighted - noise_on_axes, on_axes.mT)
        covariance = along + half + half.mT
        variances = np.einsum("rkk->rk", covariance)
        variances[:] = np.abs(variances) * (1 + RIDGE) + self.shares[-1] * np.abs(1 - seen)

        trace, own_squares = self.of_cells @ observed.T
        squares_along = _inner(_times(on_factors, of_factors) + 2 * noise_on_factors, on_factors)  # of Q C
        squares_along += _inner(_times(to_basis, self.with_noise_twice.on(observed)), to_basis)
        squares = own_squares + _inner(of_factors, of_factors) - 2 * squares_along + _inner(along, along)
        return Patterns(to_basis, seen, covariance, trace - np.einsum("rkk->r", along), 2 * squares)


def whitening(products: Array, ridge: Array | float = 0.0) -> Array:
    """For each row's products of some vectors, the matrix that makes those orthonormal."""
    products = products.copy(order="K")
    squared_lengths = np.einsum("rkk->rk", products)
    squared_lengths += ridge + RIDGE * np.maximum(squared_lengths, RIDGE)
    if products.shape[1] > SMALL_FACTOR:
        return np.linalg.inv(np.linalg.cholesky(products))
    return _small_inverse_factors(products)


def mahalanobis(covariances: Array, vectors: Array) -> Array:
    """Each row's squared distance, under its own covariance."""
    if covariances.shape[1] > SMALL_FACTOR:
        return np.vecdot(vectors, np.linalg.solve(covariances, vectors[:, :, None])[:, :, 0])
    return (applied(_small_inverse_factors(covariances), vectors) ** 2).sum(axis=1)


def applied(matrices: Array, vectors: Array) -> Array:
    """Each row's matrix times its vector."""
    return np.einsum("rij,rj->ri", matrices, vectors)


def _small_inverse_factors(matrices: Array) -> Array:
    count, k, _ = matrices.shape
    packed = np.empty((k * (k + 1) // 2, count))
    for i in range(k):
        packed[packed_row(i)] = matrices[:, i, : i + 1].T
    return inverse_cholesky(packed, k).transpose(2, 0, 1)


def _times(first: Array, second: Array) -> Array:
    if first.shape[1] <= SMALL_PRODUCT:
        return np.einsum("rij,rjk->rik", first, second)
    return np.ascontiguousarray(first) @ np.ascontiguousarray(second)


def _inner(first: Array, second: Array) -> Array:
    return np.einsum("rij,rij->r", first, second)
