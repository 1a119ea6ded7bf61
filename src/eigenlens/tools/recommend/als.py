"""Alternating least squares on the observed ratings, which are standardised to mean 0 and spread 1.

Each user and item is one float32 row: its bias, then its factors. A rating is modelled as the two biases plus the
product of the factors. A few conjugate-gradient steps from the last answer stand in for each exact solve, so a
sweep costs ratings x factors, with no factors x factors matrix for each row.
"""

from copy import copy
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.sources.memory import repays_compiling
from eigenlens.threads import in_parallel, matmul, single_threaded_blas

RATINGS_A_BLOCK = 50_000
ROWS_A_BLOCK = 4096
ENTRIES_A_RATING = 17  # measured: compiling saves a rating as much time as it does this many cells of a sparse PCA
WATCHED_PAIRS = 4000
MAX_SWEEPS = 200
NO_TARGETS = np.empty(0, np.float32)
# A sweep that moves the predictions by less than this share of the noise that the penalty implies is the last.
SETTLED = 0.01
STILL_GROWING = 1.03  # the largest factor, from one sweep to the next
REVIVED_SIZE = 0.05  # of the penalty


class Penalty(NamedTuple):
    """The weights of the ridge penalties."""

    factors: float
    biases: float


class RatingFactors(NamedTuple):
    """One row for each user and each item: its bias, then its factors."""

    users: Array
    items: Array

    @property
    def rank(self) -> int:
        return self.users.shape[1] - 1

    def sizes(self) -> Array:
        """How much each factor adds to the ratings. A fit leaves them close to orthogonal, largest first."""
        return np.linalg.norm(self.users[:, 1:], axis=0) * np.linalg.norm(self.items[:, 1:], axis=0)

    def truncate(self, rank: int) -> "RatingFactors":
        return RatingFactors(self.users[:, : rank + 1].copy(), self.items[:, : rank + 1].copy())

    def predict(self, users: Array, items: Array) -> Array:
        """Standardised ratings for pairs of row numbers."""
        predictions = np.empty(len(users))
        for part in row_ranges(len(users), ROWS_A_BLOCK):
            left, right = self.users.take(users[part], axis=0), self.items.take(items[part], axis=0)
            predictions[part] = left[:, 0] + right[:, 0] + _row_dots(left[:, 1:], right[:, 1:])
        return predictions


def user_weights(counts: int | Array, typical_count: float) -> Array:
    """What multiplies each user's penalty on factors. Without it, heavy raters fit their own noise."""
    return np.sqrt(np.maximum(counts, 1) / typical_count)


def as_features(rows: Array) -> Array:
    """The other side's rows as regressors: a 1 to carry the bias, then the factors."""
    features = rows.copy()
    features[:, 0] = 1
    return features


class _Side:
    """The ratings by user or by item, in blocks of rows."""

    def __init__(self, ratings: csr_array, weights: Array) -> None:
        self.weights = weights.astype(np.float32)[:, None]
        self.column_shares = (np.bincount(ratings.indices, minlength=ratings.shape[1]) / ratings.nnz).astype(np.float32)
        self.counts = np.diff(ratings.indptr)
        self.compiled = repays_compiling(len(weights), ratings.shape[1], ENTRIES_A_RATING * ratings.nnz)
        by_ratings = np.searchsorted(ratings.indptr, range(0, ratings.nnz, RATINGS_A_BLOCK))
        edges = sorted({*by_ratings.tolist(), *range(0, len(weights), ROWS_A_BLOCK), len(weights)})
        self.blocks = [(rows, ratings[rows]) for rows in map(slice, edges, edges[1:])]

    def improve(self, own: Array, other: Array, penalty: Penalty, steps: int) -> None:
        """Move each row of `own` towards its ridge regression on `other`."""
        features, other_biases = as_features(other), other[:, 0].copy()
        typical_squares = self.column_shares @ (features * features)

        def improve_block(block: tuple[slice, csr_array]) -> None:
            rows, ratings = block
            ridge = np.repeat(self.weights[rows] * np.float32(penalty.factors), own.shape[1], axis=1)
            ridge[:, 0] = penalty.biases
            preconditioner = 1 / (ridge + self.counts[rows, None].astype(np.float32) * typical_squares)
            targets = ratings.data - other_biases.take(ratings.indices)
            residual = -self._gradients(ratings, targets, own[rows], features, ridge)
            direction, previous = np.zeros_like(residual), np.ones(len(residual), np.float32)
            for _ in range(steps):
                scaled = residual * preconditioner
                size = _row_dots(residual, scaled)
                size[size < 1e-20] = 0  # solved: going on would divide rounding errors by each other
                direction *= _ratio(size, previous)
                direction += scaled
                image = self._gradients(ratings, NO_TARGETS, direction, features, ridge)
                length, previous = _ratio(size, _row_dots(direction, image)), size
                own[rows] += length * direction
                residual -= length * image

        if self.compiled:
            in_parallel(improve_block, self.blocks)
        else:
            for block in self.blocks:
                improve_block(block)

    def _gradients(self, ratings: csr_array, targets: Array, vectors: Array, features: Array, ridge: Array) -> Array:
        """Of each row's ridge regression at `vectors`. With no targets, this is the normal matrix times `vectors`."""
        totals = ridge * vectors
        if self.compiled:
            from eigenlens.tools.recommend.kernel import add_gradients

            add_gradients(ratings.indptr, ratings.indices, targets, vectors, features, totals)
            return totals
        fitted = _row_dots(np.repeat(vectors, np.diff(ratings.indptr), axis=0), features.take(ratings.indices, axis=0))
        return totals + _with_data(ratings, fitted - targets if len(targets) else fitted) @ features


class Completion:
    """One set of ratings, ready to be fitted at any penalty."""

    def __init__(self, ratings: csr_array) -> None:
        n_users, n_items = ratings.shape
        self.ratings = ratings
        self.by_user = _Side(ratings, user_weights(np.diff(ratings.indptr), ratings.nnz / n_users))
        self.by_item = _Side(ratings.T.tocsr(), np.ones(n_items))
        # Roughly the largest singular value that these cells would have if they held noise of spread 1.
        self.noise_edge = float(np.sqrt(ratings.nnz / n_users) + np.sqrt(ratings.nnz / n_items))
        random = np.random.default_rng(0)
        self.watched = random.integers(n_users, size=WATCHED_PAIRS), random.choice(ratings.indices, WATCHED_PAIRS)

    def biases(self, penalty: float) -> RatingFactors:
        """The model with no factors."""
        pattern = _with_data(self.ratings, np.ones(self.ratings.nnz, np.float32))
        user_sums, item_sums = self.ratings.sum(axis=1), self.ratings.sum(axis=0)
        users, transposed = np.zeros(len(user_sums), np.float32), pattern.T
        for _ in range(MAX_SWEEPS):
            items = ((item_sums - transposed @ users) / (self.by_item.counts + penalty)).astype(np.float32)
            updated = ((user_sums - pattern @ items) / (self.by_user.counts + penalty)).astype(np.float32)
            change, users = np.std(updated - users), updated
            if change < 1e-3:
                break
        return RatingFactors(users[:, None], items[:, None])

    def random_start(self, biases: RatingFactors, rank: int) -> RatingFactors:
        random = np.random.default_rng(0)
        users = 0.1 * random.standard_normal((len(biases.users), rank), np.float32)
        items = np.zeros((len(biases.items), rank), np.float32)
        return RatingFactors(np.hstack([biases.users, users]), np.hstack([biases.items, items]))

    def fit(self, start: RatingFactors, penalty: Penalty, settled: float = SETTLED) -> RatingFactors:
        """Improve the items and the users in turn, until the predictions for some watched pairs stop moving."""
        fitted = RatingFactors(start.users.copy(), start.items.copy())
        before, size = fitted.predict(*self.watched), 0.0
        with single_threaded_blas:
            for _ in range(MAX_SWEEPS):
                previous, size = size, self._rebalance(fitted, REVIVED_SIZE * penalty.factors)
                self.by_item.improve(fitted.items, fitted.users, penalty, steps=1)
                self.by_user.improve(fitted.users, fitted.items, penalty, steps=2)
                after = fitted.predict(*self.watched)
                # RatingFactors that are only beginning to grow do not yet show in the predictions.
                is_growing = not previous or size > STILL_GROWING * previous
                if not is_growing and np.std(after - before) < max(settled * penalty.factors / self.noise_edge, 1e-5):
                    break
                before = after
        return fitted

    def _rebalance(self, fitted: RatingFactors, smallest: float) -> float:
        """Share each component's size equally between the sides: the same predictions for the least penalty.

        Sweeps alone do this very slowly. A component that has all but died is revived, in case it is needed now.
        Returns the size of the largest.
        """
        users, items = fitted.users[:, 1:], fitted.items[:, 1:]
        if not (items.any() and users.any()):
            return smallest
        roots = []
        for rows in (users * np.sqrt(self.by_user.weights), items):
            gram = (rows.T @ rows).astype(np.float64)
            roots.append(np.linalg.cholesky(gram + (1e-6 * np.trace(gram) + 1e-20) * np.eye(len(gram))))
        left, sizes, right = np.linalg.svd(roots[0].T @ roots[1])
        for rows, root, turn in zip((users, items), roots, (left, right.T), strict=True):
            mixing = np.linalg.solve(root.T, turn) * np.sqrt(np.maximum(sizes, smallest))
            rows[:] = matmul(rows, mixing.astype(np.float32))
        return max(float(sizes[0]), smallest)


def _with_data(pattern: csr_array, data: Array) -> csr_array:
    matrix = copy(pattern)  # the constructor's checks take longer than a small product
    matrix.data = data
    return matrix


def _row_dots(left: Array, right: Array) -> Array:
    return np.einsum("ij,ij->i", left, right)


def _ratio(above: Array, below: Array) -> Array:
    """As a column, with 0 for the rows that are solved."""
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)[:, None]
