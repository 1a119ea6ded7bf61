"""Recommendations from rows of user, item and rating."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding, Language
from eigenlens.io.model_file.saveable import Saveable
from eigenlens.tools.recommend.ids import UNKNOWN
from eigenlens.tools.recommend.model import RatingModel, best_rows, fit_ratings, rating_values

DEFAULT_FACTORS = 31  # with the bias, a row fills whole vector registers


class Recommender(Saveable):
    """Low-rank completion of ratings, with a bias for each user and item. Unrated means missing, not zero.

    Parameters
    ----------
    n_components : int
        The most factors to fit. The regularization switches off those that the ratings do not support.
    regularization : float or None
        The penalty on the factors. None chooses it on ratings held out from the training data.

    Wherever a method takes one `user`, a dict of item to rating stands for a new user, who is folded in without
    refitting. A user or item that the fit has not seen counts as an average one.
    """

    def __init__(self, n_components: int = DEFAULT_FACTORS, *, regularization: float | None = None) -> None:
        self.n_components = n_components
        self.regularization = regularization

    def __repr__(self) -> str:
        return f"Recommender(n_components={self.n_components!r}, regularization={self.regularization!r})"

    def fit(self, users: Any, items: Any, ratings: Any) -> Self:
        """Learn from three columns with one row for each rating. Ids are whole numbers or text."""
        self._model = fit_ratings(users, items, ratings, self.n_components, self.regularization)
        return self

    @property
    def model_(self) -> RatingModel:
        """The ids, biases, factors and validation errors."""
        if "_model" not in vars(self):
            raise NotFittedError("This Recommender is not fitted yet. Call fit(users, items, ratings) first.")
        return self._model

    @property
    def regularization_(self) -> float:
        return self.model_.penalty.factors

    @property
    def findings_(self) -> tuple[Finding, ...]:
        return self.model_.findings

    def predict(self, users: Any, items: Any) -> Array:
        """The rating expected for each pair. Either side may be a single id, which then goes with all the others."""
        model = self.model_
        item_rows = model.items.rows(items, "item")
        if isinstance(users, Mapping):
            taste, _ = self._taste(users)
            return model.in_rating_units(np.where(item_rows == UNKNOWN, taste[0], model.scores(taste)[item_rows]))
        user_rows = model.users.rows(users, "user")
        if len(user_rows) != len(item_rows) and np.ndim(users) and np.ndim(items):
            raise InputError(f"There are {len(user_rows):,} users and {len(item_rows):,} items. Give them in pairs.")
        return model.predict(*np.broadcast_arrays(user_rows, item_rows))

    def recommend(self, user: Any, n: int = 10, *, return_scores: bool = False) -> list[Any]:
        """The n items that this user has not rated and is expected to rate highest, best first.

        With `return_scores`, pairs of item and expected rating.
        """
        taste, rated = self._taste(user)
        scores = self.model_.scores(taste)
        rows = best_rows(scores, rated, n)
        return self._listed(rows, self.model_.in_rating_units(scores[rows]) if return_scores else None)

    def similar_items(self, item: Any, n: int = 10, *, return_scores: bool = False) -> list[Any]:
        """The n items most liked and disliked by the same users. With `return_scores`, pairs of item and similarity."""
        model = self.model_
        row = model.items.rows([item], "item")[0]
        if row == UNKNOWN:
            raise InputError(f"Item {item!r} is not among the rated items, which begin {_first(model.items.values)}.")
        if not model.rank:
            raise InputError("These ratings show no pattern of taste, so no items are alike. More ratings are needed.")
        similarities = model.similarities(row)
        rows = best_rows(similarities, np.array([row]), n)
        return self._listed(rows, similarities[rows] if return_scores else None)

    def report(
        self, path: str | os.PathLike[str], lang: Language | None = None, names: Mapping[Any, str] | None = None
    ) -> None:
        """Write an offline HTML report. `names` gives items the titles to show."""
        from eigenlens.io.write.outputs import replacing
        from eigenlens.language import language
        from eigenlens.tools.recommend.page import render_ratings

        page = render_ratings(self.model_, language(lang), self.model_.items.titles(names or {}))
        with replacing(path) as draft:
            draft.write_text(page, encoding="utf-8")

    def _taste(self, user: Any) -> tuple[Array, Array]:
        model = self.model_
        if not isinstance(user, Mapping):
            if np.ndim(user):
                raise InputError("Give one user's id, or a dict of item to rating for a new user.")
            return model.taste(model.users.rows([user], "user")[0])
        rows, ratings = model.items.rows(list(user), "item"), rating_values(list(user.values()))
        if len(rows) and (rows == UNKNOWN).all():
            raise InputError(
                f"None of this user's items ({_first(list(user))}) is among the rated items, "
                f"which begin {_first(model.items.values)}. Use the same ids as in the ratings."
            )
        usable = (rows != UNKNOWN) & ~np.isnan(ratings)
        return model.fold_in(rows[usable], ratings[usable]), rows[usable]

    def _listed(self, rows: Array, scores: Array | None) -> list[Any]:
        items = self.model_.items.values[rows].tolist()
        return items if scores is None else list(zip(items, scores.tolist(), strict=True))


def load_recommender(path: str | os.PathLike[str]) -> Recommender:
    from eigenlens.io.model_file.archive import load

    if not isinstance(model := load(path), Recommender):
        raise InputError(f"{path} is not a recommender. Give the model.npz that eigenlens recommend wrote.")
    return model


class NotFittedError(InputError, AttributeError):
    """An AttributeError too, so that `hasattr` works on the fitted attributes."""


def _first(ids: Sequence[Any] | Array) -> str:
    return ", ".join(map(str, ids[:3]))
