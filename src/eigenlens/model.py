"""The result of a fit, whatever the route or storage."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import InputError
from eigenlens.solvers.planner import Plan
from eigenlens.sources.base import Source
from eigenlens.sources.inputs import as_source


@dataclass(frozen=True, eq=False)
class Decomposition:
    """The leading principal axes of a standardised table.

    Sizes are held as standard deviations, which stay in range where variances would overflow or vanish.

    Attributes
    ----------
    axes : ndarray of shape (n_components, n_features)
        Orthonormal rows; float32 for float32 input.
    spreads : ndarray of shape (n_components,)
        The standard deviation of each component's scores; exactly 0 for a null component.
    total_spread : float
        The square root of the standardised table's total variance.
    standardiser : Standardiser
        The map from raw rows to centred and scaled ones.
    column_spreads : ndarray of shape (n_features,)
        Each feature's standard deviation in original units; exactly 0 if it is constant.
    n_samples : int
        The rows, but for those of weight 0.
    accuracy : ndarray of shape (n_components,)
        A bound on each component's relative error.
    plan : Plan
        The route that gave the result, and why it was taken.
    rest_spread : float or None
        Like `total_spread`, of what the components leave out. None where it is found by subtraction.
    total_weight : float or None
        After a weighted fit, the rows that the weights stand for. Variances have this less 1 as their divisor.
    effective_samples : float or None
        After a weighted fit, the rows of an unweighted table that is as noisy.

    Examples
    --------
    >>> from eigenlens import PCA
    >>> model = PCA().fit([[-2, 0], [0, -1], [0, 1], [2, 0]]).decomposition_
    >>> model.variance_ratio.round(2).tolist(), model.truncate(1).n_components
    ([0.8, 0.2], 1)
    """

    axes: Array
    spreads: Array
    total_spread: float
    standardiser: Standardiser
    column_spreads: Array
    n_samples: int
    accuracy: Array
    plan: Plan
    rest_spread: float | None = None
    total_weight: float | None = None
    effective_samples: float | None = None

    @property
    def n_components(self) -> int:
        return len(self.axes)

    @property
    def rank(self) -> int:
        """How many of the components are not null."""
        return int(np.count_nonzero(self.spreads))

    @property
    def n_features(self) -> int:
        return self.axes.shape[1]

    @property
    def eigenvalues(self) -> Array:
        return self.spreads**2

    @property
    def variance_ratio(self) -> Array:
        return (self.spreads / self.total_spread) ** 2

    @property
    def total_variance(self) -> float:
        return self.total_spread * self.total_spread

    @property
    def residual_variance(self) -> float:
        """The variance that the components leave out."""
        if self.rest_spread is None:
            return max(0.0, self.total_variance - float(self.eigenvalues.sum()))
        return self.rest_spread * self.rest_spread

    @property
    def mean(self) -> Array:
        return self.standardiser.mean

    @property
    def scale(self) -> Array:
        """What each centred feature is divided by."""
        return 1 / self.standardiser.factor

    def truncate(self, k: int) -> "Decomposition":
        """The first k components."""
        rest = None if self.rest_spread is None else math.hypot(self.rest_spread, *self.spreads[k:])
        return replace(self, axes=self.axes[:k], spreads=self.spreads[:k], accuracy=self.accuracy[:k], rest_spread=rest)

    def transform(self, data: object) -> Any:
        """The scores of an array, sparse matrix, frame or source whose columns are in the model's order."""
        with self._source(data) as source:
            return source.scores(self.standardiser, self.axes)

    def transform_with_norms(self, data: object) -> tuple[Array, Array]:
        """Float64 scores, and each standardised row's squared length. Sparse data stays sparse."""
        with self._source(data) as source:
            return source.scores_with_norms(self.standardiser, self.axes)

    def reconstruct(self, scores: Array) -> Array:
        """Rows in original units, from the scores of the leading components."""
        return self.standardiser.undo(scores @ self.axes[: scores.shape[1]].astype(np.float64, copy=False))

    @contextmanager
    def _source(self, data: object) -> Iterator[Source]:
        source = as_source(data)
        if source.width != self.n_features:
            raise InputError(f"The data has {source.width} columns, but the model was fitted on {self.n_features}.")
        with source.naming_bad_cells():
            yield source
