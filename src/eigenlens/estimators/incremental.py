"""`IncrementalPCA`, a drop-in for scikit-learn's whose result does not depend on the batches."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Self

import numpy as np

from eigenlens.errors import InputError
from eigenlens.estimators.base import Data
from eigenlens.estimators.linear import LinearTransformer
from eigenlens.estimators.parameters import require_count
from eigenlens.model import Decomposition
from eigenlens.pca.fit import checked_count, checked_scale, decompose
from eigenlens.pca.incremental import RunningTally, Tally, has_room, require_room
from eigenlens.sources.base import Source
from eigenlens.sources.inputs import as_source

# Computed together, when one of them is first read after a batch.
RESULTS = frozenset(
    {
        "components_",
        "explained_variance_",
        "explained_variance_ratio_",
        "singular_values_",
        "noise_variance_",
        "n_components_",
        "n_samples_",
        "mean_",
        "var_",
        "scale_",
        "plan_",
        "accuracy_",
        "_decomposition",
    }
)


class IncrementalPCA(LinearTransformer):
    """PCA of rows that arrive in batches, as accurate as `PCA` on all of them at once.

    Parameters
    ----------
    n_components : int, float or None
        A count, a fraction of the variance to exceed, or None for all. It may be changed between batches.
    scale : bool, "unit" or "pareto"
        Divide each feature by its standard deviation over all the batches, or by the root of it.
    whiten : bool
        Give each component's scores unit variance.
    copy, batch_size
        Accepted for scikit-learn's sake, and without effect: `fit` reads its input in place, in small blocks.

    Attributes
    ----------
    n_samples_seen_ : int
        The rows of all the batches so far.
    var_ : ndarray of shape (n_features,)
        Each feature's variance, with the divisor n.
    batch_size_ : int
        As in scikit-learn.
    components_, explained_variance_, explained_variance_ratio_, mean_, scale_
        As in `PCA`, like its other attributes. They are computed when first read after a batch.

    Examples
    --------
    >>> import numpy as np
    >>> from eigenlens import PCA, IncrementalPCA
    >>> X = np.random.default_rng(0).normal(size=(100, 5))
    >>> model = IncrementalPCA(2).partial_fit(X[:30]).partial_fit(X[30:])
    >>> model.n_samples_seen_
    100
    >>> np.allclose(model.components_, PCA(2).fit(X).components_)
    True
    """

    def __init__(
        self,
        n_components: int | float | None = None,
        *,
        scale: bool | str = False,
        whiten: bool = False,
        copy: bool = True,
        batch_size: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.whiten = whiten
        self.copy = copy
        self.batch_size = batch_size

    def fit(self, X: Data, y: object = None) -> Self:
        """Start afresh with these rows. `partial_fit` can add more.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Anything that `PCA.fit` takes.
        y : ignored

        Returns
        -------
        self
        """
        source = as_source(X)
        self._check_parameters(source.width)
        scale, tally = checked_scale(self.scale), None
        if has_room(source.width):
            tally = Tally.of(source)
            model = tally.decomposition(self.n_components, scale)
        else:
            # Too wide for a tally, so this fit cannot be continued.
            model, _ = decompose(source, self.n_components, scale=scale)
        self._start(source, RunningTally(tally))
        self.n_samples_seen_ = model.n_samples
        self._adopt(model)
        return self

    def partial_fit(self, X: Data, y: object = None, check_input: bool = True) -> Self:
        """Add a batch. One that is refused leaves the model as it was.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Any number of rows, even none. A frame's columns are matched by name.
        y, check_input : ignored

        Returns
        -------
        self
        """
        if _has_no_rows(X):
            return self
        started = self.__sklearn_is_fitted__()
        source = self._new_rows(X) if started else as_source(X)
        self._check_parameters(source.width)
        require_room(source.width)
        running = self._running if started else RunningTally()
        running.add(source)
        if not started:
            self._start(source, running)
        return self._note_more_rows()

    def merge(self, other: IncrementalPCA) -> Self:
        """Add the rows that another model has seen.

        Parameters
        ----------
        other : IncrementalPCA
            A model of the same columns. Its results stay as they were.

        Returns
        -------
        self
        """
        if not isinstance(other, IncrementalPCA):
            raise InputError(f"Only an IncrementalPCA can be merged into another, not a {type(other).__name__}.")
        if not other.__sklearn_is_fitted__():
            return self
        require_room(other.n_features_in_)
        if not self.__sklearn_is_fitted__():
            shared = ("n_features_in_", "feature_names_in_", "batch_size_")
            self.__dict__.update({name: vars(other)[name] for name in shared if name in vars(other)})
            self._running = RunningTally()
        self._require_same_columns(other)
        self._running.merge(other._running.total())
        return self._note_more_rows()

    def set_params(self, **params: object) -> Self:
        """A new `n_components` or `scale` applies to the rows already seen."""
        super().set_params(**params)
        if params.keys() & {"n_components", "scale"} and self.__sklearn_is_fitted__() and self._running.count:
            self._forget_results()
        return self

    def __getattr__(self, name: str) -> Any:
        if name not in RESULTS or "_running" not in vars(self) or self._has_results():
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        tally, wanted = self._running.total(), self.n_components
        # While there are fewer rows than components, the result has as many as there are rows.
        if isinstance(wanted, Integral):
            wanted = min(int(wanted), tally.moments.count)
        self._adopt(tally.decomposition(wanted, checked_scale(self.scale)))
        return vars(self)[name]

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *(RESULTS if self.__sklearn_is_fitted__() else ())})

    def __sklearn_is_fitted__(self) -> bool:
        return "n_samples_seen_" in vars(self)

    def _start(self, source: Source, running: RunningTally) -> None:
        self._running, self.batch_size_ = running, self.batch_size or 5 * source.width
        self._remember_columns(source)

    def _note_more_rows(self) -> Self:
        self.n_samples_seen_ = self._running.count
        self._forget_results()
        return self

    def _adopt(self, model: Decomposition) -> None:
        super()._adopt(model)
        with np.errstate(over="ignore"):
            self.var_ = model.column_spreads**2 * ((model.n_samples - 1) / model.n_samples)

    def _has_results(self) -> bool:
        return "_decomposition" in vars(self)

    def _forget_results(self) -> None:
        if self._has_results():
            self._forget(*RESULTS)

    def _check_parameters(self, n_features: int) -> None:
        checked_count(self.n_components, None, n_features)
        checked_scale(self.scale)
        require_count(self, "batch_size", "None or a count")

    def _require_same_columns(self, other: IncrementalPCA) -> None:
        if self.n_features_in_ != other.n_features_in_:
            raise InputError(
                f"A model of {other.n_features_in_} features cannot be merged into one of {self.n_features_in_}."
            )
        mine = getattr(self, "feature_names_in_", ())
        theirs = getattr(other, "feature_names_in_", ())
        for place, (own, name) in enumerate(zip(mine, theirs, strict=False)):
            if own != name:
                raise InputError(
                    f"Column {place} is {own!r} in one model and {name!r} in the other. "
                    "Fit both on the same columns in the same order."
                )


def _has_no_rows(batch: Data) -> bool:
    """Without counting the rows of a file or of a Dask frame."""
    shape: tuple[object, ...] = () if isinstance(batch, Source) else getattr(batch, "shape", ())
    return len(shape) == 2 and isinstance(shape[0], int) and shape[0] == 0
