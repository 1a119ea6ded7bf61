"""The part of the likelihood's curvature that the EM step gets wrong.

EM takes the latent positions as known. It therefore turns an axis towards a rival of nearly equal variance, and
resizes a component that is little above the noise, by a small part of what Newton's method would. For complete data
both curvatures are known in closed form, and with gaps they scale with the share of the cells observed.
"""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.pca.fit import fit
from eigenlens.pca.missing.posterior import LatentBlock, LatentModel

# Measured: the passes change little from a quarter of this to three times it.
LEAST_GAP = 0.02  # as a share of an eigenvalue
SPARE_RIVALS = 20


class Curvature(NamedTuple):
    rivals: Array  # the leading axes of the residuals, with zeros in their gaps
    variances: Array  # along them
    n_rows: int
    seen: float  # the share of a typical feature's cells

    @classmethod
    def at(cls, model: LatentModel, blocks: list[LatentBlock], seen: float) -> "Curvature":
        residuals, _ = model.residuals(blocks)
        pca = fit(residuals, min(*residuals.shape, model.rank + SPARE_RIVALS), center=False, tol=1e-2)
        return cls(pca.axes, pca.eigenvalues, len(residuals), seen)

    def missed_step(self, gradient: Array, loadings: Array, noise: float) -> Array:
        """What Newton's step adds to EM's, for orthogonal loadings and the gradient with respect to them."""
        sizes = np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1e-300)
        axes, signal, plain = loadings / sizes, (self.seen * sizes) ** 2, gradient * (noise / self.n_rows)
        others = self.rivals - (self.rivals @ axes.T) @ axes
        gaps = np.abs(signal + self.seen * noise - self.variances) + LEAST_GAP * self.variances + 1e-300
        turning = (plain @ others.T * self.variances / (self.seen * gaps)) @ others
        along = plain @ axes.T
        # Far from its best size, as when it is dying out, a component's curvature is set by how far.
        signal += noise * np.abs(along.diagonal())[:, None] / sizes
        return turning + (along * noise / (signal + signal.T + LEAST_GAP * noise)) @ axes
