"""A recommender's answers for many users or items at once, as parts of a result."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.write.tables import Columns, LazyTable
from eigenlens.report.page import Block, Grid, Number, Section, Text
from eigenlens.report.part import Part, Say
from eigenlens.tools.recommend.ids import UNKNOWN, Ids
from eigenlens.tools.recommend.model import Ranking, RatingModel, Taste
from eigenlens.tools.recommend.ratings import Ratings

USERS_A_BLOCK = 2000
# Listing for everyone scores every pair of user and item. Beyond this that takes longer than any fit.
MOST_PAIRS = 10**10
SHOWN_ROWS = 30
SHOWN_LISTS = 3  # of users who were not asked for by name
MOST_LISTS = 20
DECIMALS = 6


@dataclass(frozen=True, eq=False, kw_only=True)
class AnswerPart(Part[Say]):
    """One table of answers. If it has a heading, the command prints its first rows."""

    name: str
    blocks: Callable[[int], Iterable[Columns]]  # given the most users that a block should hold
    heading: str | None = None  # the code of a phrase
    shown: int = SHOWN_ROWS

    def tables(self, say: Say, /) -> Mapping[str, LazyTable]:
        return {self.name: LazyTable(lambda: self.blocks(USERS_A_BLOCK))}

    def terminal(self, say: Say, /) -> list[Section]:
        if self.heading is None:
            return []
        header = [say(f"ratings_column_{name}") for name in next(iter(self.blocks(1)))]
        rows = (row for block in self.blocks(self.shown) for row in zip(*block.values(), strict=True))
        cells = [[_cell_text(cell) for cell in row] for row in islice(rows, self.shown)]
        return [Section(say(self.heading), [Grid(header, cells)])]


@dataclass(frozen=True, eq=False, kw_only=True)
class ListsPart(AnswerPart):
    """A ranked list for each of some users or items. The page shows the first few."""

    captions: Callable[[Say], Mapping[str, str]]  # by owner, for the first lists

    def sections(self, say: Say, /) -> list[Section]:
        captions = self.captions(say)
        block = next(iter(self.blocks(len(captions))))
        _, *columns = block
        header = [say(f"ratings_column_{name}") for name in columns]
        rows = zip(*block.values(), strict=True)
        blocks: list[Block] = [Text(say(f"ratings_{self.name}_text"))]
        for owner, listed in groupby(rows, key=lambda row: row[0]):
            if owner in captions:
                cells = [[_cell_text(cell) for cell in row[1:]] for row in islice(listed, SHOWN_ROWS)]
                blocks.append(Grid(header, cells, captions[owner], half=len(captions) > 1))
        return [Section(say(f"ratings_{self.name}_title"), blocks)]


class Audience(NamedTuple):
    """The users to list items for."""

    users: Sequence[str]
    taste_at: Callable[[int], Taste]  # by place among `users`
    findings: Sequence[Finding]
    is_named: bool = False  # they were asked for by name. The page names no other user


def known_users(model: RatingModel, wanted: Sequence[str]) -> Audience:
    """The wanted users of the fit, or all of them."""
    if not wanted and len(model.users) * len(model.items) > MOST_PAIRS:
        return Audience([], model.taste, [Finding("ratings_too_many_pairs", level="problem")])
    users = list(wanted) or model.users.titles({})
    rows = model.users.rows(users, "user")
    unknown = [user for user, row in zip(users, rows, strict=True) if row == UNKNOWN]
    findings = [Finding("ratings_unknown_users", {"names": unknown}, "problem")] if unknown else []
    return Audience(users, lambda place: model.taste(rows[place]), findings, bool(wanted))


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
    return Audience(users, tastes.__getitem__, [folded], bool(wanted))


def best_items(model: RatingModel, audience: Audience, n: int, titles: Array | None, *, shown: int) -> AnswerPart:
    """The n best unrated items for each user. They are ranked as they are written, a block of users at a time."""

    def blocks(height: int) -> Iterator[Columns]:
        for block in row_ranges(len(audience.users), height):
            lists = [model.recommend(audience.taste_at(place), n) for place in range(block.start, block.stop)]
            yield _ranked(model, audience.users[block], lists, titles, owner="user", score="expected_rating")

    def captions(say: Say) -> dict[str, str]:
        if audience.is_named:
            return {user: say("ratings_for_user", user=user) for user in audience.users[:MOST_LISTS]}
        return {user: say(f"ratings_for_user_{place}") for place, user in enumerate(audience.users[:SHOWN_LISTS], 1)}

    heading = "ratings_recommended"
    return ListsPart(name="recommendations", blocks=blocks, heading=heading, shown=shown, captions=captions)


def similar_items(model: RatingModel, items: Sequence[str], n: int, titles: Array | None) -> AnswerPart:
    """The n items most like each of some."""
    lists = [model.most_alike(model.item_row(item), n) for item in items]
    columns = _ranked(model, items, lists, titles, owner="similar_to", score="similarity")

    def captions(say: Say) -> dict[str, str]:
        names = {item: item if titles is None else titles[model.item_row(item)] for item in items[:MOST_LISTS]}
        return {item: say("ratings_like_item", item=name) for item, name in names.items()}

    return ListsPart(name="similar", blocks=lambda _: [columns], heading="ratings_alike", captions=captions)


def predictions(model: RatingModel, pairs: Ratings) -> AnswerPart:
    """Expected ratings for given pairs, and their error if the true ones came too."""
    users, items = model.users.rows(pairs.users, "user"), model.items.rows(pairs.items, "item")
    expected = model.predict(users, items)
    columns = {"user": _tidied(pairs.users), "item": _tidied(pairs.items), "expected_rating": expected.round(DECIMALS)}
    counts = {"pairs": len(users), "users": int((users == UNKNOWN).sum()), "items": int((items == UNKNOWN).sum())}
    findings = [Finding("ratings_predicted", counts, "result")]
    if pairs.values is not None:
        columns["rating"] = pairs.values
        rmse = float(np.sqrt(np.nanmean((expected - pairs.values) ** 2)))
        findings.append(Finding("ratings_predicted_error", {"rmse": rmse}, "result"))
    return AnswerPart(name="predictions", blocks=lambda _: [columns], findings=tuple(findings))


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


def _cell_text(cell: object) -> str:
    return Number(f"{cell:.2f}") if isinstance(cell, float) else str(cell)


def _tidied(ids: Array) -> Array:
    """Ids as the model spells them: 7 for 7.0."""
    distinct, rows = Ids.of(ids, "user or item")
    return distinct.values[rows]
