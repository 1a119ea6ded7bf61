"""The kept components as factors: with unit variance, and perhaps rotated. Matrices are features x components."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.model import Decomposition
from eigenlens.stats import meaning
from eigenlens.stats.spectrum import standardised_spreads
from eigenlens.topics.standard_tables.oblique import oblimin, promax

OBLIQUE = {"promax": promax, "oblimin": oblimin}


@dataclass(frozen=True, eq=False)
class Solution:
    pca: Decomposition  # the kept components
    rotation: str | None
    turning: Array  # the pattern is the loadings times this

    @classmethod
    def of(cls, pca: Decomposition, rotation: str | None, *, sums_positive: bool = False) -> Self:
        """Rotated components come largest first. Each has its largest loading positive, or else their sum."""
        plain = cls(pca, None, np.eye(pca.n_components))
        if rotation is None:
            return plain
        turning = meaning.varimax(pca).matrix
        if rotation in OBLIQUE:
            if pca.rank < pca.n_components:
                raise InputError(f"Only {pca.rank} components have any variance to rotate. Give -k {pca.rank} or less.")
            turning = OBLIQUE[rotation](plain.loadings / pca.total_spread, turning)
        turned = cls(pca, rotation, turning)
        pattern = turned.pattern
        deciding = pattern.sum(axis=0) if sums_positive else pattern[abs(pattern).argmax(axis=0), range(len(turning))]
        order = np.argsort(-turned.shares, kind="stable")
        return cls(pca, rotation, (turning * np.where(deciding < 0, -1, 1))[:, order])

    @property
    def is_oblique(self) -> bool:
        return self.rotation in OBLIQUE

    @property
    def prefix(self) -> str:
        return "RC" if self.rotation else "PC"

    @cached_property
    def loadings(self) -> Array:
        """Before any rotation: each eigenvector times the root of its eigenvalue."""
        return self.pca.axes.T * self.pca.spreads.astype(np.float64)

    @cached_property
    def pattern(self) -> Array:
        return self.loadings @ self.turning

    @property
    def correlations(self) -> Array:
        """Among the components."""
        return np.linalg.inv(self.turning.T @ self.turning)

    @property
    def structure(self) -> Array:
        return self.pattern @ self.correlations

    @property
    def communalities(self) -> Array:
        return np.minimum(meaning.variable_cos2(self.pca).sum(axis=1, dtype=np.float64), 1)

    @property
    def shares(self) -> Array:
        """Of the total variance. Correlated components divide what they have in common, so that these add up."""
        relative = self.pattern / self.pca.total_spread
        return (self.correlations * (relative.T @ relative)).sum(axis=0)

    @property
    def variances(self) -> Array:
        return self.shares * self.pca.total_variance

    @property
    def from_scores(self) -> Array:
        """The principal scores times this are these components' scores, of variance 1."""
        spreads = self.pca.spreads.astype(np.float64)
        return np.linalg.inv(self.turning).T / np.where(spreads > 0, spreads, np.inf)[:, None]

    @property
    def coefficients(self) -> Array:
        """The same for the standardised features."""
        return standardised_spreads(self.pca)[:, None] * (self.pca.axes.T @ self.from_scores)

    @property
    def by_strongest(self) -> Array:
        """The features' positions, grouped by the component that each loads on most, and the highest first."""
        sizes = abs(self.pattern)
        return np.lexsort((-sizes.max(axis=1), sizes.argmax(axis=1)))
