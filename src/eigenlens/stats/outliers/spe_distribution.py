"""The distribution of the squared prediction error (SPE), which is that of a weighted sum of squared normals."""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.stats.median import quick_median

# In robust standard deviations of the cube root of a squared distance, which is close to normal.
GROSS = 5.0
MAD_DOUBT = 10  # rows. The median deviation of a few is often far too small
MAD_TO_STANDARD_DEVIATION = 1.4826
# A sum of squared normals has at least one degree of freedom, and a chi-square's variance over its squared mean is 2/h.
MOST_RELATIVE_VARIANCE = 2.0
# Chosen by simulation, on tables of 10 to 30 rows.
LEAST_DOUBT, SKEW_DOUBT = 0.35, 4.0  # by which the rows are divided to give Student's degrees of freedom
LEFT_SKEWED = -0.2
LEAST_TAIL = 1e-15


class SpeMoments(NamedTuple):
    mean: float
    variance: float

    @classmethod
    def of(cls, spe: Array) -> "SpeMoments":
        """Without gross outliers, of which one would be enough to set a limit by itself."""
        return cls.of_all(spe[is_typical(spe)])

    @classmethod
    def of_all(cls, spe: Array) -> "SpeMoments":
        if len(spe) < 2:
            return cls(float(spe.sum()), 0.0)
        return cls(float(spe.mean()), float(spe.var(ddof=1)))


def is_typical(squared_distances: Array) -> Array:
    """False for the gross outliers."""
    if not len(roots := np.cbrt(squared_distances)):
        return np.zeros(0, bool)
    middle = quick_median(roots)
    standard_deviation = MAD_TO_STANDARD_DEVIATION * quick_median(np.abs(roots - middle))
    gross = GROSS * (1 + MAD_DOUBT / len(roots))
    return roots <= (middle + gross * standard_deviation if standard_deviation > 0 else np.inf)


def new_row_quantile(moments: SpeMoments, weights: Array, tail: float, n_rows: float) -> float:
    """The SPE that a share `tail` of new rows exceed, where its moments were estimated from `n_rows` others.

    Where a few large `weights` supply the variance and many small ones the mean, the sum is more skewed than Box's
    form, and the chi-square is shifted to match (Pearson 1959).
    """
    from scipy.special import ndtr, stdtrit

    if moments.mean <= 0:
        return 0.0
    mean, variance = _possible(moments)
    leading_weight = float((weights**3).sum() / (weights @ weights or 1))
    weight = max(variance / (2 * mean), min(leading_weight, np.sqrt(variance / 2)))
    # The moments are estimates, so the limit moves out as Student's t does from the normal: more for a long tail.
    degrees = variance / (2 * weight**2)
    widened = stdtrit((n_rows - 1) / (LEAST_DOUBT + SKEW_DOUBT / degrees), tail) * np.sqrt(1 + 1 / n_rows)
    return _shifted_chi_square(mean, variance, weight, max(float(ndtr(widened)), LEAST_TAIL))


def own_row_quantile(spe: Array, tail: float) -> float:
    """The SPE that a share `tail` of these very rows exceed by chance, from Box's (1954) g * chi2(h)."""
    from scipy.special import betaincinv, ndtr

    typical, n = spe[is_typical(spe)], max(len(spe), 3)
    moments = SpeMoments.of_all(typical)
    if moments.mean <= 0:
        return 0.0
    mean, variance = _possible(moments)
    # A row has a part in the moments that it is judged by, which holds it back as it does in T2.
    narrowed = (n - 1) / np.sqrt(n) * np.sqrt(betaincinv(1 / 2, (n - 2) / 2, abs(1 - 2 * tail)))
    narrowed = np.copysign(narrowed, 0.5 - tail)
    # In a wide table the rows that pull the axes most are left with the least. That long lower tail says nothing of
    # the upper one, which is then taken for half of a normal.
    z = (typical - mean) / np.sqrt(variance)
    if np.mean(z * z * z) < LEFT_SKEWED and moments.variance:
        middle = np.median(typical)
        return float(middle + narrowed * np.sqrt(2 * np.mean(np.maximum(typical - middle, 0) ** 2)))
    return _shifted_chi_square(mean, variance, variance / (2 * mean), float(ndtr(-narrowed)))


def _possible(moments: SpeMoments) -> SpeMoments:
    return SpeMoments(moments.mean, min(moments.variance or np.inf, MOST_RELATIVE_VARIANCE * moments.mean**2))


def _shifted_chi_square(mean: float, variance: float, weight: float, tail: float) -> float:
    """The upper quantile of the a + weight * chi2(h) that has this mean and variance."""
    from scipy.special import chdtri

    degrees = variance / (2 * weight**2)
    return float(mean + weight * (chdtri(degrees, tail) - degrees))


def equally_unusual(ratios: Array, relative_variances: Array, wanted_relative_variance: float) -> Array:
    """Chi-squares over their means, each moved to the same quantile of another (by Wilson and Hilferty's cube root)."""
    own, wanted = relative_variances / 9, wanted_relative_variance / 9
    normal_scores = (np.cbrt(ratios) - (1 - own)) / np.sqrt(own)
    return np.maximum(1 - wanted + normal_scores * np.sqrt(wanted), 0) ** 3
