"""The charts of a fitted estimator. It keeps no rows, so the charts of rows take the data."""

from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from eigenlens.analysis.parts.data import DataPart
from eigenlens.analysis.parts.methods import MethodsPart
from eigenlens.analysis.parts.scores import ScoresPart
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.plots import Colouring, Marking, Plots
from eigenlens.analysis.statistics.meaning import describe_meaning
from eigenlens.analysis.statistics.observations import Observations
from eigenlens.analysis.summary import Summary
from eigenlens.arrays import Array
from eigenlens.findings import Language
from eigenlens.language import language
from eigenlens.model import Decomposition
from eigenlens.report.charts.space import TILT, TURN
from eigenlens.report.export import Chart
from eigenlens.sources.host import host_array
from eigenlens.sources.resident import is_device_array

Given = TypeVar("Given")


class Transforms(Protocol):
    def transform(self, X: ArrayLike, /) -> object: ...


class EstimatorPlots:
    """The charts of a fitted estimator, as `Analysis.plot` has them. Components are numbered from 1."""

    def __init__(self, estimator: Transforms, model: Decomposition, lang: Language | None = None) -> None:
        self._estimator, self._model, self._lang = estimator, model, language(lang)

    def __call__(self, lang: Language | None = None) -> "EstimatorPlots":
        """The same charts in another language: `pca.plot(lang="zh").scree()`."""
        return EstimatorPlots(self._estimator, self._model, lang)

    def scree(self) -> Chart:
        """Draw each component's share of the variance.

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens, numpy as np
        >>> X = np.random.default_rng(0).normal(size=(30, 4))
        >>> chart = eigenlens.PCA(3).fit(X).plot.scree()
        """
        return self._plots().scree()

    def cumulative(self) -> Chart:
        """Draw the share of the variance in the first k components.

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens, numpy as np
        >>> X = np.random.default_rng(0).normal(size=(30, 4))
        >>> chart = eigenlens.PCA(3).fit(X).plot.cumulative()
        """
        return self._plots().cumulative()

    def loadings(self, component: int = 1) -> Chart:
        """Draw the largest loadings of one component as bars.

        Parameters
        ----------
        component : int

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens, numpy as np
        >>> X = np.random.default_rng(0).normal(size=(30, 4))
        >>> chart = eigenlens.PCA(3).fit(X).plot.loadings(2)
        """
        return self._plots().loadings(component)

    def curves(self, *components: int) -> Chart:
        """Draw the loadings along the wavelengths in the column names, or else along the column numbers.

        Parameters
        ----------
        *components : int
            By default the first four.

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens, numpy as np
        >>> X = np.random.default_rng(0).normal(size=(30, 4))
        >>> chart = eigenlens.PCA(3).fit(X).plot.curves(1, 2)
        """
        return self._plots().curves(*components)

    def circle(self, x: int = 1, y: int = 2) -> Chart:
        """Draw the correlation of each feature with two components.

        Parameters
        ----------
        x, y : int
            The components.

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens, numpy as np
        >>> X = np.random.default_rng(0).normal(size=(30, 4))
        >>> chart = eigenlens.PCA(3).fit(X).plot.circle()
        """
        return self._plots().circle(x, y)

    def scores(
        self,
        X: ArrayLike,
        x: int = 1,
        y: int = 2,
        *,
        colour: Colouring = ...,
        shape: Marking = None,
        ellipses: bool | None = None,
        names: Marking | bool = None,
        color: Colouring = ...,
    ) -> Chart:
        """Draw rows on two components, unwhitened.

        Parameters
        ----------
        X : array or frame
            The rows to draw.
        x, y : int
            The components.
        colour, shape, color : array-like, str or None
            One value for each row, or the name of a column of X. `color` is the same as `colour`.
        ellipses : bool, optional
            Whether each group gets a 95% ellipse. By default up to eight groups do.
        names : bool, str or array-like, optional
            Whether the points are named, or their names as for `colour`. By default up to 30 rows get their numbers.

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens, numpy as np
        >>> X = np.random.default_rng(0).normal(size=(30, 4))
        >>> chart = eigenlens.PCA(3).fit(X).plot.scores(X, colour=["a", "b"] * 15)
        """
        return self._plots(X).scores(
            x,
            y,
            colour=_column(X, colour),
            shape=_column(X, shape),
            ellipses=ellipses,
            names=_column(X, names),
            color=_column(X, color),
        )

    def scores3d(
        self,
        X: ArrayLike,
        *,
        colour: Colouring = ...,
        shape: Marking = None,
        turn: float = TURN,
        tilt: float = TILT,
        color: Colouring = ...,
    ) -> Chart:
        """Draw rows on the first three components.

        Parameters
        ----------
        X : array or frame
            The rows to draw.
        colour, shape, color : array-like, str or None
            As for `scores`.
        turn, tilt : float
            The angles from which the box is seen, in degrees.

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens, numpy as np
        >>> X = np.random.default_rng(0).normal(size=(30, 4))
        >>> chart = eigenlens.PCA(3).fit(X).plot.scores3d(X, turn=60)
        """
        return self._plots(X).scores3d(
            colour=_column(X, colour), shape=_column(X, shape), turn=turn, tilt=tilt, color=_column(X, color)
        )

    def biplot(self, X: ArrayLike, x: int = 1, y: int = 2, *, colour: Colouring = ..., color: Colouring = ...) -> Chart:
        """Draw rows as points and features as arrows.

        Parameters
        ----------
        X : array or frame
            The rows to draw.
        x, y : int
            The components.
        colour, color : array-like, str or None
            As for `scores`.

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens, numpy as np
        >>> X = np.random.default_rng(0).normal(size=(30, 4))
        >>> chart = eigenlens.PCA(3).fit(X).plot.biplot(X)
        """
        return self._plots(X).biplot(x, y, colour=_column(X, colour), color=_column(X, color))

    def _plots(self, X: ArrayLike | None = None) -> Plots:
        model, k = self._model, self._model.n_components
        scores = np.empty((0, k)) if X is None else _on_host(self._estimator.transform(X))
        if getattr(self._estimator, "whiten", False):  # equal axes should show the components' real sizes
            scores = scores * model.spreads
        numbers = range(len(scores))
        ids = tuple(map(str, getattr(X, "index", numbers) if hasattr(X, "iloc") else numbers))
        names = getattr(self._estimator, "feature_names_in_", [f"x{i}" for i in range(model.n_features)])
        table = Observations(np.empty((0, model.n_features)), ids, tuple(names), is_spectrum=True)
        summary = Summary(
            data=DataPart(name="", n_samples=model.n_samples, features=table.features),
            variance=VariancePart(eigenvalues=model.eigenvalues, ratio=model.variance_ratio, n_components=k),
            scores=ScoresPart(ids=ids, values=scores, n_total=len(scores)),
            methods=MethodsPart(),
            meaning=describe_meaning(model, k, table, scores),
        )
        return Plots(summary, self._lang)


def _column(X: ArrayLike, given: Given) -> Given | ArrayLike:
    """The column of a frame that `given` names, or else `given` itself."""
    is_column = isinstance(given, str) and given in list(getattr(X, "columns", ()))
    return X[given] if is_column else given  # type: ignore[call-overload, index]  # the frame libraries share no type


def _on_host(scores: object) -> Array:
    return host_array(scores, "X") if is_device_array(scores) else np.asarray(scores)
