"""`LDA`, a drop-in for scikit-learn's LinearDiscriminantAnalysis."""

import warnings
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.estimators.base import Transformer
from eigenlens.estimators.parameters import require, require_count
from eigenlens.methods.lda.discriminant import Fit, fit_discriminant
from eigenlens.sources.inputs import as_source

SOLVERS = ("svd", "lsqr", "eigen")
MOST_STORED = 5000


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
    store_covariance, tol, covariance_estimator
        As in scikit-learn.

    Attributes
    ----------
    classes_, priors_, means_, xbar_, coef_, intercept_, explained_variance_ratio_, covariance_, n_features_in_,
    feature_names_in_
        As in scikit-learn.
    scalings_ : ndarray
        Features x discriminants. Scores have unit covariance within classes, with the divisor n - classes as in R.
    shrinkage_ : float
        The shrinkage used, averaged over the classes.
    plan_ : Plan
        The route taken and the reason.
    """

    def __init__(
        self,
        solver: str = "svd",
        shrinkage: float | str | None = None,
        priors: Any = None,
        n_components: int | None = None,
        store_covariance: bool = False,
        tol: float = 1e-4,
        covariance_estimator: Any = None,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.n_components = n_components
        self.store_covariance = store_covariance
        self.tol = tol
        self.covariance_estimator = covariance_estimator

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to an array, sparse matrix or frame with samples in rows, and one class for each row."""
        self._check_parameters()
        source = as_source(X)
        classes, codes = classes_of(y, source.shape[0], "LDA")
        most = min(len(classes) - 1, source.shape[1])
        if len(classes) > 1 and (self.n_components or 0) > most:
            raise InputError(f"n_components cannot be larger than min(n_features, n_classes - 1), here {most}.")
        fitted = fit_discriminant(
            source,
            codes,
            classes,
            priors=self._checked_priors(len(classes)),
            shrinkage=self.shrinkage or 0.0,
            tol=self.tol,
            pool_by_priors=self.solver != "svd",
            estimate=None if self.covariance_estimator is None else self._estimated_covariance,
        )
        self._adopt(fitted, self.n_components or most, source.dtype)
        self._remember_columns(source)
        return self

    def transform(self, X: Any) -> Any:
        """The rows' scores on the leading discriminants."""
        scores, dtype = self._scores(X)
        return scores[:, : self._n_features_out].astype(dtype, order="C", copy=False)

    def decision_function(self, X: Any) -> Array:
        """Each class's log posterior, less a constant of the row. With two classes, the log odds of the second."""
        scores, dtype = self._scores(X)
        decisions = self._model.decisions(scores)
        return (decisions[:, 1] - decisions[:, 0] if len(self.classes_) == 2 else decisions).astype(dtype, copy=False)

    def predict(self, X: Any) -> Array:
        """Each row's likeliest class."""
        scores, _ = self._scores(X)
        return self._model.classify(scores)

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`, which stays exact where that rounds to 0."""
        scores, dtype = self._scores(X)
        return self._model.log_posteriors(scores).astype(dtype, copy=False)

    def predict_proba(self, X: Any) -> Array:
        """Each class's posterior probability, in the order of `classes_`."""
        scores, dtype = self._scores(X)
        return self._model.posteriors(scores).astype(dtype, copy=False)

    def _scores(self, X: Any) -> tuple[Array, np.dtype]:
        source = self._new_rows(X)
        return self._model.transform(source), np.promote_types(source.dtype, self.scalings_.dtype)

    def _adopt(self, fitted: Fit, k: int, dtype: np.dtype) -> None:
        model, within, _ = fitted
        coef = model.centroids @ model.axes
        intercept = model.decisions(np.zeros((1, len(model.axes))))[0] - coef @ model.standardiser.mean
        if len(coef) == 2:
            coef, intercept = coef[1:] - coef[:1], intercept[1:] - intercept[:1]
        self._model, self._n_features_out = model, k
        self.classes_, self.plan_, self.shrinkage_ = model.classes, model.plan, float(within.shrinkage)
        self.coef_, self.intercept_ = coef.astype(dtype), intercept.astype(dtype)
        self.priors_, self.scalings_ = model.priors.astype(dtype), model.axes.T.astype(dtype)
        self.means_, self.xbar_ = (within.origin + within.means).astype(dtype), model.standardiser.mean.astype(dtype)
        self.explained_variance_ratio_ = model.ratio[:k].astype(dtype)
        self.__dict__.pop("covariance_", None)
        # For a wide table it would dwarf the data, so there it has to be asked for.
        if self.store_covariance or (
            self.solver != "svd" and (within.factor is None or len(within.ridge) <= MOST_STORED)
        ):
            self.covariance_ = within.covariance().astype(dtype, copy=False)

    def _estimated_covariance(self, rows: Array) -> Array:
        self.covariance_estimator.fit(rows)
        if not hasattr(self.covariance_estimator, "covariance_"):
            raise InputError(f"{type(self.covariance_estimator).__name__} does not have a covariance_ attribute.")
        return np.atleast_2d(self.covariance_estimator.covariance_)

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
        require(self, "solver", self.solver in SOLVERS, f"one of {', '.join(SOLVERS)}")
        share = isinstance(shrinkage, Real) and 0 <= float(shrinkage) <= 1
        require(self, "shrinkage", share or shrinkage in (None, "auto"), "None, 'auto' or a number from 0 to 1")
        require_count(self, "n_components")
        require(self, "tol", isinstance(self.tol, Real) and self.tol >= 0, "a number, 0 or more")
        if shrinkage and self.covariance_estimator is not None:
            raise InputError(
                "covariance_estimator and shrinkage parameters are not None. Only one of the two can be set."
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def classes_of(y: Any, n: int, kind: str) -> tuple[Array, Array]:
    """The sorted classes, and each row's place among them."""
    if y is None:
        raise InputError(f"{kind} requires y to be passed, but the target y is None. Give each row's class.")
    labels = column_or_1d(y, warn=True)
    if len(labels) != n:
        raise InputError(f"X has {n:,} rows and y has {len(labels):,} labels. Give one label for each row.")
    if labels.dtype.kind == "O" and set(map(type, texts := labels.tolist())) == {str}:
        # Sorting every label would take longer than the fit.
        places = {text: place for place, text in enumerate(sorted(set(texts)))}
        return np.array([*places], object), np.fromiter(map(places.__getitem__, texts), np.intp, n)
    if labels.dtype.kind in "fO":
        missing = ~np.isfinite(labels) if labels.dtype.kind == "f" else [_is_missing(label) for label in labels]
        if np.any(missing):
            raise InputError(f"y is missing (NaN) or infinite in row {np.argmax(missing)} (counting from 0). Drop it.")
    if labels.dtype.kind in "fO" and (found := type_of_target(labels)) not in ("binary", "multiclass"):
        raise InputError(f"Unknown label type: {found}. y must hold classes, as text or whole numbers.")
    return np.unique(labels, return_inverse=True)


def _is_missing(label: Any) -> bool:
    return not isinstance(label, str) and str(label) in ("None", "nan", "<NA>")
