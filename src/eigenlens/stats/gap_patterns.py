"""How a row's distances vary by chance, given which of its cells are observed.

With V the kept axes, U the residuals' factors and N their noise, all follows from the products of V and U over the
observed cells. Q is an orthonormal basis of V on those cells, and C = U'U + N the residuals' covariance there.
"""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array

RIDGE = 1e-10  # an axis with less than this of its own on a row's observed cells does not count as seen


class Patterns(NamedTuple):
    """The first axis of each array runs over rows."""

    whitening: Array  # Q = whitening @ V
    on_axes: Array  # Q V'
    on_factors: Array  # Q U'
    noise_on_axes: Array  # Q N V'
    noise_of_axes: Array  # V N V' over every cell, the same for all rows
    trace: Array  # of C
    squares: Array  # the sum of the squares of C
    squares_along: Array  # the same, of Q C

    @property
    def seen(self) -> Array:
        """1 for each vector of the basis, or 0 where the observed cells are too few to have it."""
        return np.einsum("rij,rij->ri", self.on_axes, self.whitening)

    @property
    def along(self) -> Array:
        """Q C Q'."""
        return self.on_factors @ self.on_factors.mT + self.noise_on_axes @ self.whitening.mT

    def covariance(self, shares: Array) -> Array:
        """Of a row's coordinates in Q: from the kept components and, unless it is complete, from the residuals."""
        # The noise along V is part of the components' own variance.
        shared = self.noise_on_axes @ self.on_axes.mT
        covariance = self.on_axes @ (np.diag(shares) + self.noise_of_axes) @ self.on_axes.mT
        covariance += self.along - shared - shared.mT
        variances = np.einsum("rkk->rk", covariance)
        variances += RIDGE * variances + shares[-1] * np.abs(1 - self.seen)
        return covariance

    def spe_moments(self) -> tuple[Array, Array]:
        """tr(MC) and 2 tr(MCMC), where M removes the basis."""
        along = self.along
        squares = self.squares - 2 * self.squares_along + _inner(along, along)
        return self.trace - np.einsum("rkk->r", along), 2 * squares


class Products(NamedTuple):
    """What every row's products are made from."""

    vectors: Array  # V over U
    weighted: Array  # V, U, VN, UN and VNN, transposed
    noise_of_axes: Array
    variances: Array  # the diagonal of C
    own_squares: Array  # what each cell adds to the squares of C, beyond those of U'U

    @classmethod
    def of(cls, axes: Array, factors: Array, noise: Array) -> "Products":
        vectors, from_factors = np.vstack([axes, factors]), (factors**2).sum(axis=0)
        weighted = np.vstack([vectors, vectors * noise, axes * noise**2]).T
        return cls(vectors, weighted, (axes * noise) @ axes.T, from_factors + noise, noise * (noise + 2 * from_factors))

    def on(self, observed: Array) -> Patterns:
        (m, p), k = self.vectors.shape, len(self.noise_of_axes)
        sums = ((self.vectors * observed[:, None, :]).reshape(-1, p) @ self.weighted).reshape(len(observed), m, -1)
        to_basis, of_factors = whitening(sums[:, :k, :k]), sums[:, k:, k:m]
        on_axes, on_factors, noise_on_axes, noise_on_factors, noise_twice = np.split(
            to_basis @ sums[:, :k], [k, m, m + k, 2 * m], axis=2
        )
        return Patterns(
            whitening=to_basis,
            on_axes=on_axes,
            on_factors=on_factors,
            noise_on_axes=noise_on_axes,
            noise_of_axes=self.noise_of_axes,
            trace=observed @ self.variances,
            squares=_inner(of_factors, of_factors) + observed @ self.own_squares,
            squares_along=_inner(on_factors @ of_factors + 2 * noise_on_factors, on_factors)
            + _inner(noise_twice, to_basis),
        )


def whitening(products: Array, ridge: Array | float = 0.0) -> Array:
    """For each row's products of some vectors, the matrix that makes those orthonormal."""
    products = products.copy()
    squared_lengths = np.einsum("rkk->rk", products)
    squared_lengths += ridge + RIDGE * np.maximum(squared_lengths, RIDGE)
    return np.linalg.inv(np.linalg.cholesky(products))


def _inner(first: Array, second: Array) -> Array:
    return np.einsum("rij,rij->r", first, second)
