"""A recommender's answers for many users at once, as tables."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from eigenlens.analysis.summary_json import finding_dict
from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding, Language
from eigenlens.tools.recommend.ids import UNKNOWN, Ids
from eigenlens.tools.recommend.model import RatingModel, best_rows
from eigenlens.tools.recommend.ratings import Ratings
from eigenlens.version import __version__

Columns = dict[str, Any]
Taste = tuple[str, Array, Array]  # the user's id, their bias and factors, and the items that they rated

USERS_A_BLOCK = 2000
# Listing for everyone scores every pair of user and item. Beyond this that takes longer than any fit.
MOST_PAIRS = 10**10


def known_tastes(model: RatingModel, wanted: Sequence[str]) -> tuple[Iterator[Taste], list[Finding]]:
    """The wanted users of the fit, or all of them."""
    if not wanted and len(model.users) * len(model.items) > MOST_PAIRS:
        return iter(()), [Finding("ratings_too_many_pairs", level="problem")]
    ids = list(wanted) or model.users.titles({})
    rows = model.users.rows(ids, "user")
    unknown = [name for name, row in zip(ids, rows, strict=True) if row == UNKNOWN]
    findings = [Finding("ratings_unknown_users", {"names": unknown}, "problem")] if unknown else []
    return ((name, *model.taste(row)) for name, row in zip(ids, rows, strict=True)), findings


def folded_tastes(model: RatingModel, ratings: Ratings, wanted: Sequence[str]) -> tuple[list[Taste], list[Finding]]:
    """The users of these ratings, placed on a model that may never have seen them."""
    assert ratings.values is not None
    (users, user_rows), items = Ids.of(ratings.users, "user"), model.items.rows(ratings.items, "item")
    if (items == UNKNOWN).all():
        raise InputError("None of the rated items is known to the model. Use the ids that it was fitted with.")
    usable = np.flatnonzero((items != UNKNOWN) & ~np.isnan(ratings.values))
    usable = usable[np.argsort(user_rows[usable], kind="stable")]
    own = np.split(usable, np.cumsum(np.bincount(user_rows[usable], minlength=len(users)))[:-1])
    ids = list(wanted) or users.titles({})
    tastes = []
    for name, row in zip(ids, users.rows(ids, "user"), strict=True):
        if row == UNKNOWN:
            raise InputError(f"--for {name} is not among the users of these ratings, which begin {users.values[0]}.")
        rated, inverse = np.unique(items[own[row]], return_inverse=True)
        means = np.bincount(inverse, ratings.values[own[row]], len(rated)) / np.bincount(inverse, minlength=len(rated))
        seen = np.union1d(rated, model.taste(model.users.rows([name], "user")[0])[1])
        tastes.append((name, model.fold_in(rated, means), seen))
    return tastes, [Finding("ratings_folded_in", {"users": len(users), "skipped": len(items) - len(usable)}, "result")]


def recommendations(model: RatingModel, tastes: Iterator[Taste], n: int, titles: Array | None) -> Iterator[Columns]:
    """The top n for each user, in blocks of users."""
    while block := [taste for _, taste in zip(range(USERS_A_BLOCK), tastes, strict=False)]:
        lists, expected = [], []
        for _, taste, rated in block:
            scores = model.scores(taste)
            lists.append(best_rows(scores, rated, n))
            expected.append(model.in_rating_units(scores[lists[-1]]))
        users = [name for name, _, _ in block]
        yield _ranked(model, "user", users, lists, titles) | {"expected_rating": np.concatenate(expected).round(6)}


def similar_items(model: RatingModel, items: Sequence[str], answers: list[list[Any]], titles: Array | None) -> Columns:
    """From the pairs that `Recommender.similar_items` gave for each item."""
    lists = [model.items.rows([item for item, _ in pairs], "item") for pairs in answers]
    similarities = np.array([similarity for pairs in answers for _, similarity in pairs])
    return _ranked(model, "similar_to", items, lists, titles) | {"similarity": similarities.round(6)}


def predictions(model: RatingModel, pairs: Ratings) -> tuple[Columns, list[Finding]]:
    """Expected ratings for given pairs, and their error if the true ones came too."""
    users, items = model.users.rows(pairs.users, "user"), model.items.rows(pairs.items, "item")
    expected = model.predict(users, items)
    columns = {"user": _written(pairs.users), "item": _written(pairs.items), "expected_rating": expected.round(6)}
    counts = {"pairs": len(users), "users": int((users == UNKNOWN).sum()), "items": int((items == UNKNOWN).sum())}
    findings = [Finding("ratings_predicted", counts, "result")]
    if pairs.values is not None:
        rmse = float(np.sqrt(np.nanmean((expected - pairs.values) ** 2)))
        columns["rating"] = pairs.values
        findings.append(Finding("ratings_predicted_error", {"rmse": rmse}, "result"))
    return columns, findings


def summary(model: RatingModel, findings: Sequence[Finding], lang: Language) -> dict[str, Any]:
    """The content of summary.json."""
    return {
        "version": __version__,
        "method": "recommend",
        "n_ratings": len(model.rated_items),
        "n_users": len(model.users),
        "n_items": len(model.items),
        "n_components": model.rank,
        "regularization": model.penalty.factors,
        "bias_regularization": model.penalty.biases,
        "validation_rmse": model.validation.rmse if model.validation else None,
        "findings": [finding_dict(finding, lang) for finding in findings],
    }


def _ranked(model: RatingModel, key: str, owners: Sequence[str], lists: list[Array], titles: Array | None) -> Columns:
    rows = np.concatenate(lists)
    columns = {
        key: np.repeat(np.array(owners, object), [len(each) for each in lists]),
        "rank": np.concatenate([np.arange(1, len(each) + 1) for each in lists]),
        "item": model.items.values[rows],
    }
    return columns if titles is None else columns | {"title": titles[rows]}


def _written(ids: Array) -> Array:
    distinct, rows = Ids.of(ids, "user or item")
    return distinct.values[rows]
