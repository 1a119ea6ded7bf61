"""Probabilistic PCA as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from eigenlens.arrays import Array
from eigenlens.estimators.base import LinearTransformer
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
    loadings_ : array of shape (latent dimensions, n_features)
        The transpose of Tipping and Bishop's W. Like `noise_variance_` and the likelihood, it uses the divisor n.
    noise_variance_, n_iter_, findings_
    """

    def __init__(self, n_components: int | None = None, *, scale: bool | str = False, tol: float = 1e-6) -> None:
        self.n_components = n_components
        self.scale = scale
        self.tol = tol

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to the observed cells of X. Rows with none are left out."""
        source = as_source(masked_as_nan(X))
        model = self._model = fit_probabilistic(
            source, self.n_components, scale=checked_scale(self.scale), tol=self.tol
        )
        self._adopt(model.decomposition, scaled=checked_scale(self.scale) != "none")
        self.loadings_, self.noise_variance_ = model.loadings, model.noise_variance
        self.n_iter_, self.findings_ = model.n_iter, model.findings
        self._remember_columns(source)
        return self

    def impute(self, X: Any) -> Any:
        """A copy of X, array or frame, with each missing cell set to its expected value given the rest of its row."""
        source = self._new_rows(X)
        return shaped_like(X, self._model.impute(source), source.names)

    def score_samples(self, X: Any) -> Array:
        """The log-likelihood of each row's observed cells."""
        source = self._new_rows(X)
        return self._model.log_likelihood(source)

    def sample(self, n_samples: int = 1, random_state: Any = 0) -> Array:
        """Rows drawn from the fitted model."""
        check_is_fitted(self)
        return self._model.sample(n_samples, random_state)

    def _new_rows(self, X: Any) -> Source:
        return super()._new_rows(masked_as_nan(X))

    def _scores(self, source: Source) -> Array:
        return self._model.transform(source)

    def _gaussian(self) -> Gaussian:
        check_is_fitted(self)
        sizes = np.linalg.norm(self.loadings_, axis=1)
        axes, variances = self.loadings_[sizes > 0] / sizes[sizes > 0, None], sizes[sizes > 0] ** 2
        noise = self.noise_variance_
        return Gaussian(axes, variances + noise, noise, 1 / self._model.standardiser.factor)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
