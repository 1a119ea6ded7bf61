"""The charts of a fitted estimator. It keeps no rows, so the charts of rows take the data."""

from typing import Any

import numpy as np

from eigenlens.analysis.parts.data import DataPart
from eigenlens.analysis.parts.methods import MethodsPart
from eigenlens.analysis.parts.scores import ScoresPart
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.plots import Plots
from eigenlens.analysis.statistics import Table
from eigenlens.analysis.statistics.meaning import describe_meaning
from eigenlens.analysis.summary import Summary
from eigenlens.findings import Language
from eigenlens.language import language
from eigenlens.model import Decomposition
from eigenlens.report.export import Chart
from eigenlens.sources.host import host_array
from eigenlens.sources.resident import is_device_array


class EstimatorPlots:
    """As `Analysis.plot`. `colour` and `shape` take one value for each row, or the name of a column of X."""

    def __init__(self, estimator: Any, model: Decomposition, lang: Language | None = None) -> None:
        self._estimator, self._model, self._lang = estimator, model, language(lang)

    def __call__(self, lang: Language | None = None) -> "EstimatorPlots":
        """The same charts in another language: `pca.plot(lang="zh").scree()`."""
        return EstimatorPlots(self._estimator, self._model, lang)

    def scree(self) -> Chart:
        return self._plots().scree()

    def cumulative(self) -> Chart:
        return self._plots().cumulative()

    def loadings(self, component: int = 1) -> Chart:
        return self._plots().loadings(component)

    def curves(self, *components: int) -> Chart:
        """Loadings along the wavelengths in the column names, or else along the column numbers."""
        return self._plots().curves(*components)

    def circle(self, x: int = 1, y: int = 2) -> Chart:
        return self._plots().circle(x, y)

    def scores(self, X: Any, x: int = 1, y: int = 2, **options: Any) -> Chart:
        return self._plots(X).scores(x, y, **_with_columns(X, options))

    def scores3d(self, X: Any, **options: Any) -> Chart:
        return self._plots(X).scores3d(**_with_columns(X, options))

    def biplot(self, X: Any, x: int = 1, y: int = 2, **options: Any) -> Chart:
        return self._plots(X).biplot(x, y, **_with_columns(X, options))

    def _plots(self, X: Any = None) -> Plots:
        model, k = self._model, self._model.n_components
        scores = np.empty((0, k)) if X is None else _on_host(self._estimator.transform(X))
        if getattr(self._estimator, "whiten", False):  # equal axes should show the components' real sizes
            scores = scores * model.spreads
        ids = tuple(map(str, X.index if hasattr(X, "iloc") else range(len(scores))))
        names = getattr(self._estimator, "feature_names_in_", [f"x{i}" for i in range(model.n_features)])
        table = Table(None, ids, tuple(names), is_spectrum=True)
        summary = Summary(
            data=DataPart(name="", n_samples=model.n_samples, features=table.features),
            variance=VariancePart(eigenvalues=model.eigenvalues, ratio=model.variance_ratio, n_components=k),
            scores=ScoresPart(ids=ids, values=scores, n_total=len(scores)),
            methods=MethodsPart(),
            meaning=describe_meaning(model, k, table, scores, None, False, 0)[0],
        )
        return Plots(summary, self._lang)


def _with_columns(X: Any, options: dict[str, Any]) -> dict[str, Any]:
    columns = list(getattr(X, "columns", ()))
    named = [role for role in ("colour", "color", "shape") if isinstance(options.get(role), str)]
    return options | {role: X[options[role]] for role in named if options[role] in columns}


def _on_host(scores: Any) -> Any:
    return host_array(scores, "X") if is_device_array(scores) else np.asarray(scores)
