"""The minimum covariance determinant: the centre and scatter of the tightest h rows."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import chdtr, chdtri

from eigenlens.arrays import Array
from eigenlens.solvers.eigen import leading_eigenpairs
from eigenlens.stats.outliers.limits import new_row_t2_limit

# Rows within this quantile of the tightest subset's distances rejoin it, which wins back efficiency.
REJOIN = 0.975
# The final fit takes more of the tail: a row left out of a small fit seems farther than it is, and would be flagged.
REGULAR = 0.99
ROWS_FOR_STARTS = 2000
# A variance this far below the largest is rounding error: the rows lie exactly in a plane.
FLAT = 1e-13
LEAST_GAIN = 1e-6  # in the logarithm of the volume


class Ellipsoid(NamedTuple):
    centre: Array
    variances: Array
    axes: Array

    @classmethod
    def of(cls, rows: Array) -> "Ellipsoid":
        centre = rows.mean(axis=0)
        centred = rows - centre
        variances, axes = leading_eigenpairs(centred.T @ centred / (len(rows) - 1), rows.shape[1])
        return cls(centre, np.maximum(variances, FLAT * variances[0] or 1e-100), axes)

    @property
    def log_volume(self) -> float:
        return float(np.log(self.variances).sum())

    def squared_distances(self, rows: Array) -> Array:
        whitened = (rows - self.centre) @ (self.axes.T / np.sqrt(self.variances))
        return np.einsum("ij,ij->i", whitened, whitened)


def consistency(share: float, dimensions: int) -> float:
    """What the variance of the central `share` of a normal distribution must be multiplied by."""
    return float(share / chdtr(dimensions + 2, chdtri(dimensions, 1 - share)))


def smallest(values: Array, count: int) -> Array:
    """Where the `count` smallest values are, as a mask. Ties go to the first."""
    threshold = np.partition(values, count - 1)[count - 1]
    chosen = values < threshold
    chosen[np.flatnonzero(values == threshold)[: count - np.count_nonzero(chosen)]] = True
    return chosen


def univariate_mcd(samples: Array, share: float) -> tuple[Array, Array]:
    """The reweighted location and scale of each row of `samples`. Exact: the tightest subset is a run in sort order."""
    ordered = np.sort(samples, axis=1)
    n = ordered.shape[1]
    h, middle = min(max(round(share * n), n // 2 + 1), n), n // 2
    median = ordered[:, middle].copy()
    ordered -= median[:, None]

    def over_runs(terms: Array) -> Array:
        # Every run holds the median. Summing outwards from it keeps huge outliers out of the other runs' sums.
        below = np.cumsum(terms[:, middle::-1], axis=1)[:, ::-1]
        return below[:, : n - h + 1] + np.cumsum(terms[:, middle:], axis=1)[:, h - 1 - middle :]

    means = over_runs(ordered) / h
    variances = over_runs(ordered * ordered) / h - means * means
    best = np.arange(len(ordered)), variances.argmin(axis=1)
    reach = np.sqrt(np.maximum(variances[best], 0) * consistency(h / n, 1) * chdtri(1, 1 - REJOIN))
    regular = np.abs(ordered - means[best][:, None]) <= reach[:, None]
    ordered *= regular
    count = regular.sum(axis=1)
    location = ordered.sum(axis=1) / count
    variance = (np.einsum("ij,ij->i", ordered, ordered) - count * location**2) / np.maximum(count - 1, 1)
    return median + location, np.sqrt(np.maximum(variance, 0) * consistency(REJOIN, 1))


def regular_rows(rows: Array, h: int, start: Array) -> Array:
    """The tightest h rows and those close to them, as a mask.

    Concentration steps (Rousseeuw and Van Driessen 1999) run from the rows in `start`, and from two starts that
    need no luck, after Hubert, Rousseeuw and Verdonck (2012).
    """
    n, k = rows.shape
    sample = rows[:: math.ceil(n / ROWS_FOR_STARTS)]
    centred = sample - np.median(sample, axis=0)
    lengths = np.linalg.norm(centred, axis=1)
    signs = Ellipsoid.of(centred / np.where(lengths > 0, lengths, 1)[:, None])._replace(centre=np.zeros(k))
    half = min(len(sample), (len(sample) + k + 2) // 2)
    starts = [rows[start], *(sample[smallest(key, half)] for key in (lengths, signs.squared_distances(centred)))]
    candidates = [_concentrate(sample, Ellipsoid.of(subset), h * len(sample) // n) for subset in starts]
    best = _concentrate(rows, min(candidates, key=lambda scatter: scatter.log_volume), h)
    distances = best.squared_distances(rows)
    regular = (distances <= consistency(h / n, k) * chdtri(k, 1 - REJOIN)) | smallest(distances, h)
    # In a small sample the tightest subset is too tight by chance, so the rows left out are judged again, as new rows.
    while True:
        limit = consistency(REGULAR, k) * new_row_t2_limit(int(np.count_nonzero(regular)), k, REGULAR)
        rejoining = ~regular & (Ellipsoid.of(rows[regular]).squared_distances(rows) <= limit)
        if not rejoining.any():
            return regular
        regular |= rejoining


def _concentrate(rows: Array, scatter: Ellipsoid, h: int) -> Ellipsoid:
    """Each step shrinks the volume, and there are only so many subsets."""
    previous = np.inf
    while True:
        scatter = Ellipsoid.of(rows[smallest(scatter.squared_distances(rows), h)])
        if scatter.log_volume > previous - LEAST_GAIN:
            return scatter
        previous = scatter.log_volume
