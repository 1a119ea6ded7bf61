"""Low-rank completion of ratings: PCA with biases, fitted to the few cells that users have filled in."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.threads import single_threaded_blas
from eigenlens.tools.recommend.als import Completion, Penalty, RatingFactors, as_features, user_weights
from eigenlens.tools.recommend.ids import UNKNOWN, Id, Ids, first_few
from eigenlens.tools.recommend.search import FEWEST_RATINGS, USUAL_BIAS_PENALTY, HeldOutErrors, choose_penalty

MOST_FACTORS = 512
# Shrinks the similarity of an item with few ratings, whose direction is mostly chance: this many ratings halve it.
RATINGS_TO_TRUST = 10


class Taste(NamedTuple):
    """All that the model knows of one user."""

    factors: Array  # the bias first
    rated: Array  # the rows of the items that they rated


class Ranking(NamedTuple):
    """Items, best first."""

    rows: Array
    scores: Array


@dataclass(frozen=True, eq=False)
class RatingModel:
    """rating = mean + spread * (user's bias + item's bias + user's factors . item's factors), within the range seen."""

    users: Ids
    items: Ids
    factors: RatingFactors
    mean: float
    spread: float
    lowest: float
    highest: float
    penalty: Penalty
    rated_starts: Array  # user u rated the items rated_items[rated_starts[u] : rated_starts[u + 1]]
    rated_items: Array
    item_counts: Array
    validation: HeldOutErrors | None
    findings: tuple[Finding, ...]

    @property
    def rank(self) -> int:
        return self.factors.rank

    def predict(self, users: Array, items: Array) -> Array:
        """Ratings for pairs of rows. An UNKNOWN user or item is an average one, so only the other's bias counts."""
        user_biases = np.where(users == UNKNOWN, 0, self.factors.users[users, 0])
        item_biases = np.where(items == UNKNOWN, 0, self.factors.items[items, 0])
        both = (users != UNKNOWN) & (items != UNKNOWN)
        return self.in_rating_units(np.where(both, self.factors.predict(users, items), user_biases + item_biases))

    def in_rating_units(self, standardised: Array) -> Array:
        return (self.mean + self.spread * standardised.astype(np.float64)).clip(self.lowest, self.highest)

    def taste(self, user: int) -> Taste:
        """Of the user in this row. An UNKNOWN one is average, and has rated nothing."""
        if user == UNKNOWN:
            return Taste(np.zeros(self.rank + 1, np.float32), self.rated_items[:0])
        return Taste(self.factors.users[user], self.rated_items[self.rated_starts[user] : self.rated_starts[user + 1]])

    def fold_in(self, items: Array, ratings: Array) -> Taste:
        """A new user's taste: the regression that the fit solves for each user, with the items held fixed."""
        rows = self.factors.items[items].astype(np.float64)
        weight = user_weights(len(items), len(self.rated_items) / len(self.users))
        ridge = np.diag([self.penalty.biases, *np.full(self.rank, weight * self.penalty.factors)])
        features, targets = as_features(rows), (ratings - self.mean) / self.spread - rows[:, 0]
        return Taste(np.linalg.solve(features.T @ features + ridge, features.T @ targets).astype(np.float32), items)

    def scores(self, taste: Taste) -> Array:
        """Standardised ratings of every item. Not clipped, so that favourites do not tie."""
        return taste.factors[1:] @ self.factors.items[:, 1:].T + self.factors.items[:, 0] + taste.factors[0]

    def recommend(self, taste: Taste, n: int) -> Ranking:
        """The n unrated items with the highest expected ratings."""
        scores = self.scores(taste)
        rows = best_rows(scores, n, excluded=taste.rated)
        return Ranking(rows, self.in_rating_units(scores[rows]))

    def most_alike(self, item: int, n: int) -> Ranking:
        """The n items whose factors have the largest cosine with this row's, shrunk for those with few ratings."""
        if not self.rank:
            raise InputError("These ratings show no pattern of taste, so no items are alike. More ratings are needed.")
        factors = self.factors.items[:, 1:].astype(np.float64)
        lengths = np.linalg.norm(factors, axis=1)
        cosines = factors @ factors[item] / np.maximum(lengths * lengths[item], 1e-30)
        similarities = cosines * self.item_counts / (self.item_counts + RATINGS_TO_TRUST)
        rows = best_rows(similarities, n, excluded=np.array([item]))
        return Ranking(rows, similarities[rows])

    def item_row(self, item: Id) -> int:
        """The row of an item that must be known."""
        if (row := self.items.row(item, "item")) == UNKNOWN:
            raise InputError(f"Item {item!r} is not among the rated items, which begin {first_few(self.items.values)}.")
        return row


def best_rows(scores: Array, n: int, *, excluded: Array | None = None) -> Array:
    """The rows of the n highest scores, best first, without the excluded ones. Ties go to the first."""
    if not isinstance(n, Integral) or n < 0:
        raise InputError(f"The number of items to list must be a whole number, 0 or more, not {n!r}.")
    allowed = np.ones(len(scores), bool)
    if excluded is not None:
        allowed[excluded] = False
    if 0 < n < np.count_nonzero(allowed):
        allowed &= scores >= np.partition(scores[allowed], -n)[-n]
    rows = np.flatnonzero(allowed)
    return rows[np.argsort(-scores[rows], kind="stable")[:n]]


def rating_values(ratings: ArrayLike) -> Array:
    """The ratings as one column of floats, with NaN for a blank."""
    try:
        values = np.asarray(ratings, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Ratings must be numbers: {error}. The order is users, items, ratings.") from error
    if values.ndim != 1:
        raise InputError(f"The ratings have shape {values.shape}. Give one user, item and rating for each row.")
    if np.isinf(values).any():
        raise InputError(f"Rating {np.isinf(values).argmax() + 1} (counting from 1) is infinite. Drop that row.")
    return values


def fit_ratings(
    users: ArrayLike, items: ArrayLike, ratings: ArrayLike, rank: int, regularization: float | None = None
) -> RatingModel:
    """Fit at most `rank` factors. With no `regularization`, it is chosen on ratings held out from these."""
    if not isinstance(rank, Integral) or not 1 <= rank <= MOST_FACTORS:
        raise InputError(f"The number of factors must be a whole number from 1 to {MOST_FACTORS}, not {rank!r}.")
    if not (regularization is None or (isinstance(regularization, Real) and 1e-6 <= regularization <= 1e9)):
        raise InputError(
            f"The regularization must be from 1e-6 to 1e9, not {regularization!r}. Omit it to have it chosen."
        )
    user_ids, item_ids, table, findings = _rating_table(users, items, ratings)
    mean, spread = float(table.data.mean()), float(table.data.std())
    lowest, highest = float(table.data.min()), float(table.data.max())
    if lowest == highest:
        findings.append(Finding("ratings_all_equal", {"rating": lowest}, "problem"))
        mean, spread = lowest, 1.0
    table.data = ((table.data - mean) / spread).astype(np.float32)
    rank, validation = min(int(rank), *table.shape), None

    with single_threaded_blas:
        if regularization is None and table.nnz >= FEWEST_RATINGS:
            penalty, start, validation = choose_penalty(table, rank, spread)
            completion = Completion(table)
            findings.append(_verdict(validation, penalty, start.rank))
        else:
            completion = Completion(table)
            penalty = Penalty(float(regularization or completion.noise_edge / 4), USUAL_BIAS_PENALTY)
            start = completion.random_start(completion.biases(penalty.biases), rank)
            code = "ratings_too_few" if regularization is None else "ratings_penalty_given"
            findings.append(Finding(code, {"penalty": penalty.factors, "fewest": FEWEST_RATINGS}))
        factors = completion.fit(start, penalty) if start.rank else completion.biases(penalty.biases)
        # Exact for the final items, so that a known user folded in afresh comes out the same.
        completion.by_user.improve(factors.users, factors.items, penalty, steps=8)
    return RatingModel(
        user_ids, item_ids, factors, mean, spread, lowest, highest, penalty,
        table.indptr, table.indices, completion.by_item.counts, validation, tuple(findings),
    )  # fmt: skip


def _rating_table(users: ArrayLike, items: ArrayLike, ratings: ArrayLike) -> tuple[Ids, Ids, csr_array, list[Finding]]:
    """Users x items, without blank ratings and with the mean of repeated ones."""
    values = rating_values(ratings)
    (user_ids, user_rows), (item_ids, item_rows) = Ids.of(users, "user"), Ids.of(items, "item")
    if not len(user_rows) == len(item_rows) == len(values):
        raise InputError(
            f"There are {len(user_rows):,} users, {len(item_rows):,} items and {len(values):,} ratings. "
            "Give three columns of the same length, with one row for each rating."
        )
    given = ~np.isnan(values)
    if not given.any():
        raise InputError("There are no ratings to fit. Give at least one row with a user, an item and a number.")
    if not given.all():
        user_ids, user_rows = Ids.of(user_ids.values[user_rows[given]], "user")
        item_ids, item_rows = Ids.of(item_ids.values[item_rows[given]], "item")
    shape, pairs = (len(user_ids), len(item_ids)), (user_rows.astype(np.int32), item_rows.astype(np.int32))
    table = csr_array((values[given], pairs), shape=shape)  # a rating of 0 stays a stored cell
    counts = {"ratings_blank": int((~given).sum()), "ratings_repeated": len(user_rows) - table.nnz}
    if counts["ratings_repeated"]:
        table.data /= csr_array((np.ones(len(user_rows)), pairs), shape=shape).data
    size = {"ratings": table.nnz, "users": shape[0], "items": shape[1], "filled": table.nnz / shape[0] / shape[1]}
    findings = [Finding(code, {"count": count}) for code, count in counts.items() if count]
    return user_ids, item_ids, table, [Finding("ratings_size", size, "result"), *findings]


def _verdict(validation: HeldOutErrors, penalty: Penalty, rank: int) -> Finding:
    params = {"held_out": validation.n_held_out, "bias_rmse": validation.bias_rmse, "mean_rmse": validation.mean_rmse}
    if validation.rmse == validation.bias_rmse:
        return Finding("ratings_biases_suffice", params, "problem")
    params |= {"rmse": validation.rmse, "penalty": penalty.factors, "rank": rank}
    return Finding("ratings_validated", params, "result")
