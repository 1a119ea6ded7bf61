"""Probabilistic PCA as a scikit-learn transformer."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from eigenlens.arrays import Array
from eigenlens.estimators.base import Data, Seed
from eigenlens.estimators.linear import LinearTransformer
from eigenlens.pca.fit import checked_scale
from eigenlens.pca.missing.fit import fit_probabilistic
from eigenlens.sources.base import Source
from eigenlens.sources.inputs import as_source
from eigenlens.stats.dense_table import masked_as_nan, shaped_like
from eigenlens.stats.gaussian import Gaussian


class ProbabilisticPCA(LinearTransformer):
    """PCA of data with missing cells (NaN), by maximum likelihood.

    Parameters
    ----------
    n_components : int or None
        None takes as many as stand out from the noise, up to 100.
    scale : False, True, "unit" or "pareto"
        As in `PCA`, by the spread that the model expects of each complete column.
    tol : float
        EM stops when no parameter would move by more than this, relatively.

    Attributes
    ----------
    components_, explained_variance_, explained_variance_ratio_, mean_, scale_
        As in `PCA`, which they equal on complete data.
    loadings_ : ndarray of shape (latent dimensions, n_features)
        The transpose of Tipping and Bishop's W. Like `noise_variance_` and the likelihood, it uses the divisor n.
    noise_variance_ : float
        The variance of the noise in each standardised feature.
    n_iter_ : int
        The steps that EM took.
    findings_ : tuple of Finding
        What the fit noticed, in words.

    Examples
    --------
    >>> import numpy as np
    >>> from eigenlens import ProbabilisticPCA
    >>> noise = np.random.default_rng(0).normal(scale=0.01, size=(20, 3))
    >>> X = np.outer(np.arange(20), [1, 2, 3]) + noise
    >>> X[5, 2] = np.nan
    >>> ProbabilisticPCA(1).fit(X).impute(X)[5].round(1)
    array([ 5., 10., 15.])
    """

    _takes_sparse = False
    _takes_nan = True

    def __init__(self, n_components: int | None = None, *, scale: bool | str = False, tol: float = 1e-6) -> None:
        self.n_components = n_components
        self.scale = scale
        self.tol = tol

    def fit(self, X: Data, y: object = None) -> Self:
        """Fit to the observed cells. Rows with none are left out.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            A dense array or frame, whose missing cells are NaN or masked.
        y : ignored

        Returns
        -------
        self
        """
        source = as_source(masked_as_nan(X))
        model = fit_probabilistic(source, self.n_components, scale=checked_scale(self.scale), tol=self.tol)
        self._model = model
        self._adopt(model.decomposition)
        self.loadings_, self.noise_variance_ = model.loadings, model.noise_variance
        self.n_iter_, self.findings_ = model.n_iter, model.findings
        self._remember_columns(source)
        return self

    def impute(self, X: Data) -> Any:
        """Set each missing cell to its expected value, given the rest of its row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            A dense array or frame, whose missing cells are NaN or masked.

        Returns
        -------
        array or frame of shape (n_samples, n_features)
            A filled copy, of the same kind as X.
        """
        source = self._new_rows(X)
        return shaped_like(X, self._model.impute(source), source.names)

    def score_samples(self, X: Data) -> Array:
        """Each row's log-likelihood.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            A dense array or frame, whose missing cells are NaN or masked.

        Returns
        -------
        ndarray of shape (n_samples,)
            The log density of each row's observed cells, in original units.
        """
        source = self._new_rows(X)
        return self._model.log_likelihood(source)

    def sample(self, n_samples: int = 1, random_state: Seed = 0) -> Array:
        """Draw rows from the fitted model.

        Parameters
        ----------
        n_samples : int
            How many.
        random_state : int, generator or None
            The seed of the draw.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The rows, in original units.
        """
        check_is_fitted(self)
        return self._model.sample(n_samples, random_state)

    def _new_rows(self, X: Data) -> Source:
        return super()._new_rows(masked_as_nan(X))

    def _scores(self, source: Source) -> Array:
        return self._model.transform(source)

    def _gaussian(self) -> Gaussian:
        check_is_fitted(self)
        lengths = np.linalg.norm(self.loadings_, axis=1)
        used = lengths > 0
        axes, variances = self.loadings_[used] / lengths[used, None], lengths[used] ** 2
        noise = self.noise_variance_
        return Gaussian(axes, variances + noise, noise, 1 / self._model.standardiser.factor)
