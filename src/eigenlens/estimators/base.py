"""What our estimators share: reading input, remembering its columns, and the methods of a linear model."""

import os
import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from eigenlens.arrays import Array
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import InputError
from eigenlens.estimators.plotting import Plottable
from eigenlens.io.model_file.saveable import Saveable
from eigenlens.model import Decomposition
from eigenlens.sources.base import Source
from eigenlens.sources.inputs import as_source
from eigenlens.stats.gaussian import Gaussian
from eigenlens.threads import WORTH_A_THREAD, in_parallel, thread_count


class Transformer(Saveable, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Reads input through `as_source`, since scikit-learn's own checks take longer than a small fit."""

    n_features_in_: int

    def _remember_columns(self, source: Source) -> None:
        """Call once a fit has succeeded."""
        self.n_features_in_ = source.width
        if source.names is None:
            self.__dict__.pop("feature_names_in_", None)
        else:
            self.feature_names_in_ = np.array(source.names, dtype=object)

    def _new_rows(self, X: Any) -> Source:
        """Rows for the fitted model, with columns matched by name when both sides have names."""
        if not hasattr(self, "n_features_in_"):
            check_is_fitted(self)
        names = getattr(self, "feature_names_in_", None)
        source = as_source(X, None if names is None else names.tolist())
        expected, kind = getattr(self, "n_features_in_", source.width), type(self).__name__
        if source.width != expected:
            raise InputError(f"X has {source.width} features, but {kind} is expecting {expected} features as input.")
        if names is not None and source.names is None:
            message = f"X does not have valid feature names, but {kind} was fitted with feature names"
            warnings.warn(message, UserWarning, stacklevel=4)
        return source

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class LinearTransformer(Plottable, Transformer):
    """scikit-learn's PCA attributes and methods, on a Decomposition."""

    whiten: bool = False

    def _adopt(self, model: Decomposition, scaled: bool = False) -> None:
        """Set the fitted attributes."""
        k, n, dtype = model.n_components, model.n_samples, model.axes.dtype
        self._decomposition = model
        self.components_, self.n_components_, self.n_samples_ = model.axes, k, n
        self.mean_ = model.mean.astype(dtype, copy=False)
        self.scale_ = model.scale.astype(dtype, copy=False) if scaled else None
        with np.errstate(over="ignore"):  # a variance can exceed the type's range when the data does not
            self.explained_variance_ = model.eigenvalues.astype(dtype, copy=False)
            self.singular_values_ = (model.spreads * (n - 1) ** 0.5).astype(dtype, copy=False)
        self.explained_variance_ratio_ = model.variance_ratio.astype(dtype, copy=False)
        self.noise_variance_ = model.residual_variance / max(model.n_features - k, 1)
        self.plan_, self.accuracy_ = model.plan, model.accuracy

    def transform(self, X: Any) -> Any:
        """The scores of the rows of X."""
        return self._scores(self._new_rows(X))

    def transform_to_file(self, X: Any, path: str | os.PathLike[str]) -> None:
        """Write the scores to a .npy, .parquet or .csv file. Those of a `scan` are held one block at a time."""
        from eigenlens.io.write.scores import write_scores

        source = self._new_rows(X)
        with source.naming_bad_cells():
            write_scores(path, source, self._standardiser(), self._score_axes())

    def inverse_transform(self, X: Any) -> Array:
        """The rows, in original units, whose scores are X."""
        check_is_fitted(self)
        source, axes, standardiser = as_source(X), np.asarray(self.components_), self._standardiser()
        if source.width != len(axes):
            raise InputError(f"X has {source.width} columns of scores, but the model has {len(axes)} components.")
        weights = axes * (self._spreads()[:, None] if self.whiten else 1) / standardiser.factor
        rows = source.scores(Standardiser.about(np.zeros(len(axes))), weights.T.astype(axes.dtype))
        mean = standardiser.mean.astype(np.promote_types(source.dtype, axes.dtype))
        if isinstance(rows, np.ndarray) and rows.size > WORTH_A_THREAD:
            in_parallel(lambda part: np.add(part, mean, out=part), np.array_split(rows, thread_count()))
        else:
            rows += source.like_scores(mean)
        return rows

    def get_covariance(self) -> Array:
        """The covariance of the features under the probabilistic PCA model, in original units."""
        return self._gaussian().covariance().astype(self.components_.dtype, copy=False)

    def get_precision(self) -> Array:
        """The inverse of `get_covariance()`, or its pseudo-inverse if it is singular."""
        return self._gaussian().precision().astype(self.components_.dtype, copy=False)

    def score_samples(self, X: Any) -> Array:
        """Each row's log-likelihood under the probabilistic PCA model."""
        source = self._new_rows(X)
        with source.naming_bad_cells():
            density = self._gaussian().log_density(*source.scores_with_norms(self._standardiser(), self.components_))
        return density.astype(np.promote_types(source.dtype, self.components_.dtype), copy=False)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        return float(self.score_samples(X).mean(dtype=np.float64))

    @property
    def decomposition_(self) -> Decomposition:
        """The fit, as the functions of `eigenlens.stats` take it."""
        check_is_fitted(self)
        return self._decomposition

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _scores(self, source: Source) -> Any:
        with source.naming_bad_cells():
            return source.scores(self._standardiser(), self._score_axes())

    def _score_axes(self) -> Array:
        axes = np.asarray(self.components_)
        return (axes * self._whitening()[:, None]).astype(axes.dtype) if self.whiten else axes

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

    def _spreads(self) -> Array:
        """From the public attributes, which users slice and set, unless the variances are out of range."""
        k = len(self.components_)
        spreads = np.sqrt(np.asarray(self.explained_variance_[:k], np.float64))
        if not hasattr(self, "_decomposition"):
            return spreads
        in_range = (self.explained_variance_[:k] >= np.finfo(self.components_.dtype).tiny) & np.isfinite(spreads)
        return spreads if in_range.all() else self._decomposition.spreads[:k]

    def _whitening(self) -> Array:
        spreads = self._spreads()
        return np.divide(1, spreads, out=np.zeros(len(spreads)), where=spreads > 0)

    def _gaussian(self) -> Gaussian:
        check_is_fitted(self)
        axes = np.asarray(self.components_, np.float64)
        return Gaussian(axes, self._spreads() ** 2, float(self.noise_variance_), 1 / self._standardiser().factor)


def _same_bits(given: Any, fitted: Array) -> bool:
    return isinstance(given, np.ndarray) and given.tobytes() == fitted.tobytes()
