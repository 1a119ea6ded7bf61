"""The autoencoder as a scikit-learn transformer."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.estimators.base import Transformer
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
    learning_rate : float
    device : str
        Where to train: "cpu", "cuda", or "auto" for CUDA if there is one.
    random_state : int, generator or None
        None is the same as 0. No global generator is read or changed.

    Attributes
    ----------
    held_out_error_, pca_held_out_error_ : float
        Mean squared error per cell, after any scaling, on the rows `held_out_rows_`.
    beats_pca_ : bool
        Whether the gain is over 5% and beyond chance.
    findings_ : tuple of Finding
        The verdict and the course of the training, in words.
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
        device: Any = _DEFAULT.device,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.hidden = hidden
        self.scale = scale
        self.max_steps = max_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        source = as_source(X)
        schedule = Schedule(self.max_steps, self.batch_size, self.learning_rate, self.device)
        model = self._model = fit_autoencoder(
            source, self.n_components, hidden=self.hidden, scale=self.scale, schedule=schedule, seed=self._seed()
        )
        comparison = model.comparison
        self.held_out_error_, self.pca_held_out_error_ = comparison.error, comparison.pca_error
        self.held_out_rows_, self.beats_pca_ = comparison.rows, comparison.beats_pca
        self.n_components_, self.n_samples_, self.findings_ = model.n_components, source.shape[0], model.findings
        self.n_steps_ = int(model.steps.max(initial=0))
        self._remember_columns(source)
        return self

    def transform(self, X: Any) -> Array:
        """Each row's code. On the training data the columns are centred, uncorrelated and in order of variance."""
        source = self._new_rows(X)
        return self._model.transform(source)

    def inverse_transform(self, X: Any) -> Array:
        """The rows, in original units, that the codes X stand for."""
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

    def _saved_state(self) -> dict[str, Any]:
        return super()._saved_state() | {"device": str(self.device)}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
