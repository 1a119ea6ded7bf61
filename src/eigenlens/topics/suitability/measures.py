"""Kaiser, Meyer and Olkin's measure of sampling adequacy, and Bartlett's test of sphericity."""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array

IN_DEPENDENCE = 1e-3  # the squared part of a variable in the null space, from which it is named


class Adequacy(NamedTuple):
    overall: float
    by_variable: Array


class Sphericity(NamedTuple):
    chi2: float
    df: int
    p: float


def correlations_of(covariances: Array) -> Array:
    deviations = np.sqrt(covariances.diagonal())
    correlations = (covariances / deviations / deviations[:, None]).clip(-1, 1)
    np.fill_diagonal(correlations, 1)
    return correlations


def dependent_variables(correlations: Array, rounding: float) -> Array:
    """The positions of those that make the matrix singular, or not positive definite."""
    values, vectors = np.linalg.eigh(correlations)
    return np.flatnonzero((vectors[:, values <= rounding * values[-1]] ** 2).sum(axis=1) > IN_DEPENDENCE)


def adequacy(correlations: Array) -> Adequacy:
    """The share of the squared correlations among those and the squared partial ones. NaN where all are 0."""
    partial = correlations_of(np.linalg.inv(correlations))
    is_other = ~np.eye(len(correlations), dtype=bool)
    plain, partials = ((matrix**2 * is_other).sum(axis=0) for matrix in (correlations, partial))
    with np.errstate(invalid="ignore"):
        return Adequacy(float(plain.sum() / (plain + partials).sum()), plain / (plain + partials))


def sphericity(correlations: Array, n_samples: int) -> Sphericity:
    from scipy.special import chdtrc

    width = len(correlations)
    chi2 = max(-(n_samples - 1 - (2 * width + 5) / 6) * float(np.linalg.slogdet(correlations)[1]), 0.0)
    df = width * (width - 1) // 2
    return Sphericity(chi2, df, float(chdtrc(df, chi2)))
