"""`PCA`, a drop-in for scikit-learn's."""

from numbers import Real
from typing import Any, Self

import numpy as np

from eigenlens.errors import InputError
from eigenlens.estimators.base import LinearTransformer
from eigenlens.pca.fit import checked_scale, decompose
from eigenlens.sources.base import Source
from eigenlens.sources.inputs import as_source

SOLVERS = ("auto", "full", "covariance_eigh", "arpack", "randomized")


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
    components_, explained_variance_, explained_variance_ratio_, singular_values_, mean_, n_components_,
    n_samples_, n_features_in_, feature_names_in_
        As in scikit-learn.
    noise_variance_ : float
        The mean variance of the n_features - n_components directions left out, null ones included.
    scale_ : ndarray or None
        What each feature was divided by.
    plan_ : Plan
        The route taken, its precision and the reason.
    accuracy_ : ndarray
        For each component, a bound on its eigenvalue's relative error and on its axis's angle times its relative gap.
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
        random_state: Any = None,
        device: Any = None,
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

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to an array, sparse matrix, frame, tensor, Dask collection or `scan` with samples in rows."""
        self._fit(self._placed(as_source(X)), keep_scores=False)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the scores of the same rows."""
        source = self._placed(as_source(X))
        if self.whiten or not source.resident:
            self._fit(source, keep_scores=False)
            return self._scores(source)
        return self._fit(source, keep_scores=True)

    def _saved_state(self) -> dict[str, Any]:
        return super()._saved_state() | {"device": None if self.device is None else str(self.device)}

    def _placed(self, source: Source) -> Source:
        if self.device is None:
            return source
        from eigenlens.sources.device import through_device

        return through_device(source, self.device)

    def _fit(self, source: Source, keep_scores: bool) -> Any:
        wanted, scale = self._checked_parameters(source), checked_scale(self.scale)
        if isinstance(wanted, str):
            from eigenlens.pca.choose import fit_by_rule

            model = fit_by_rule(source, wanted, scale=scale, center=self.center, tol=self.tol, solver=self.svd_solver)
            scores = model.transform(source) if keep_scores else None
        else:
            model, scores = decompose(
                source,
                wanted,
                scale=scale,
                center=bool(self.center),
                tol=self.tol,
                solver=self.svd_solver,
                keep_scores=keep_scores,
            )
        self._adopt(model, scaled=scale != "none")
        self._remember_columns(source)
        return scores

    def _checked_parameters(self, source: Source) -> Any:
        """`n_components`, after the checks that scikit-learn's callers expect."""
        wanted, solver = self.n_components, self.svd_solver
        if solver not in SOLVERS:
            raise InputError(f"The 'svd_solver' parameter of PCA must be one of {', '.join(SOLVERS)}. Got {solver!r}.")
        if not (isinstance(self.tol, float | Real) and self.tol >= 0):
            raise InputError(f"The 'tol' parameter of PCA must be a number, 0 or more. Got {self.tol!r}.")
        for name in "whiten", "center":
            if not isinstance(getattr(self, name), (bool, np.bool_)):
                raise InputError(f"The {name!r} parameter of PCA must be True or False. Got {getattr(self, name)!r}.")
        if solver not in ("arpack", "randomized"):
            return wanted
        most = min(source.shape)
        limit = f"min(n_samples, n_features)={most}"
        rules = {"mle": "cannot be a string", 0: f"must be between 1 and {limit}"}
        if solver == "arpack":
            rules[most] = f"must be strictly less than {limit}"
        if wanted in rules:
            raise InputError(
                f"n_components={wanted!r} {rules[wanted]} with svd_solver={solver!r}. Use svd_solver='auto'."
            )
        return most - 1 if wanted is None and solver == "arpack" else wanted

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
