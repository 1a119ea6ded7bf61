"""`PCA`, a drop-in for scikit-learn's."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.estimators.base import Data, Seed, TorchDevice
from eigenlens.estimators.linear import LinearTransformer
from eigenlens.estimators.parameters import refuse, require_choice, require_non_negative
from eigenlens.pca.fit import checked_scale, decompose
from eigenlens.sources.base import Source
from eigenlens.sources.inputs import as_source
from eigenlens.sources.weights import RowWeights

ITERATIVE_SOLVERS = ("arpack", "randomized")
SOLVERS = ("auto", "full", "covariance_eigh", *ITERATIVE_SOLVERS)


class PCA(LinearTransformer):
    """Principal component analysis, accurate on every route.

    Parameters
    ----------
    n_components : int, float, str or None
        A count; a fraction of the variance to exceed; a rule such as "mle" or "parallel"; or None for all.
    scale : bool, "unit" or "pareto"
        Divide each feature by its standard deviation (True, "unit") or by the root of it ("pareto").
    center : bool
        Subtract each feature's mean.
    whiten : bool
        Give each component's scores unit variance. A null component's scores are 0.
    svd_solver : str
        "full" takes the exact SVD and "covariance_eigh" starts from the float64 covariance. "auto", "arpack" and
        "randomized" leave the route to the planner. All keep the accuracy promise.
    tol : float
        The relative error allowed. 0 means 1e-6 for float64 input and 1e-4 for float32.
    device : str or None
        A torch device, such as "cuda", to stream host data or files through. A tensor is fitted where it lies.
    copy, iterated_power, n_oversamples, power_iteration_normalizer, random_state
        Accepted for scikit-learn's sake, and without effect: the input is never changed, and results always repeat.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The principal axes, one in each row, in order of variance.
    explained_variance_ : ndarray of shape (n_components,)
        The variance of each component's scores, with the divisor n - 1.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        Each component's share of the total variance.
    singular_values_ : ndarray of shape (n_components,)
        Those of the centred and scaled data.
    mean_ : ndarray of shape (n_features,)
        What is subtracted from each feature.
    scale_ : ndarray of shape (n_features,) or None
        What each feature is then divided by.
    noise_variance_ : float
        The mean variance of the n_features - n_components directions left out, null ones included.
    n_components_, n_samples_, n_features_in_ : int
        The sizes of the fit. Rows of weight 0 are not counted.
    feature_names_in_ : ndarray of shape (n_features,)
        Only after a fit to named columns.
    plan_ : Plan
        The route taken, its precision and the reason.
    accuracy_ : ndarray of shape (n_components,)
        For each component, a bound on its eigenvalue's relative error and on its axis's angle times its relative gap.

    Examples
    --------
    >>> from eigenlens import PCA
    >>> X = [[-1, -1], [-2, -1], [-3, -2], [1, 1], [2, 1], [3, 2]]
    >>> pca = PCA(n_components=1).fit(X)
    >>> pca.explained_variance_ratio_.round(3)
    array([0.992])
    >>> pca.transform([[3, 2]]).round(2)
    array([[3.61]])
    """

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        scale: bool | str = False,
        center: bool = True,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Seed = None,
        device: str | TorchDevice | None = None,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.center = center
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.device = device

    def fit(self, X: Data, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the principal axes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            An array, sparse matrix, frame, tensor, Dask collection or `scan`, with samples in rows. It is never
            changed.
        y : ignored
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight, 0 or more. Whole weights give the fit of the rows repeated so many times. Variances have
            the sum of the weights, less 1, as their divisor. Weights that average under 1 are first scaled to a mean
            of 1.

        Returns
        -------
        self
        """
        self._fit(self._read(X), sample_weight, keep_scores=False)
        return self

    def fit_transform(self, X: Data, y: object = None, sample_weight: ArrayLike | None = None) -> Any:
        """Fit, and project the same rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            As in `fit`.
        y : ignored
        sample_weight : array-like of shape (n_samples,), optional
            As in `fit`. Every row gets its scores, whatever its weight.

        Returns
        -------
        array of shape (n_samples, n_components)
            The scores, as `transform` gives them.
        """
        source = self._read(X)
        if self.whiten or not source.resident:
            self._fit(source, sample_weight, keep_scores=False)
            return self._scores(source)
        return self._fit(source, sample_weight, keep_scores=True)

    def _read(self, X: Data) -> Source:
        source = as_source(X)
        if self.device is None:
            return source
        from eigenlens.sources.device import through_device

        return through_device(source, self.device)

    def _fit(self, source: Source, sample_weight: ArrayLike | None, *, keep_scores: bool) -> Array | None:
        """The rows' scores if they are to be kept, which saves a pass over the data."""
        self._check_parameters()
        wanted = self._components_for_solver(source) if self.svd_solver in ITERATIVE_SOLVERS else self.n_components
        scale = checked_scale(self.scale)
        weights = None if sample_weight is None else RowWeights.of(sample_weight)
        if isinstance(wanted, str):
            from eigenlens.pca.choose import fit_by_rule

            model = fit_by_rule(
                source, wanted, scale=scale, center=self.center, tol=self.tol, solver=self.svd_solver, weights=weights
            )
            scores = model.transform(source) if keep_scores else None
        else:
            model, scores = decompose(
                source,
                wanted,
                scale=scale,
                center=bool(self.center),
                tol=self.tol,
                solver=self.svd_solver,
                weights=weights,
                keep_scores=keep_scores,
            )
        self._adopt(model)
        self._remember_columns(source)
        return scores

    def _check_parameters(self) -> None:
        require_choice(self, "svd_solver", SOLVERS)
        require_non_negative(self, "tol")
        for name in "whiten", "center":
            if not isinstance(getattr(self, name), (bool, np.bool_)):
                refuse(self, name, "True or False")

    def _components_for_solver(self, source: Source) -> int | float | str | None:
        """`n_components` under the limits of scikit-learn's iterative solvers, which its callers expect."""
        wanted, solver, most = self.n_components, self.svd_solver, min(source.shape)
        if wanted == "mle":
            rule = "cannot be a string"
        elif wanted == 0:
            rule = f"must be between 1 and min(n_samples, n_features)={most}"
        elif wanted == most and solver == "arpack":
            rule = f"must be strictly less than min(n_samples, n_features)={most}"
        else:
            return most - 1 if wanted is None and solver == "arpack" else wanted
        raise InputError(f"n_components={wanted!r} {rule} with svd_solver={solver!r}. Use svd_solver='auto'.")
