"""A recommender's answers for many users or items at once, as parts of a result."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple, Self

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.write.tables import Columns, LazyTable
from eigenlens.report.page import Grid, Section
from eigenlens.report.part import Part, Say
from eigenlens.tools.recommend.ids import UNKNOWN, Ids
from eigenlens.tools.recommend.model import Ranking, RatingModel, Taste
from eigenlens.tools.recommend.options import RecommendOptions
from eigenlens.tools.recommend.ratings import Ratings

USERS_A_BLOCK = 2000
# Listing for everyone scores every pair of user and item. Beyond this that takes longer than any fit.
MOST_PAIRS = 10**10
SHOWN_ROWS = 30
DECIMALS = 6


class Audience(NamedTuple):
    """The users to list items for."""

    users: Sequence[str]
    taste_at: Callable[[int], Taste]  # by place among `users`
    findings: Sequence[Finding]


def known_users(model: RatingModel, wanted: Sequence[str]) -> Audience:
    """The wanted users of the fit, or all of them."""
    if not wanted and len(model.users) * len(model.items) > MOST_PAIRS:
        return Audience([], model.taste, [Finding("ratings_too_many_pairs", level="problem")])
    users = list(wanted) or model.users.titles({})
    rows = model.users.rows(users, "user")
    unknown = [user for user, row in zip(users, rows, strict=True) if row == UNKNOWN]
    findings = [Finding("ratings_unknown_users", {"names": unknown}, "problem")] if unknown else []
    return Audience(users, lambda place: model.taste(rows[place]), findings)


def new_users(model: RatingModel, ratings: Ratings, wanted: Sequence[str]) -> Audience:
    """The wanted users of these ratings, or all of them, placed on a model that may never have seen them."""
    assert ratings.values is not None
    raters, rater_rows = Ids.of(ratings.users, "user")
    items = model.items.rows(ratings.items, "item")
    if (items == UNKNOWN).all():
        raise InputError("None of the rated items is known to the model. Use the ids that it was fitted with.")
    usable = np.flatnonzero((items != UNKNOWN) & ~np.isnan(ratings.values))
    usable = usable[np.argsort(rater_rows[usable], kind="stable")]
    lines_of_rater = np.split(usable, np.cumsum(np.bincount(rater_rows[usable], minlength=len(raters)))[:-1])
    users, tastes = list(wanted) or raters.titles({}), []
    for user, row in zip(users, raters.rows(users, "user"), strict=True):
        if row == UNKNOWN:
            raise InputError(f"--for {user} is not among the users of these ratings, which begin {raters.values[0]}.")
        rated, places, counts = np.unique(items[lines_of_rater[row]], return_inverse=True, return_counts=True)
        means = np.bincount(places, ratings.values[lines_of_rater[row]], len(rated)) / counts
        rated_before = model.taste(model.users.row(user, "user")).rated
        tastes.append(Taste(model.fold_in(rated, means).factors, np.union1d(rated, rated_before)))
    folded = Finding("ratings_folded_in", {"users": len(raters), "skipped": len(items) - len(usable)}, "result")
    return Audience(users, tastes.__getitem__, [folded])


@dataclass(frozen=True, eq=False, kw_only=True)
class ListsPart(Part[Say]):
    """The best unrated items for each user. They are ranked as they are written, a block of users at a time."""

    model: RatingModel
    audience: Audience
    options: RecommendOptions
    titles: Array | None  # of all the items

    def tables(self, say: Say, /) -> Mapping[str, LazyTable]:
        return {"recommendations": LazyTable(lambda: self._blocks(USERS_A_BLOCK))}

    def terminal(self, say: Say, /) -> list[Section]:
        shown = SHOWN_ROWS if self.options.for_users else min(self.options.top, SHOWN_ROWS)
        return [Section(say("ratings_recommended"), [_first_rows(self._blocks(shown), shown, say)])]

    def _blocks(self, height: int) -> Iterator[Columns]:
        users, taste_at, _ = self.audience
        for block in row_ranges(len(users), height):
            lists = [self.model.recommend(taste_at(at), self.options.top) for at in range(block.start, block.stop)]
            yield _ranked(self.model, users[block], lists, self.titles, owner="user", score="expected_rating")


@dataclass(frozen=True, eq=False, kw_only=True)
class SimilarPart(Part[Say]):
    """The items most like some given ones."""

    columns: Columns

    @classmethod
    def of(cls, model: RatingModel, items: Sequence[str], n: int, titles: Array | None) -> Self:
        lists = [model.most_alike(model.item_row(item), n) for item in items]
        return cls(columns=_ranked(model, items, lists, titles, owner="similar_to", score="similarity"))

    def tables(self, say: Say, /) -> Mapping[str, LazyTable]:
        return {"similar": LazyTable.of(self.columns)}

    def terminal(self, say: Say, /) -> list[Section]:
        return [Section(say("ratings_alike"), [_first_rows(iter([self.columns]), SHOWN_ROWS, say)])]


@dataclass(frozen=True, eq=False, kw_only=True)
class PredictionsPart(Part[Say]):
    """Expected ratings for given pairs, and their error if the true ones came too."""

    columns: Columns

    @classmethod
    def of(cls, model: RatingModel, pairs: Ratings) -> Self:
        users, items = model.users.rows(pairs.users, "user"), model.items.rows(pairs.items, "item")
        expected = model.predict(users, items)
        columns = {"user": _tidied(pairs.users), "item": _tidied(pairs.items)}
        columns["expected_rating"] = expected.round(DECIMALS)
        counts = {"pairs": len(users), "users": int((users == UNKNOWN).sum()), "items": int((items == UNKNOWN).sum())}
        findings = [Finding("ratings_predicted", counts, "result")]
        if pairs.values is not None:
            columns["rating"] = pairs.values
            rmse = float(np.sqrt(np.nanmean((expected - pairs.values) ** 2)))
            findings.append(Finding("ratings_predicted_error", {"rmse": rmse}, "result"))
        return cls(columns=columns, findings=tuple(findings))

    def tables(self, say: Say, /) -> Mapping[str, LazyTable]:
        return {"predictions": LazyTable.of(self.columns)}


def _ranked(
    model: RatingModel, owners: Sequence[str], lists: list[Ranking], titles: Array | None, *, owner: str, score: str
) -> Columns:
    """One list for each owner, as a long table. `owner` and `score` name its first and last columns."""
    rows = np.concatenate([each.rows for each in lists])
    columns = {
        owner: np.repeat(np.array(owners, object), [len(each.rows) for each in lists]),
        "rank": np.concatenate([np.arange(1, len(each.rows) + 1) for each in lists]),
        "item": model.items.values[rows],
    }
    if titles is not None:
        columns["title"] = titles[rows]
    return columns | {score: np.concatenate([each.scores for each in lists]).round(DECIMALS)}


def _first_rows(blocks: Iterator[Columns], count: int, say: Say) -> Grid:
    first = next(blocks)
    rows = (row for block in chain([first], blocks) for row in zip(*block.values(), strict=True))
    cells = [[f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row] for row in islice(rows, count)]
    return Grid([say(f"ratings_column_{name}") for name in first], cells)


def _tidied(ids: Array) -> Array:
    """Ids as the model spells them: 7 for 7.0."""
    distinct, rows = Ids.of(ids, "user or item")
    return distinct.values[rows]
