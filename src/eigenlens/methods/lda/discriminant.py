"""Fisher's linear discriminants, and the classifier that goes with them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.methods.lda.class_rows import Classified
from eigenlens.methods.lda.within import Within, estimated, shrunk_alike, shrunk_by_class
from eigenlens.solvers.conventions import orient
from eigenlens.solvers.planner import Plan
from eigenlens.sources.capacity import memory_budget, require_room_for_result
from eigenlens.sources.inputs import as_source
from eigenlens.threads import in_parallel, matmul, single_threaded_blas

# A discriminant this much weaker than the first is rounding.
NULL_RATIO = 1e-12
# Of the smaller of the covariance and the table: it, its scaled copy, its axes and the workspace.
COPIES = 4
CACHED_DECISIONS = 2**16


@dataclass(frozen=True, eq=False)
class Discriminant:
    """Scores have unit covariance within classes, and are centred on the prior-weighted mean of the class means."""

    classes: Array
    priors: Array
    standardiser: Standardiser
    axes: Array  # discriminants x features; all 0 for a null one
    centroids: Array  # classes x discriminants
    separations: Array  # each discriminant's variance between classes over that within: an F ratio
    plan: Plan

    @property
    def ratio(self) -> Array:
        return self.separations / (self.separations.sum() or 1)

    def transform(self, data: object) -> Array:
        source = as_source(data)
        with source.naming_bad_cells():
            return source.scores(self.standardiser, self.axes)

    def decisions(self, scores: Array) -> Array:
        """Each class's log posterior, less a constant of the row, from the leading discriminants given."""
        centroids, intercepts = self._planes(scores)
        require_room_for_result(len(scores), len(self.classes))
        decisions = matmul(scores, centroids.T)
        decisions += intercepts
        return decisions

    def log_posteriors(self, scores: Array) -> Array:
        def normalise(decisions: Array) -> Array:
            return decisions - np.log(np.exp(decisions).sum(axis=0))

        return self._from_shortfalls(scores, normalise)

    def posteriors(self, scores: Array) -> Array:
        def normalise(decisions: Array) -> Array:
            np.exp(decisions, out=decisions)
            decisions *= 1 / decisions.sum(axis=0)
            return decisions

        return self._from_shortfalls(scores, normalise)

    def classify(self, scores: Array) -> Array:
        (centroids, intercepts), best = self._planes(scores), np.empty(len(scores), np.intp)

        def fill(rows: slice) -> None:
            decisions = scores[rows] @ centroids.T
            decisions += intercepts
            decisions.argmax(axis=1, out=best[rows])

        in_parallel(fill, self._cached_ranges(len(scores)))
        return self.classes[best]

    def predictions(self, data: object) -> dict[str, Array | list[object]]:
        """A table of each row's likeliest class and the probability of every class."""
        posteriors = self.posteriors(self.transform(data))
        chances = {f"p_{name}": column for name, column in zip(self.classes.tolist(), posteriors.T, strict=True)}
        return {"predicted": self.classes[posteriors.argmax(axis=1)].tolist(), **chances}

    def _planes(self, scores: Array) -> tuple[Array, Array]:
        centroids = self.centroids[:, : scores.shape[1]]
        with np.errstate(divide="ignore"):
            return centroids, np.log(self.priors) - np.vecdot(centroids, centroids) / 2

    def _from_shortfalls(self, scores: Array, function: Callable[[Array], Array]) -> Array:
        """`function` gets each decision less its row's best, as classes x rows: NumPy is slow along short rows."""
        require_room_for_result(len(scores), len(self.classes))
        (centroids, intercepts), result = self._planes(scores), np.empty((len(scores), len(self.classes)))

        def fill(rows: slice) -> None:
            decisions = centroids @ scores[rows].T
            decisions += intercepts[:, None]
            decisions -= decisions.max(axis=0)
            result[rows] = function(decisions).T

        in_parallel(fill, self._cached_ranges(len(scores)))
        return result

    def _cached_ranges(self, n: int) -> list[slice]:
        return [*row_ranges(n, max(CACHED_DECISIONS // len(self.classes), 64))]


class Fit(NamedTuple):
    model: Discriminant
    within: Within
    rank: int  # of the covariance within classes


def fit_discriminant(
    data: object,
    codes: Array,
    classes: Array,
    *,
    priors: Array | None = None,
    shrinkage: float | str = 0.0,
    tol: float = 1e-4,
    units: Array | None = None,
    pool_by_priors: bool = False,
    estimate: Callable[[Array], Array] | None = None,
) -> Fit:
    """`codes` index `classes`, each of which has a row. A row whose code is negative is left out.

    A stream is not loaded, unless it has more features than rows or `estimate` needs each class's rows.
    `units` are the sizes that shrinkage takes to be alike.
    """
    source, counts = as_source(data), np.bincount(codes + 1, minlength=len(classes) + 1)[1:]
    n, p = int(counts.sum()), source.width
    wide = p > n and estimate is None
    table = Classified(source, codes, counts, wide=wide, at_hand=wide or estimate is not None)
    _check_size(n, p, len(classes))
    priors = counts / n if priors is None else priors
    weights, units = priors if pool_by_priors else counts / n, np.ones(p) if units is None else units
    with single_threaded_blas, source.naming_bad_cells():
        if estimate is not None:
            within = estimated(table, weights, estimate)
        elif isinstance(shrinkage, str):
            within = shrunk_by_class(table, weights, units)
        else:
            within = shrunk_alike(table, weights, shrinkage, units)
        return _separate(within, classes, priors, n, tol)


def _separate(within: Within, classes: Array, priors: Array, n: int, tol: float) -> Fit:
    """The discriminants are the principal axes of the class means, once the classes are whitened."""
    if not within.spreads.any():
        raise InputError("No feature varies within a class, so there is no spread to measure their distances by.")
    whitener, (c, p) = within.whitener(tol), within.means.shape
    # The pooled covariance has n - c degrees of freedom, as in R's MASS.
    unbiased, centre = ((n - c) / n) ** 0.5, priors @ within.means
    means = whitener.stretched((within.means - centre) / whitener.units) * unbiased
    _, sizes, directions = np.linalg.svd(np.sqrt(n * priors / (c - 1))[:, None] * means, full_matrices=False)
    sizes = np.where(sizes > NULL_RATIO * sizes[0], sizes, 0)[: c - 1]
    directions = directions[: c - 1]
    directions[sizes == 0] = 0
    axes = whitener.stretched(directions) / whitener.units * unbiased
    centroids = means @ directions.T * orient(axes)
    wide = within.factor is not None
    plan = Plan("svd" if wide else "covariance", "float64", Finding("lda_route_wide" if wide else "lda_route_tall"))
    standardiser = Standardiser(within.origin, centre, np.ones(p))
    model = Discriminant(classes, priors, standardiser, axes, centroids, sizes**2, plan)
    return Fit(model, within, p if whitener.rest else len(whitener.axes))


def folds_of(codes: Array, count: int) -> Array:
    """A fold for each row, with every class spread evenly over the folds. The same each time."""
    shuffled = np.random.default_rng(0).permutation(len(codes))
    folds = np.empty(len(codes), int)
    folds[shuffled[np.argsort(codes[shuffled], kind="stable")]] = np.arange(len(codes)) % count
    return folds


def _check_size(n: int, p: int, c: int) -> None:
    if c < 2:
        raise InputError("The labels hold only one class, and LDA needs at least two to tell apart.")
    if n <= c:
        raise InputError(
            f"The number of samples must be more than the number of classes, but each of the {n:,} has its own. "
            "Use a label that groups the samples."
        )
    if COPIES * 8 * p * min(n, p) > memory_budget():
        raise InputError(
            f"LDA of {n:,} samples and {p:,} features needs more memory than a fit may use. "
            "Keep fewer features (--top-variable), or reduce them with PCA first."
        )
