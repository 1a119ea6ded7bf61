"""Finding the nearest known face, from scores on the eigenfaces."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import cached_rows, row_ranges
from eigenlens.methods.lda.discriminant import fit_discriminant

# A few images of each person give a poor covariance, so Fisherfaces go halfway to treating all directions alike.
FISHER_SHRINKAGE = 0.5


class MatchRule(NamedTuple):
    """How faces are compared."""

    method: str  # "eigen" or "fisher"
    metric: str  # "euclidean" or "cosine"
    k: int  # eigenfaces


@dataclass(frozen=True, eq=False)
class Matcher:
    """The known images, to look new ones up among."""

    recipe: MatchRule
    fisher_axes: Array | None  # discriminants x eigenfaces
    gallery: Array  # the known images' scores
    codes: Array  # their people

    @classmethod
    def of(cls, scores: Array, codes: Array, rule: MatchRule) -> "Matcher":
        gallery, axes = scores[:, : rule.k], None
        if rule.method == "fisher":
            people, places = np.unique(codes, return_inverse=True)
            axes = fit_discriminant(gallery, places, people, shrinkage=FISHER_SHRINKAGE).model.axes
        return cls(rule, axes, gallery, codes)

    def nearest(self, scores: Array) -> tuple[Array, Array]:
        """The place in the gallery of each row's nearest image, and the distance to it."""
        known, rows = self._placed(self.gallery), self._placed(scores)
        half_squares = np.sum(known**2, axis=1) / 2
        places = np.empty(len(rows), int)
        for part in row_ranges(len(rows), max(cached_rows(len(known)), 64)):
            places[part] = np.argmin(half_squares - rows[part] @ known.T, axis=1)
        distances = np.linalg.norm(rows - known[places], axis=1)
        return places, distances**2 / 2 if self.recipe.metric == "cosine" else distances

    def _placed(self, scores: Array) -> Array:
        """The rows in a space where the nearest by the rule is the nearest in a straight line."""
        rows = scores[:, : self.recipe.k].astype(np.float64)
        if self.fisher_axes is not None:
            rows = rows @ self.fisher_axes.T
        if self.recipe.metric == "cosine":
            rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.finfo(float).tiny)
        return rows
