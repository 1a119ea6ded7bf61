"""`.plot` on a fitted estimator."""

from typing import TYPE_CHECKING, Any

from sklearn.utils.validation import check_is_fitted

if TYPE_CHECKING:
    from eigenlens.estimators.charts import EstimatorPlots


class Plottable:
    """For an estimator that keeps its Decomposition in `_decomposition`."""

    @property
    def plot(self) -> "EstimatorPlots":
        """The charts: `.scree()`, `.scores(X, colour=y)`, `.biplot(X)`, `.loadings()` and others."""
        estimator: Any = self
        check_is_fitted(estimator)
        from eigenlens.estimators.charts import EstimatorPlots

        return EstimatorPlots(estimator, estimator._decomposition)
