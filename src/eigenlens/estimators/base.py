"""What our estimators share: reading input, remembering its columns, and what scikit-learn asks of them."""

import warnings
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import sparray, spmatrix
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from eigenlens.errors import InputError
from eigenlens.io.model_file.saveable import Saveable
from eigenlens.sources.base import Source
from eigenlens.sources.inputs import as_source

# Frames, tensors and Dask collections are all ArrayLike, and a `scan` is a Source.
Data: TypeAlias = ArrayLike | sparray | spmatrix | Source
Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None


class TorchDevice(Protocol):
    """A `torch.device`, described so that torch need not be installed."""

    type: str
    index: int


class Transformer(Saveable, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Reads input through `as_source`, since scikit-learn's own checks take longer than a small fit."""

    n_features_in_: int
    _takes_sparse = True
    _takes_nan = False

    def _remember_columns(self, source: Source) -> None:
        """Call once a fit has succeeded."""
        self.n_features_in_ = source.width
        if source.names is None:
            self._forget("feature_names_in_")
        else:
            self.feature_names_in_ = np.array(source.names, dtype=object)

    def _forget(self, *attributes: str) -> None:
        """Drop what an earlier fit may have left."""
        for name in attributes:
            self.__dict__.pop(name, None)

    def _new_rows(self, X: Data) -> Source:
        """Rows for the fitted model, with columns matched by name when both sides have names."""
        # A model whose attributes were set by hand is fitted, though it does not know its width.
        expected = getattr(self, "n_features_in_", None)
        if expected is None:
            check_is_fitted(self)
        names = getattr(self, "feature_names_in_", None)
        source = as_source(X, None if names is None else names.tolist())
        estimator = type(self).__name__
        if expected is not None and source.width != expected:
            raise InputError(
                f"X has {source.width} features, but {estimator} is expecting {expected} features as input."
            )
        if names is not None and source.names is None:
            message = f"X does not have valid feature names, but {estimator} was fitted with feature names"
            warnings.warn(message, UserWarning, stacklevel=4)
        return source

    def _given_scores(self, X: Data) -> Source:
        """The input of `inverse_transform`, which has a column for each component."""
        check_is_fitted(self)
        source, k = as_source(X), self._n_features_out
        if source.width != k:
            raise InputError(f"X has {source.width} columns of scores, but the model has {k} components.")
        return source

    def _saved_state(self) -> dict[str, object]:
        state = super()._saved_state()
        if state.get("device") is not None:
            state["device"] = str(state["device"])
        return state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = self._takes_sparse
        tags.input_tags.allow_nan = self._takes_nan
        return tags
