"""`LDA`, a drop-in for scikit-learn's LinearDiscriminantAnalysis."""

from __future__ import annotations

import warnings
from functools import partial
from numbers import Real
from typing import Protocol, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.estimators.base import Data, Transformer
from eigenlens.estimators.classes import classes_of
from eigenlens.estimators.parameters import refuse, require_choice, require_count, require_non_negative
from eigenlens.methods.lda.discriminant import Fit, fit_discriminant
from eigenlens.sources.inputs import as_source

SOLVERS = ("svd", "lsqr", "eigen")
# With more features than rows and than this, `covariance_` would dwarf the data, so it has to be asked for.
MOST_STORED_FEATURES = 5000


class CovarianceEstimator(Protocol):
    """Such as those of `sklearn.covariance`."""

    covariance_: Array

    def fit(self, X: Array, /) -> object: ...


class LDA(ClassifierMixin, Transformer):
    """Fisher's linear discriminant analysis: the directions that best separate classes, and a classifier.

    Parameters
    ----------
    solver : "svd", "lsqr" or "eigen"
        All take the same route, transform, and accept shrinkage. As in scikit-learn, the last two pool the classes'
        covariances by the priors rather than by their sizes, and store the result.
    shrinkage : None, "auto" or float
        Move each class's covariance this share of the way to a diagonal one. "auto" is Ledoit and Wolf's estimate.
    priors : array-like or None
        Each class's probability, in the order of `classes_`. None is its share of the rows.
    n_components : int or None
        How many discriminants `transform` gives. Predictions use all.
    store_covariance : bool
        Keep the covariance within classes as `covariance_`.
    tol : float
        As in scikit-learn, the relative size under which a direction counts as null.
    covariance_estimator : estimator or None
        Estimates each class's covariance in place of `shrinkage`, such as `sklearn.covariance.OAS()`.

    Attributes
    ----------
    classes_, priors_ : ndarray of shape (n_classes,)
        The sorted classes, and the probability of each.
    means_ : ndarray of shape (n_classes, n_features)
        Each class's mean.
    xbar_ : ndarray of shape (n_features,)
        The mean that `transform` subtracts.
    coef_, intercept_ : ndarray
        The weights and constants of `decision_function`.
    scalings_ : ndarray of shape (n_features, discriminants)
        Scores have unit covariance within classes, with the divisor n - classes as in R.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        Each discriminant's share of the variance between classes.
    covariance_ : ndarray of shape (n_features, n_features)
        The covariance within classes, where it is stored.
    shrinkage_ : float
        The shrinkage used, averaged over the classes.
    n_features_in_, feature_names_in_, plan_
        As in `PCA`.

    Examples
    --------
    >>> from eigenlens import LDA
    >>> X = [[-1, -1], [-2, -1], [-3, -2], [1, 1], [2, 1], [3, 2]]
    >>> lda = LDA().fit(X, ["low", "low", "low", "high", "high", "high"])
    >>> lda.predict([[-0.8, -1], [2, 2]]).tolist()
    ['low', 'high']
    >>> lda.transform(X).shape
    (6, 1)
    """

    def __init__(
        self,
        solver: str = "svd",
        shrinkage: float | str | None = None,
        priors: ArrayLike | None = None,
        n_components: int | None = None,
        store_covariance: bool = False,
        tol: float = 1e-4,
        covariance_estimator: CovarianceEstimator | None = None,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.n_components = n_components
        self.store_covariance = store_covariance
        self.tol = tol
        self.covariance_estimator = covariance_estimator

    def fit(self, X: Data, y: ArrayLike) -> Self:
        """Find the discriminants.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            An array, sparse matrix or frame, with samples in rows.
        y : array-like of shape (n_samples,)
            Each row's class, as text or a whole number.

        Returns
        -------
        self
        """
        self._check_parameters()
        source = as_source(X)
        classes, codes = classes_of(y, source.shape[0], "LDA")
        most = min(len(classes) - 1, source.shape[1])
        if len(classes) > 1 and (self.n_components or 0) > most:
            raise InputError(f"n_components cannot be larger than min(n_features, n_classes - 1), here {most}.")
        estimator = self.covariance_estimator
        fitted = fit_discriminant(
            source,
            codes,
            classes,
            priors=self._checked_priors(len(classes)),
            shrinkage=self.shrinkage or 0.0,
            tol=self.tol,
            pool_by_priors=self.solver != "svd",
            estimate=None if estimator is None else partial(_estimate_covariance, estimator),
        )
        self._adopt(fitted, self.n_components or most, source.dtype)
        self._remember_columns(source)
        return self

    def transform(self, X: Data) -> Array:
        """Project rows on the leading discriminants.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows. A frame's columns are matched by name.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The scores.
        """
        scores, dtype = self._scores(X)
        return scores[:, : self._n_features_out].astype(dtype, order="C", copy=False)

    def decision_function(self, X: Data) -> Array:
        """Each class's log posterior, less a constant of the row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows. A frame's columns are matched by name.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples,)
            With two classes, the log odds of the second.
        """
        scores, dtype = self._scores(X)
        decisions = self._model.decisions(scores)
        if len(self.classes_) == 2:
            decisions = decisions[:, 1] - decisions[:, 0]
        return decisions.astype(dtype, copy=False)

    def predict(self, X: Data) -> Array:
        """Classify rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows. A frame's columns are matched by name.

        Returns
        -------
        ndarray of shape (n_samples,)
            Each row's likeliest class.
        """
        scores, _ = self._scores(X)
        return self._model.classify(scores)

    def predict_log_proba(self, X: Data) -> Array:
        """The logarithm of `predict_proba`, which stays exact where that rounds to 0.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows. A frame's columns are matched by name.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        scores, dtype = self._scores(X)
        return self._model.log_posteriors(scores).astype(dtype, copy=False)

    def predict_proba(self, X: Data) -> Array:
        """Each class's posterior probability.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows. A frame's columns are matched by name.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        scores, dtype = self._scores(X)
        return self._model.posteriors(scores).astype(dtype, copy=False)

    def _scores(self, X: Data) -> tuple[Array, np.dtype]:
        """The rows' scores on all the discriminants, and the type that a result for these rows has."""
        source = self._new_rows(X)
        return self._model.transform(source), np.promote_types(source.dtype, self.scalings_.dtype)

    def _adopt(self, fitted: Fit, k: int, dtype: np.dtype) -> None:
        """Set the fitted attributes."""
        model, within = fitted.model, fitted.within
        coef = model.centroids @ model.axes
        intercept = model.decisions(np.zeros((1, len(model.axes))))[0] - coef @ model.standardiser.mean
        if len(coef) == 2:  # one row then gives the log odds of the second class
            coef, intercept = coef[1:] - coef[:1], intercept[1:] - intercept[:1]
        self._model, self._n_features_out = model, k
        self.classes_, self.plan_, self.shrinkage_ = model.classes, model.plan, float(within.shrinkage)
        self.coef_, self.intercept_ = coef.astype(dtype), intercept.astype(dtype)
        self.priors_, self.scalings_ = model.priors.astype(dtype), model.axes.T.astype(dtype)
        self.means_, self.xbar_ = (within.origin + within.means).astype(dtype), model.standardiser.mean.astype(dtype)
        self.explained_variance_ratio_ = model.ratio[:k].astype(dtype)
        self._forget("covariance_")
        is_small = within.factor is None or len(within.ridge) <= MOST_STORED_FEATURES
        if self.store_covariance or (self.solver != "svd" and is_small):
            self.covariance_ = within.covariance().astype(dtype, copy=False)

    def _checked_priors(self, count: int) -> Array | None:
        if self.priors is None:
            return None
        priors = np.asarray(self.priors, np.float64)
        if priors.shape != (count,):
            raise InputError(f"priors has shape {priors.shape}. Give one for each of the {count} classes, sorted.")
        if not ((priors >= 0).all() and 0 < priors.sum() < np.inf):
            raise InputError("priors must be non-negative and finite, and not all 0.")
        if abs(priors.sum() - 1) > 1e-5:
            warnings.warn("The priors do not sum to 1, so they were scaled to.", UserWarning, stacklevel=3)
        return priors / priors.sum()

    def _check_parameters(self) -> None:
        shrinkage = self.shrinkage
        require_choice(self, "solver", SOLVERS)
        is_share = isinstance(shrinkage, Real) and 0 <= float(shrinkage) <= 1
        if not (is_share or shrinkage in (None, "auto")):
            refuse(self, "shrinkage", "None, 'auto' or a number from 0 to 1")
        require_count(self, "n_components")
        require_non_negative(self, "tol")
        if shrinkage and self.covariance_estimator is not None:
            raise InputError(
                "covariance_estimator and shrinkage parameters are not None. Only one of the two can be set."
            )


def _estimate_covariance(estimator: CovarianceEstimator, rows: Array) -> Array:
    estimator.fit(rows)
    if not hasattr(estimator, "covariance_"):
        raise InputError(f"{type(estimator).__name__} does not have a covariance_ attribute.")
    return np.atleast_2d(estimator.covariance_)
