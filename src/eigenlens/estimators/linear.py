"""The attributes and methods of scikit-learn's PCA, for every estimator whose fit is a Decomposition."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from eigenlens.arrays import Array
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.estimators.base import Data, Transformer
from eigenlens.model import Decomposition
from eigenlens.pca.fit import checked_scale
from eigenlens.sources.base import Source
from eigenlens.stats.gaussian import Gaussian
from eigenlens.threads import WORTH_A_THREAD, in_parallel, thread_count

if TYPE_CHECKING:
    from eigenlens.estimators.charts import EstimatorPlots


class LinearTransformer(Transformer):
    """Its methods follow the public attributes, which scikit-learn's users slice and set."""

    scale: bool | str
    whiten: bool = False

    def transform(self, X: Data) -> Any:
        """Project rows on the components.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Anything that `fit` takes. A frame's columns are matched by name.

        Returns
        -------
        array of shape (n_samples, n_components)
            The scores. Those of a tensor stay on its device, and those of a Dask collection stay lazy.
        """
        return self._scores(self._new_rows(X))

    def transform_to_file(self, X: Data, path: str | os.PathLike[str]) -> None:
        """Write the scores to a file. Those of a `scan` are held one block at a time.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            As in `transform`.
        path : str or path
            A .npy, .parquet or .csv file.
        """
        from eigenlens.io.write.scores import write_scores

        source = self._new_rows(X)
        with source.naming_bad_cells():
            write_scores(path, source, self._standardiser(), self._score_axes())

    def inverse_transform(self, X: Data) -> Array:
        """Rebuild rows from their scores.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_components)
            Scores, as `transform` gives them.

        Returns
        -------
        array of shape (n_samples, n_features)
            The rows, in original units.
        """
        scores = self._given_scores(X)
        axes, standardiser = np.asarray(self.components_), self._standardiser()
        unwhitened = axes * self._standard_deviations()[:, None] if self.whiten else axes
        weights = (unwhitened / standardiser.factor).T.astype(axes.dtype)
        # A source multiplies its rows by a matrix wherever they lie, so the scores take the place of data here.
        rows = scores.scores(Standardiser.about(np.zeros(len(axes))), weights)
        mean = standardiser.mean.astype(np.promote_types(scores.dtype, axes.dtype))
        if isinstance(rows, np.ndarray) and rows.size > WORTH_A_THREAD:
            in_parallel(lambda part: np.add(part, mean, out=part), np.array_split(rows, thread_count()))
        else:
            rows += scores.like_scores(mean)
        return rows

    def get_covariance(self) -> Array:
        """The covariance of the features under the probabilistic PCA model.

        Returns
        -------
        ndarray of shape (n_features, n_features)
            In original units.
        """
        return self._gaussian().covariance().astype(self.components_.dtype, copy=False)

    def get_precision(self) -> Array:
        """The inverse of `get_covariance()`.

        Returns
        -------
        ndarray of shape (n_features, n_features)
            The pseudo-inverse, if the covariance is singular.
        """
        return self._gaussian().precision().astype(self.components_.dtype, copy=False)

    def score_samples(self, X: Data) -> Array:
        """Each row's log-likelihood under the probabilistic PCA model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            As in `transform`.

        Returns
        -------
        ndarray of shape (n_samples,)
            The log density of each row, in original units.
        """
        source = self._new_rows(X)
        with source.naming_bad_cells():
            density = self._gaussian().log_density(*source.scores_with_norms(self._standardiser(), self.components_))
        return density.astype(np.promote_types(source.dtype, self.components_.dtype), copy=False)

    def score(self, X: Data, y: object = None) -> float:
        """The mean log-likelihood of the rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            As in `transform`.
        y : ignored

        Returns
        -------
        float
            The mean of `score_samples(X)`.
        """
        return float(self.score_samples(X).mean(dtype=np.float64))

    @property
    def decomposition_(self) -> Decomposition:
        """The fit, as the functions of `eigenlens.stats` take it."""
        check_is_fitted(self)
        return self._decomposition

    @property
    def plot(self) -> EstimatorPlots:
        """The charts: `.scree()`, `.scores(X, colour=y)`, `.biplot(X)`, `.loadings()` and others."""
        model = self.decomposition_
        from eigenlens.estimators.charts import EstimatorPlots

        return EstimatorPlots(self, model)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    @np.errstate(over="ignore")  # a variance can exceed the type's range when the data does not
    def _adopt(self, model: Decomposition) -> None:
        """Set the fitted attributes."""
        k, n, dtype = model.n_components, model.n_samples, model.axes.dtype
        self._decomposition = model
        self.components_ = model.axes
        self.n_components_ = k
        self.n_samples_ = n
        self.mean_ = model.mean.astype(dtype, copy=False)
        self.scale_ = None if checked_scale(self.scale) == "none" else model.scale.astype(dtype, copy=False)
        self.explained_variance_ = model.eigenvalues.astype(dtype, copy=False)
        self.singular_values_ = (model.spreads * ((model.total_weight or n) - 1) ** 0.5).astype(dtype, copy=False)
        self.explained_variance_ratio_ = model.variance_ratio.astype(dtype, copy=False)
        self.noise_variance_ = model.residual_variance / max(model.n_features - k, 1)
        self.plan_ = model.plan
        self.accuracy_ = model.accuracy

    def _scores(self, source: Source) -> Array:
        with source.naming_bad_cells():
            return source.scores(self._standardiser(), self._score_axes())

    def _score_axes(self) -> Array:
        """What standardised rows are projected on: with `whiten`, each axis over its scores' standard deviation."""
        axes = np.asarray(self.components_)
        if not self.whiten:
            return axes
        deviations = self._standard_deviations()
        whitening = np.divide(1, deviations, out=np.zeros(len(deviations)), where=deviations > 0)
        return (axes * whitening[:, None]).astype(axes.dtype)

    def _standardiser(self) -> Standardiser:
        """The fit's own, which is finer than `mean_` can hold, unless the user has set `mean_` or `scale_`."""
        scale, model = getattr(self, "scale_", None), getattr(self, "_decomposition", None)
        if model is not None:
            dtype, fitted = model.axes.dtype, model.standardiser
            same_scale = not fitted.scales if scale is None else _same_bits(scale, model.scale.astype(dtype))
            if same_scale and _same_bits(self.mean_, model.mean.astype(dtype)):
                return fitted
        width = np.shape(self.components_)[1]
        mean = np.broadcast_to(0.0 if self.mean_ is None else np.ravel(self.mean_), width)
        return Standardiser.about(mean, None if scale is None else np.broadcast_to(scale, width))

    def _standard_deviations(self) -> Array:
        """Those of the scores: from `explained_variance_`, or from the fit where a variance is out of range."""
        k = len(self.components_)
        variances = self.explained_variance_[:k]
        deviations = np.sqrt(np.asarray(variances, np.float64))
        if not hasattr(self, "_decomposition"):
            return deviations
        in_range = (variances >= np.finfo(self.components_.dtype).tiny) & np.isfinite(deviations)
        return deviations if in_range.all() else self._decomposition.spreads[:k]

    def _gaussian(self) -> Gaussian:
        check_is_fitted(self)
        axes, variances = np.asarray(self.components_, np.float64), self._standard_deviations() ** 2
        return Gaussian(axes, variances, float(self.noise_variance_), 1 / self._standardiser().factor)


def _same_bits(given: object, fitted: Array) -> bool:
    return isinstance(given, np.ndarray) and given.tobytes() == fitted.tobytes()
