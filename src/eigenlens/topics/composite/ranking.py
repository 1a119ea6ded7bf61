"""The composite score's weights, and ranks."""

from typing import NamedTuple, Self

import numpy as np

from eigenlens.arrays import Array
from eigenlens.topics.standard_tables.solution import Solution

TIED = 1e-9  # scores are about 1 in size, and equal rows can differ by their rounding


class Formula(NamedTuple):
    weights: Array  # of the components, adding up to 1
    of_scores: Array  # the principal scores times this are the composite score
    of_features: Array  # and so are the standardised features times this

    @classmethod
    def of(cls, solution: Solution) -> Self:
        """Unrotated scores count as they are, and rotated ones with a variance of 1, as the textbooks have it."""
        weights = solution.shares / solution.shares.sum()
        of_scores = solution.from_scores @ weights if solution.rotation else weights
        return cls(weights, of_scores, solution.pca.axes.T @ of_scores)

    def scores(self, principal_scores: Array) -> Array:
        return principal_scores[:, : len(self.weights)] @ self.of_scores


def ranks(scores: Array, groups: Array | None = None) -> Array:
    """From 1 for the highest, within each group if there are any. Ties share the better rank."""
    groups = np.zeros(len(scores)) if groups is None else groups
    order, places = np.lexsort((-scores, groups)), np.arange(len(scores))
    starts_group = np.append(True, np.diff(groups[order]) != 0)
    starts_rank = starts_group | np.append(True, -np.diff(scores[order]) > TIED)
    first_of_rank, first_of_group = (np.maximum.accumulate(places * starts) for starts in (starts_rank, starts_group))
    found = np.empty(len(scores), np.int64)
    found[order] = first_of_rank - first_of_group + 1
    return found
