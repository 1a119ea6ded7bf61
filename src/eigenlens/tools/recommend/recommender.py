"""Recommendations from rows of user, item and rating."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding, Language
from eigenlens.io.model_file.saveable import Saveable
from eigenlens.io.write.outputs import PathLike
from eigenlens.language import language
from eigenlens.tools.recommend.ids import UNKNOWN, Id, IdT, first_few
from eigenlens.tools.recommend.model import Ranking, RatingModel, Taste, fit_ratings, rating_values

DEFAULT_FACTORS = 31  # with the bias, a row fills whole vector registers


class Recommender(Saveable):
    """Low-rank completion of ratings, with a bias for each user and item. Unrated means missing, not zero.

    Wherever a method takes one `user`, a dict of item to rating stands for a new user, who is folded in without
    refitting. A user or item that the fit has not seen counts as an average one.

    Parameters
    ----------
    n_components : int, default 31
        The most factors to fit. The regularization switches off those that the ratings do not support.
    regularization : float, optional
        The penalty on the factors. By default it is chosen on ratings held out from the training data.

    Attributes
    ----------
    model_ : RatingModel
        The ids, biases, factors and held-out errors.
    regularization_ : float
        The penalty that was used.
    findings_ : tuple of Finding
        What the fit decided and measured.

    Examples
    --------
    Half of the users like the first four items, and half the last four. Each has left one item unrated.

    >>> from eigenlens import Recommender
    >>> rows = [(u, i, 5 if u % 2 == i // 4 else 1) for u in range(40) for i in range(8) if i != u // 5]
    >>> model = Recommender().fit(*zip(*rows))
    >>> model.predict([0, 1], [0, 0]).round()
    array([5., 1.])
    >>> sorted(model.recommend({4: 5, 0: 1}, n=3))
    [5, 6, 7]
    """

    def __init__(self, n_components: int = DEFAULT_FACTORS, *, regularization: float | None = None) -> None:
        self.n_components = n_components
        self.regularization = regularization

    def __repr__(self) -> str:
        return f"Recommender(n_components={self.n_components!r}, regularization={self.regularization!r})"

    def fit(self, users: ArrayLike, items: ArrayLike, ratings: ArrayLike) -> Self:
        """Learn from three columns with one row for each rating.

        Parameters
        ----------
        users, items : array-like of int or str
            Who rated what. 7 and "7" are the same id.
        ratings : array-like of float
            NaN is left out. A pair that is rated more than once counts once, with its mean.

        Returns
        -------
        Recommender
            This object, fitted.

        Examples
        --------
        >>> from eigenlens import Recommender
        >>> model = Recommender().fit(["ann", "ann", "bo"], ["tea", "milk", "tea"], [5, 1, 4])
        >>> print(model.findings_[0])  # doctest: +ELLIPSIS
        The ratings (3) fill 75.00% of the table of users (2) by items (2)...
        """
        self._model = fit_ratings(users, items, ratings, self.n_components, self.regularization)
        return self

    @property
    def model_(self) -> RatingModel:
        if "_model" not in vars(self):
            raise NotFittedError("This Recommender is not fitted yet. Call fit(users, items, ratings) first.")
        return self._model

    @property
    def regularization_(self) -> float:
        return self.model_.penalty.factors

    @property
    def findings_(self) -> tuple[Finding, ...]:
        return self.model_.findings

    def predict(self, users: ArrayLike | Mapping[IdT, float], items: ArrayLike) -> Array:
        """The rating expected for each pair of user and item.

        Parameters
        ----------
        users : id, array-like of ids, or dict of item to rating
            A single user goes with all the items.
        items : id or array-like of ids
            A single item goes with all the users.

        Returns
        -------
        ndarray of shape (n_pairs,)
            Within the range of the training ratings.

        Examples
        --------
        >>> from eigenlens import Recommender
        >>> model = Recommender().fit(["ann", "ann", "bo"], ["tea", "milk", "tea"], [5, 1, 4])
        >>> tea, milk = model.predict("bo", ["tea", "milk"])
        >>> print(tea > milk)
        True
        """
        model = self.model_
        item_rows = model.items.rows(items, "item")
        if isinstance(users, Mapping):
            taste = self._taste(users)
            bias = taste.factors[0]
            return model.in_rating_units(np.where(item_rows == UNKNOWN, bias, model.scores(taste)[item_rows]))
        user_rows = model.users.rows(users, "user")
        if len(user_rows) != len(item_rows) and np.ndim(users) and np.ndim(items):
            raise InputError(f"There are {len(user_rows):,} users and {len(item_rows):,} items. Give them in pairs.")
        return model.predict(*np.broadcast_arrays(user_rows, item_rows))

    def recommend(
        self, user: Id | Mapping[IdT, float], n: int = 10, *, return_scores: bool = False
    ) -> list[Id] | list[tuple[Id, float]]:
        """The items that a user has not rated and is expected to rate highest.

        Parameters
        ----------
        user : id, or dict of item to rating
            A known user, or a new one's ratings.
        n : int, default 10
            The most items to list.
        return_scores : bool, default False
            Give pairs of item and expected rating.

        Returns
        -------
        list
            The items, or the pairs, best first.

        Examples
        --------
        >>> from eigenlens import Recommender
        >>> model = Recommender().fit(["ann", "ann", "bo"], ["tea", "milk", "tea"], [5, 1, 4])
        >>> model.recommend("bo")
        ['milk']
        """
        return self._listed(self.model_.recommend(self._taste(user), n), with_scores=return_scores)

    def similar_items(self, item: Id, n: int = 10, *, return_scores: bool = False) -> list[Id] | list[tuple[Id, float]]:
        """The items most liked and disliked by the same users as this one.

        Parameters
        ----------
        item : id
            An item that was rated.
        n : int, default 10
            The most items to list.
        return_scores : bool, default False
            Give pairs of item and similarity: the cosine between their factors, shrunk for few ratings.

        Returns
        -------
        list
            The items, or the pairs, most alike first.

        Examples
        --------
        >>> from eigenlens import Recommender
        >>> rows = [(u, i, 5 if u % 2 == i // 4 else 1) for u in range(40) for i in range(8)]
        >>> sorted(Recommender().fit(*zip(*rows)).similar_items(0, n=3))
        [1, 2, 3]
        """
        return self._listed(self.model_.most_alike(self.model_.item_row(item), n), with_scores=return_scores)

    def report(self, path: PathLike, lang: Language | None = None, names: Mapping[IdT, str] | None = None) -> None:
        """Write the report as one HTML file that needs no network. It names no user.

        Parameters
        ----------
        path : str or path
            The file to write.
        lang : {"en", "zh"}, optional
            By default that of the locale.
        names : dict of item to str, optional
            The titles to show in place of ids.

        Examples
        --------
        >>> from eigenlens import Recommender
        >>> model = Recommender().fit(["ann", "ann", "bo"], [1, 2, 1], [5, 1, 4])
        >>> model.report("ratings.html", names={1: "Tea", 2: "Milk"})
        """
        from eigenlens.report.part import Say
        from eigenlens.report.result import Result
        from eigenlens.tools.recommend.model_part import RatingModelPart

        model, say = self.model_, Say(language(lang))
        part = RatingModelPart(model=model, titles=model.items.titles(names or {}), findings=model.findings)
        Result(say=say, parts=[part], title=say("ratings_title")).save_page(path)

    def _taste(self, user: Id | Mapping[IdT, float]) -> Taste:
        model = self.model_
        if not isinstance(user, Mapping):
            if np.ndim(user):
                raise InputError("Give one user's id, or a dict of item to rating for a new user.")
            return model.taste(model.users.row(user, "user"))
        items = np.array(list(user), object)
        rows, ratings = model.items.rows(items, "item"), rating_values(list(user.values()))
        if len(rows) and (rows == UNKNOWN).all():
            raise InputError(
                f"None of this user's items ({first_few(items)}) is among the rated items, "
                f"which begin {first_few(model.items.values)}. Use the same ids as in the ratings."
            )
        usable = (rows != UNKNOWN) & ~np.isnan(ratings)
        return model.fold_in(rows[usable], ratings[usable])

    def _listed(self, ranking: Ranking, *, with_scores: bool) -> list[Id] | list[tuple[Id, float]]:
        items = self.model_.items.values[ranking.rows].tolist()
        return list(zip(items, ranking.scores.tolist(), strict=True)) if with_scores else items


class NotFittedError(InputError, AttributeError):
    """An AttributeError too, so that `hasattr` works on the fitted attributes."""
