"""`KernelPCA`, a drop-in for scikit-learn's."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Self

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.estimators.base import Data, Seed, Transformer
from eigenlens.estimators.parameters import refuse, require_choice, require_count, require_non_negative
from eigenlens.methods.kernel.functions import KERNELS, Kernel
from eigenlens.methods.kernel.model import fit_kernel, rows_of
from eigenlens.methods.kernel.preimage import PreImage, fit_preimage
from eigenlens.sources.inputs import as_source
from eigenlens.stats.tables import dense

SOLVERS = ("auto", "dense", "arpack", "randomized")


class KernelPCA(Transformer):
    """Principal components in the feature space of a kernel.

    Parameters
    ----------
    n_components : int or None
        None keeps every component that is not null.
    kernel : str or function of two rows
        "linear", "poly", "rbf", "sigmoid", "cosine" or "precomputed".
    gamma : float or None
        The coefficient of the "rbf", "poly" and "sigmoid" kernels. None is 1 / n_features.
    degree : float
        That of the "poly" kernel.
    coef0 : float
        The constant in the "poly" and "sigmoid" kernels.
    kernel_params : dict or None
        Keywords for a kernel that is a function.
    fit_inverse_transform : bool
        Learn pre-images, by kernel ridge regression.
    alpha : float
        The penalty of that regression.
    remove_zero_eig : bool
        Drop null components, even where that leaves fewer than `n_components`.
    copy_X : bool
        Keep a copy of the training rows, so that changing them later does no harm.
    tol : float
        The relative residual allowed in each eigenpair. 0 means 1e-9, or 1e-5 for the rbf kernel of float32 rows.
    n_landmarks : int or None
        Approximate from this many rows, by Nystrom's method. None is exact.
    eigen_solver, max_iter, iterated_power, random_state, n_jobs
        Accepted for scikit-learn's sake, and without effect: every route converges, and results always repeat.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        Those of the centred kernel matrix.
    eigenvectors_ : ndarray of shape (n_samples, n_components)
        Its eigenvectors.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        Each component's share of the variance in the feature space.
    gamma_ : float
        The coefficient used.
    X_fit_ : array or sparse matrix
        The training rows.
    dual_coef_, intercept_, X_transformed_fit_ : ndarray
        With `fit_inverse_transform`: the regression's weights, what is added to every pre-image, and the training
        rows' scores.
    n_features_in_, feature_names_in_, plan_
        As in `PCA`.

    Examples
    --------
    Two rings, which no straight line separates, part on the first component:

    >>> import numpy as np
    >>> from eigenlens import KernelPCA
    >>> angles = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    >>> ring = np.column_stack([np.cos(angles), np.sin(angles)])
    >>> scores = KernelPCA(1, kernel="rbf", gamma=0.5).fit_transform(np.vstack([0.3 * ring, 3 * ring]))
    >>> bool((scores[:20] * scores[20:] < 0).all())
    True
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: str | Callable[..., float] = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, object] | None = None,
        alpha: float = 1.0,
        fit_inverse_transform: bool = False,
        eigen_solver: str = "auto",
        tol: float = 0,
        max_iter: int | None = None,
        iterated_power: int | str = "auto",
        remove_zero_eig: bool = False,
        random_state: Seed = None,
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

    def fit(self, X: Data, y: object = None) -> Self:
        """Find the components.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            An array, sparse matrix or frame with samples in rows, or a precomputed kernel matrix.
        y : ignored

        Returns
        -------
        self
        """
        self._fit(X)
        return self

    def fit_transform(self, X: Data, y: object = None) -> Array:
        """Fit, and project the same rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            As in `fit`.
        y : ignored

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The scores.
        """
        return self._fit(X)

    def transform(self, X: Data) -> Array:
        """Project rows on the components.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows. With a precomputed kernel, X has a column for each training row.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The scores.
        """
        source = self._new_rows(X)
        scores = self._model.transform(source)
        return scores.astype(np.promote_types(source.dtype, self.eigenvalues_.dtype), copy=False)

    def inverse_transform(self, X: Data) -> Array:
        """Estimate rows from their scores. It needs `fit_inverse_transform=True`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_components)
            Scores, as `transform` gives them.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The pre-images, in original units.
        """
        check_is_fitted(self)
        if self._preimage is None:
            raise NotFittedError("Pre-images were not learnt. Set fit_inverse_transform=True and fit again.")
        source = self._given_scores(X)
        rows = self._preimage.rows(dense(rows_of(source)))
        return rows.astype(np.promote_types(source.dtype, self.eigenvalues_.dtype), copy=False)

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)

    def _fit(self, X: Data) -> Array:
        self._check_parameters()
        source = as_source(X)
        values = rows_of(source)
        if self.fit_inverse_transform and not isinstance(values, np.ndarray):
            raise InputError("Pre-images are dense, so fit_inverse_transform needs dense data. Pass X.toarray().")
        # A precomputed kernel is not needed again, so it is not worth n x n more memory.
        if self.copy_X and self.kernel != "precomputed":
            values = values.copy()
        gamma = 1 / source.shape[1] if self.gamma is None else self.gamma
        name = partial(self.kernel, **(self.kernel_params or {})) if callable(self.kernel) else self.kernel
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
        if self.fit_inverse_transform:
            preimage = fit_preimage(scores, values, kernel, self.alpha, self.n_landmarks)
            self._preimage: PreImage | None = preimage
            self.dual_coef_, self.intercept_ = preimage.coefficients, preimage.intercept
            self.X_transformed_fit_ = scores
        else:
            self._preimage = None
            self._forget("dual_coef_", "intercept_", "X_transformed_fit_")

    def _check_parameters(self) -> None:
        if not (callable(self.kernel) or self.kernel in KERNELS):
            refuse(self, "kernel", f"a function or one of {', '.join(KERNELS)}")
        require_choice(self, "eigen_solver", SOLVERS)
        require_count(self, "n_components")
        require_count(self, "n_landmarks")
        if self.gamma is not None:
            require_non_negative(self, "gamma", finite=True)
        for name in "degree", "alpha", "tol":
            require_non_negative(self, name, finite=True)
        if not (isinstance(self.coef0, Real) and np.isfinite(self.coef0)):
            refuse(self, "coef0", "a finite number")
        if self.fit_inverse_transform and self.kernel == "precomputed":
            raise InputError("Cannot fit_inverse_transform with a precomputed kernel: there are no rows to return to.")

    def _saved_state(self) -> dict[str, object]:
        state = super()._saved_state()
        if self.kernel == "precomputed":
            state.pop("X_fit_", None)
        return state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
