"""Robust PCA as a scikit-learn transformer."""

from typing import Any, Self

from eigenlens.arrays import Array
from eigenlens.estimators.base import LinearTransformer
from eigenlens.methods.robust.robpca import fit_robust
from eigenlens.pca.fit import checked_scale
from eigenlens.sources.inputs import as_source


class RobustPCA(LinearTransformer):
    """PCA whose axes outlying rows cannot pull (ROBPCA), and which flags those rows.

    Parameters
    ----------
    n_components : int, fraction or None
        None keeps enough for 80% of the regular rows' variance, and at most 10.
    scale : False, True, "unit" or "pareto"
        As in `PCA`, with the median absolute deviation in place of the standard deviation.
    alpha : float from 0.5 to 1
        The share of rows assumed to be regular. Lower it if more than a quarter may be outliers.
    confidence : float
        The share of regular rows that each of the two cutoffs lets through.

    Attributes
    ----------
    components_, explained_variance_, explained_variance_ratio_, mean_, scale_
        As in `PCA`, but of the regular rows.
    outliers_ : one boolean for each training row
        Whether `score_distances_` exceeds `score_cutoff_`, or `orthogonal_distances_` exceeds `orthogonal_cutoff_`.
    """

    def __init__(
        self,
        n_components: int | float | None = None,
        *,
        scale: bool | str = False,
        alpha: float = 0.75,
        confidence: float = 0.975,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.alpha = alpha
        self.confidence = confidence

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the regular rows of X and their principal axes."""
        source = as_source(X)
        model = self._model = fit_robust(
            source, self.n_components, scale=self.scale, alpha=self.alpha, confidence=self.confidence
        )
        self._adopt(model.decomposition, scaled=checked_scale(self.scale) != "none")
        within, away = self.score_distances_, self.orthogonal_distances_ = model.distances(source)
        self.score_cutoff_, self.orthogonal_cutoff_ = model.score_cutoff, model.orthogonal_cutoff
        self.outliers_ = (within > model.score_cutoff) | (away > model.orthogonal_cutoff)
        self.findings_ = model.findings
        self._remember_columns(source)
        return self

    def distances(self, X: Any) -> tuple[Array, Array]:
        """Each row's score distance, within the components, and its orthogonal distance, away from them."""
        source = self._new_rows(X)
        return self._model.distances(source)

    def is_outlier(self, X: Any) -> Array:
        """Whether each new row is an outlier, by cutoffs calibrated for rows that the fit has not seen."""
        source = self._new_rows(X)
        return self._model.is_outlier(source)
