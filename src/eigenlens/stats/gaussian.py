"""The Gaussian that a PCA implies: its own variance along each axis, and one noise variance in all other directions."""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.sources.capacity import require_memory


class Gaussian(NamedTuple):
    axes: Array
    variances: Array
    noise: float
    scale: Array  # what each feature was divided by

    def covariance(self) -> Array:
        return self._matrix(self._along_axes, self.noise, self.scale)

    def precision(self) -> Array:
        inverse = np.divide(1, self._along_axes, out=np.zeros(len(self.axes)), where=self._along_axes > 0)
        return self._matrix(inverse, 1 / self.noise if self.noise else 0, 1 / self.scale)

    def log_density(self, scores: Array, squared_norms: Array) -> Array:
        """From rows' scores and squared lengths. A Gaussian with no variance in some direction has no density."""
        (k, p), variances = self.axes.shape, self._along_axes
        if not (variances.all() and (self.noise or k == p)):
            return np.full(len(scores), -np.inf)
        distances = np.einsum("ij,ij,j->i", scores, scores, 1 / variances)
        log_determinant = np.log(variances).sum() + 2 * np.log(self.scale).sum()
        if k < p:
            distances += np.maximum(squared_norms - np.einsum("ij,ij->i", scores, scores), 0) / self.noise
            log_determinant += (p - k) * np.log(self.noise)
        return -(distances + log_determinant + p * np.log(2 * np.pi)) / 2

    @property
    def _along_axes(self) -> Array:
        return np.maximum(self.variances, self.noise)

    def _matrix(self, along_axes: Array, elsewhere: float, weights: Array) -> Array:
        """With each row and each column multiplied by its weight."""
        p = len(weights)
        way_out = "Work from components_, explained_variance_ and noise_variance_, which say the same, or use score."
        require_memory(8 * p * p, f"A {p:,} x {p:,} matrix of the features", way_out)
        matrix = (self.axes.T * (along_axes - elsewhere)) @ self.axes
        matrix[np.diag_indices_from(matrix)] += elsewhere
        matrix *= weights
        matrix *= weights[:, None]
        return matrix
