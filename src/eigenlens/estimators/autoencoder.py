"""The autoencoder as a scikit-learn transformer."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.estimators.base import Data, Seed, Transformer
from eigenlens.methods.autoencoder.model import HIDDEN, fit_autoencoder
from eigenlens.methods.autoencoder.training import Schedule
from eigenlens.sources.inputs import as_source

_DEFAULT = Schedule()


class Autoencoder(Transformer):
    """Nonlinear PCA. Training needs PyTorch; a fitted or loaded model does not.

    Parameters
    ----------
    n_components : int
        The length of each row's code.
    hidden : sequence of int
        The widths of the encoder's layers, which the decoder mirrors. With `()` the result is PCA's.
    scale : bool or "pareto"
        Divide each feature by its standard deviation, or by the root of that.
    max_steps : int
        The most batches to train on. Training stops sooner when held-out rows no longer gain.
    batch_size : int
        The rows in each batch.
    learning_rate : float
        The size of the optimiser's steps.
    device : str
        Where to train: "cpu", "cuda", or "auto" for CUDA if there is one.
    random_state : int, generator or None
        None is the same as 0. No global generator is read or changed.

    Attributes
    ----------
    held_out_error_, pca_held_out_error_ : float
        Mean squared error per cell, after any scaling, of the network and of PCA with as many components.
    held_out_rows_ : ndarray
        The positions of the rows that those errors were measured on.
    beats_pca_ : bool
        Whether the gain is over 5% and beyond chance.
    n_steps_ : int
        The batches that were trained on.
    findings_ : tuple of Finding
        The verdict and the course of the training, in words.
    n_components_, n_samples_, n_features_in_, feature_names_in_
        As in `PCA`.

    Examples
    --------
    With no hidden layer the best network is PCA, which needs no training. Leave `hidden` out to learn a curved one.

    >>> import numpy as np
    >>> from eigenlens import PCA, Autoencoder
    >>> X = np.random.default_rng(0).normal(size=(100, 3)) * [5, 2, 1]
    >>> model = Autoencoder(2, hidden=()).fit(X)
    >>> np.allclose(model.transform(X), PCA(2).fit_transform(X), atol=1e-3)
    True
    >>> model.beats_pca_
    False
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        hidden: Sequence[int] = HIDDEN,
        scale: bool | str = False,
        max_steps: int = _DEFAULT.max_steps,
        batch_size: int = _DEFAULT.batch_size,
        learning_rate: float = _DEFAULT.learning_rate,
        device: str = _DEFAULT.device,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.hidden = hidden
        self.scale = scale
        self.max_steps = max_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.device = device
        self.random_state = random_state

    def fit(self, X: Data, y: object = None) -> Self:
        """Train the network, and compare it with PCA on held-out rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            An array, sparse matrix or frame, with samples in rows.
        y : ignored

        Returns
        -------
        self
        """
        source = as_source(X)
        schedule = Schedule(self.max_steps, self.batch_size, self.learning_rate, self.device)
        model = fit_autoencoder(
            source, self.n_components, hidden=self.hidden, scale=self.scale, schedule=schedule, seed=self._seed()
        )
        self._model, comparison = model, model.comparison
        self.held_out_error_, self.pca_held_out_error_ = comparison.error, comparison.pca_error
        self.held_out_rows_, self.beats_pca_ = comparison.rows, comparison.beats_pca
        self.n_components_, self.n_samples_, self.findings_ = model.n_components, source.shape[0], model.findings
        self.n_steps_ = int(model.steps.max(initial=0))
        self._remember_columns(source)
        return self

    def transform(self, X: Data) -> Array:
        """Encode rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows. A frame's columns are matched by name.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The codes. On the training data the columns are centred, uncorrelated and in order of variance.
        """
        source = self._new_rows(X)
        return self._model.transform(source)

    def inverse_transform(self, X: Data) -> Array:
        """Decode rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_components)
            Codes, as `transform` gives them.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The rows, in original units.
        """
        check_is_fitted(self)
        return self._model.reconstruct(X)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _seed(self) -> int:
        state = self.random_state
        if isinstance(state, np.random.Generator):
            return int(state.integers(2**31))
        if isinstance(state, np.random.RandomState):
            return int(state.randint(2**31 - 1))
        if state is None or (isinstance(state, Integral) and int(state) >= 0):
            return int(state or 0)
        raise InputError(f"random_state={state!r} must be a whole number that is not negative, a generator or None.")
