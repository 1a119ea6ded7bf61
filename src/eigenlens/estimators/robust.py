"""Robust PCA as a scikit-learn transformer."""

from __future__ import annotations

from typing import Self

from eigenlens.arrays import Array
from eigenlens.estimators.base import Data
from eigenlens.estimators.linear import LinearTransformer
from eigenlens.methods.robust.robpca import fit_robust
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
        As in `PCA`, like its other attributes, but of the regular rows.
    score_distances_ : ndarray of shape (n_samples,)
        Each training row's Mahalanobis distance within the components.
    orthogonal_distances_ : ndarray of shape (n_samples,)
        Each training row's distance from the components.
    score_cutoff_, orthogonal_cutoff_ : float
        The limits of the two distances.
    outliers_ : ndarray of shape (n_samples,)
        Whether each training row is beyond either cutoff.
    findings_ : tuple of Finding
        What the fit noticed, in words.

    Examples
    --------
    >>> import numpy as np
    >>> from eigenlens import RobustPCA
    >>> X = np.random.default_rng(0).normal(size=(100, 3)) * [5, 1, 1]
    >>> X[:10, 2] += 50  # these rows would pull PCA's first axis to the last feature
    >>> model = RobustPCA(1).fit(X)
    >>> int(abs(model.components_[0]).argmax()), bool(model.outliers_[:10].all())
    (0, True)
    """

    _takes_sparse = False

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

    def fit(self, X: Data, y: object = None) -> Self:
        """Find the regular rows and their principal axes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            A dense array or frame, with no missing cell.
        y : ignored

        Returns
        -------
        self
        """
        source = as_source(X)
        model = fit_robust(source, self.n_components, scale=self.scale, alpha=self.alpha, confidence=self.confidence)
        self._model = model
        self._adopt(model.decomposition)
        within, away = model.distances(source)
        self.score_distances_, self.orthogonal_distances_ = within, away
        self.score_cutoff_, self.orthogonal_cutoff_ = model.score_cutoff, model.orthogonal_cutoff
        self.outliers_ = (within > model.score_cutoff) | (away > model.orthogonal_cutoff)
        self.findings_ = model.findings
        self._remember_columns(source)
        return self

    def distances(self, X: Data) -> tuple[Array, Array]:
        """Measure how far rows lie from the regular ones.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows. A frame's columns are matched by name.

        Returns
        -------
        score_distances : ndarray of shape (n_samples,)
            Mahalanobis distances within the components.
        orthogonal_distances : ndarray of shape (n_samples,)
            Distances from the components.
        """
        source = self._new_rows(X)
        return self._model.distances(source)

    def is_outlier(self, X: Data) -> Array:
        """Flag rows, by cutoffs calibrated for rows that the fit has not seen.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows. A frame's columns are matched by name.

        Returns
        -------
        ndarray of shape (n_samples,)
            Whether each row is beyond either cutoff.
        """
        source = self._new_rows(X)
        return self._model.is_outlier(source)
