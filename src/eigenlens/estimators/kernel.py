"""`KernelPCA`, a drop-in for scikit-learn's."""

from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.estimators.base import Transformer
from eigenlens.estimators.parameters import require, require_count
from eigenlens.methods.kernel.functions import KERNELS, Kernel
from eigenlens.methods.kernel.model import fit_kernel, rows_of
from eigenlens.methods.kernel.preimage import fit_preimage
from eigenlens.sources.inputs import as_source
from eigenlens.stats.tables import dense

SOLVERS = ("auto", "dense", "arpack", "randomized")


class KernelPCA(Transformer):
    """Principal components in the feature space of a kernel.

    Parameters
    ----------
    n_components : int or None
        None keeps every component that is not null.
    kernel : "linear", "poly", "rbf", "sigmoid", "cosine", "precomputed" or a function of two rows
    gamma, degree, coef0, kernel_params, remove_zero_eig, copy_X
        As in scikit-learn. `gamma=None` is 1 / n_features.
    fit_inverse_transform : bool
        Learn pre-images, by kernel ridge regression with the penalty `alpha`.
    tol : float
        The relative residual allowed in each eigenpair. 0 means 1e-9, or 1e-5 for the rbf kernel of float32 rows.
    n_landmarks : int or None
        Approximate from this many rows, by Nystrom's method. None is exact.
    eigen_solver, max_iter, iterated_power, random_state, n_jobs
        Accepted for scikit-learn's sake, and without effect: every route converges, and results always repeat.

    Attributes
    ----------
    eigenvalues_, eigenvectors_, gamma_, X_fit_, dual_coef_, X_transformed_fit_, n_features_in_, feature_names_in_
        As in scikit-learn.
    explained_variance_ratio_ : ndarray
        Each component's share of the variance in the feature space.
    intercept_ : ndarray
        Added to every pre-image.
    plan_ : Plan
        The route taken and the reason.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: Any = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        fit_inverse_transform: bool = False,
        eigen_solver: str = "auto",
        tol: float = 0,
        max_iter: int | None = None,
        iterated_power: int | str = "auto",
        remove_zero_eig: bool = False,
        random_state: Any = None,
        copy_X: bool = True,
        n_jobs: int | None = None,
        n_landmarks: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.alpha = alpha
        self.fit_inverse_transform = fit_inverse_transform
        self.eigen_solver = eigen_solver
        self.tol = tol
        self.max_iter = max_iter
        self.iterated_power = iterated_power
        self.remove_zero_eig = remove_zero_eig
        self.random_state = random_state
        self.copy_X = copy_X
        self.n_jobs = n_jobs
        self.n_landmarks = n_landmarks

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to an array, sparse matrix or frame with samples in rows, or to a precomputed kernel."""
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the scores of the same rows."""
        return self._fit(X)

    def transform(self, X: Any) -> Any:
        """The scores of the rows of X. With a precomputed kernel, X has a column for each training row."""
        source = self._new_rows(X)
        scores = self._model.transform(source)
        return scores.astype(np.promote_types(source.dtype, self.eigenvalues_.dtype), copy=False)

    def inverse_transform(self, X: Any) -> Array:
        """Approximate rows, in original units, whose scores are X."""
        check_is_fitted(self)
        if self._preimage is None:
            raise NotFittedError("Pre-images were not learnt. Set fit_inverse_transform=True and fit again.")
        source, k = as_source(X), self._n_features_out
        if source.shape[1] != k:
            raise InputError(f"X has {source.shape[1]} columns of scores, but the model has {k} components.")
        rows = self._preimage.rows(dense(rows_of(source)))
        return rows.astype(np.promote_types(source.dtype, self.eigenvalues_.dtype), copy=False)

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)

    def _fit(self, X: Any) -> Array:
        self._check_parameters()
        source = as_source(X)
        values = rows_of(source)
        if self.fit_inverse_transform and not isinstance(values, np.ndarray):
            raise InputError("Pre-images are dense, so fit_inverse_transform needs dense data. Pass X.toarray().")
        # A precomputed kernel is not needed again, so it is not worth n x n more memory.
        values = values.copy() if self.copy_X and self.kernel != "precomputed" else values
        gamma = 1 / source.shape[1] if self.gamma is None else self.gamma
        name = partial(self.kernel, **self.kernel_params or {}) if callable(self.kernel) else self.kernel
        kernel = Kernel(name, gamma, self.degree, self.coef0)
        model, scores = fit_kernel(
            values,
            kernel,
            self.n_components,
            keep_null=not self.remove_zero_eig,
            landmarks=self.n_landmarks,
            tol=self.tol,
        )
        eigenvalues = model.eigenvalues
        self._learn_preimage(scores, values, kernel)

        self._model, self.plan_, self.gamma_, self.X_fit_ = model, model.plan, gamma, values
        self.eigenvalues_ = eigenvalues.astype(source.dtype)
        self.eigenvectors_ = (scores / np.sqrt(np.where(eigenvalues > 0, eigenvalues, 1))).astype(source.dtype)
        self.explained_variance_ratio_ = (eigenvalues / (model.total or 1)).astype(source.dtype)
        self._remember_columns(source)
        return scores.astype(source.dtype)

    def _learn_preimage(self, scores: Array, values: Array, kernel: Kernel) -> None:
        wanted = self.fit_inverse_transform
        self._preimage = fit_preimage(scores, values, kernel, self.alpha, self.n_landmarks) if wanted else None
        if self._preimage is None:
            for name in "dual_coef_", "intercept_", "X_transformed_fit_":
                self.__dict__.pop(name, None)
        else:
            self.dual_coef_, self.intercept_ = self._preimage.coefficients, self._preimage.intercept
            self.X_transformed_fit_ = scores

    def _check_parameters(self) -> None:
        require(
            self,
            "kernel",
            callable(self.kernel) or self.kernel in KERNELS,
            f"a function or one of {', '.join(KERNELS)}",
        )
        require(self, "eigen_solver", self.eigen_solver in SOLVERS, f"one of {', '.join(SOLVERS)}")
        require_count(self, "n_components")
        require_count(self, "n_landmarks")
        for name in "gamma", "degree", "alpha", "tol":
            value = getattr(self, name)
            unset = name == "gamma" and value is None
            require(
                self, name, unset or (isinstance(value, Real) and 0 <= float(value) < np.inf), "a number, 0 or more"
            )
        require(self, "coef0", isinstance(self.coef0, Real) and np.isfinite(self.coef0), "a finite number")
        if self.fit_inverse_transform and self.kernel == "precomputed":
            raise InputError("Cannot fit_inverse_transform with a precomputed kernel: there are no rows to return to.")

    def _saved_state(self) -> dict[str, Any]:
        state = super()._saved_state()
        if self.kernel == "precomputed":
            state.pop("X_fit_", None)
        return state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
