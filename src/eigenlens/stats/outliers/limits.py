"""Hotelling's T2 and the squared prediction error (SPE), with their limits."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.model import Decomposition
from eigenlens.stats.outliers.calibration import (
    ROWS_FOR_MOMENTS,
    Growth,
    Training,
    reach_of_new_rows,
    spe_quantile,
    spe_tail,
    usual_cells,
    usual_distances,
)
from eigenlens.stats.outliers.held_out import rows_to_hold_out
from eigenlens.stats.outliers.measures import Distances, distances_from_scores, rounding_share, without_null
from eigenlens.stats.outliers.observed import GappedDistances
from eigenlens.stats.outliers.spe_distribution import own_row_quantile
from eigenlens.stats.outliers.usual import Usual
from eigenlens.stats.tables import sample_indices

CONFIDENCE = 0.99


@dataclass(frozen=True)
class Limits:
    """The distances beyond which a row is flagged.

    Attributes
    ----------
    n_components : int
        The number of components that the distances are measured with.
    t2, spe : float
        The limits of Hotelling's T2 and of SPE. A limit is inf where there is nothing to test.
    confidence : float
        Of each limit.

    Examples
    --------
    >>> import numpy as np
    >>> from eigenlens.stats.outliers import Limits
    >>> Limits(2, t2=9.0, spe=1.0).flags(np.array([3.0, 12.0]), np.array([0.5, 0.5])).tolist()
    [False, True]
    """

    n_components: int
    t2: float
    spe: float
    confidence: float = CONFIDENCE
    usual: Usual | None = field(default=None, repr=False, compare=False)  # only limits for new rows have it

    def flags(self, t2: Array, spe: Array) -> Array:
        """Whether each row is beyond either limit."""
        return (t2 > self.t2) | (spe > self.spe)


class Calibrated(NamedTuple):
    limits: Limits
    measured: GappedDistances | None  # every training row on its observed cells, if that was done on the way


def distances(model: Decomposition, data: object) -> Distances:
    """Each row's distance within the model's components, and away from them.

    Parameters
    ----------
    model : Decomposition
        A fitted estimator's `decomposition_`. All its components count, so `truncate` it first.
    data : array, sparse matrix or frame of shape (n_samples, n_features)
        Complete rows, with their columns in the model's order.

    Returns
    -------
    Distances
        For each row, Hotelling's `t2`, and `spe`: the squared length of what the components leave of it.

    Examples
    --------
    >>> from eigenlens import PCA
    >>> from eigenlens.stats import outliers
    >>> model = PCA(1).fit([[-1, 0], [0, 0], [1, 0]]).decomposition_
    >>> t2, spe = outliers.distances(model, [[3, 0], [0, 2]])
    >>> t2.round(6).tolist(), spe.round(6).tolist()
    ([9.0, 0.0], [0.0, 4.0])
    """
    return distances_from_scores(model, *model.transform_with_norms(data))


def training_limits(
    model: Decomposition, spe: Array, confidence: float | None = None, *, has_gaps: bool = False
) -> Limits:
    """Limits for the rows that the model was fitted to, given their SPE.

    Parameters
    ----------
    model : Decomposition
        A fitted estimator's `decomposition_`.
    spe : ndarray of shape (n_samples,)
        The training rows' SPE, from `distances`.
    confidence : float, optional
        Of each limit. Without it, about 2% of normal rows pass one or the other.
    has_gaps : bool, default False
        Whether some rows had missing cells, so that an SPE of 0 says nothing.

    Returns
    -------
    Limits

    Examples
    --------
    >>> import numpy as np
    >>> from eigenlens import PCA
    >>> from eigenlens.stats import outliers
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 1)) + 0.1 * rng.normal(size=(200, 4))
    >>> model = PCA(1).fit(X).decomposition_
    >>> t2, spe = outliers.distances(model, X)
    >>> bool(outliers.training_limits(model, spe).flags(t2, spe).mean() < 0.05)
    True
    """
    from scipy.special import betaincinv

    n, k = model.n_samples, model.rank
    confidence = confidence or _default_confidence(model)
    if n <= k + 1:
        return Limits(model.n_components, np.inf, np.inf, confidence)
    t2 = (n - 1) ** 2 / n * betaincinv(k / 2, (n - k - 1) / 2, confidence)
    shares = spe[sample_indices(len(spe), ROWS_FOR_MOMENTS)] / model.total_variance
    # A row with too few cells to leave a residual has an SPE of 0.
    share = own_row_quantile(shares[shares > 0] if has_gaps else shares, 1 - confidence)
    return Limits(model.n_components, float(t2), _spe_limit(model, share), confidence)


def new_row_limits(
    model: Decomposition,
    k: int,
    values: Matrix,
    projected: tuple[Array, Array] | None = None,
    confidence: float | None = None,
) -> Limits:
    """Limits for rows that the model has not seen, with its first k components.

    The axes lean towards the training rows, whose residuals are thus too small, so SPE is calibrated on rows left out.

    Parameters
    ----------
    model : Decomposition
        A fitted estimator's `decomposition_`. Components past the first k make the calibration more exact.
    k : int
        The number of components that new rows are judged by.
    values : array or sparse matrix of shape (n_samples, n_features)
        The training rows, or a sample of them.
    projected : tuple of two ndarrays, optional
        Their scores and squared lengths from `model.transform_with_norms`, if already known.
    confidence : float, optional
        Of each limit. Without it, about 2% of normal rows pass one or the other.

    Returns
    -------
    Limits

    Examples
    --------
    >>> import numpy as np
    >>> from eigenlens import PCA
    >>> from eigenlens.stats import outliers
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 1)) + 0.1 * rng.normal(size=(200, 4))
    >>> model = PCA(1).fit(X).decomposition_
    >>> limits = outliers.new_row_limits(model, 1, X)
    >>> limits.flags(*outliers.distances(model, [[1, 1, 1, 1], [1, -1, 1, -1]])).tolist()
    [False, True]
    """
    return calibrate(model, k, Training.of(model, k, values, projected), confidence).limits


def calibrate(
    model: Decomposition, k: int, training: Training, confidence: float | None, growth: Growth | None = None
) -> Calibrated:
    """`new_row_limits`, for training rows that may have had gaps or a batch correction."""
    kept = without_null(model.truncate(k))
    n, rank = model.n_samples, kept.n_components
    is_joint, confidence = confidence is None, confidence or _default_confidence(kept)
    t2_limit = new_row_t2_limit(n, rank, confidence) * (1.0 if growth is None else float(growth.of_rows.mean()))
    if n < 3:
        return Calibrated(Limits(k, t2_limit, np.inf, confidence), None)
    residuals, tails = usual_cells(model, kept, training)
    fitted_spe, new_spe, as_new, measured = usual_distances(model, kept, training, residuals, growth)

    reach = reach_of_new_rows(kept, as_new.squared_scores)
    count = len(training.norms)
    with_residual = count * len(as_new.spe) / len(rows_to_hold_out(count, model.n_features, rank))
    tail = spe_tail(kept, float(reach.mean()), confidence) if is_joint else 1 - confidence
    gaps = 0.0 if training.estimated is None else np.count_nonzero(training.estimated) / training.estimated.size
    share = spe_quantile(kept, residuals, new_spe, reach, tail, rows=with_residual, gaps=gaps)
    limits = Limits(k, t2_limit, _spe_limit(kept, share), confidence)
    flags = limits.flags(as_new.squared_scores.sum(axis=1), as_new.spe * model.total_variance)
    flagged_share = np.count_nonzero(flags) / max(len(flags), 1)
    usual = Usual(residuals=residuals, tails=tails, fitted_spe=fitted_spe, new_spe=new_spe, flagged_share=flagged_share)
    return Calibrated(replace(limits, usual=usual), measured)


def new_row_t2_limit(n: int, k: int, confidence: float) -> float:
    """For a row that had no part in the mean and covariance of n others, in k dimensions."""
    from scipy.special import fdtri

    return float(k * (n * n - 1) / (n * (n - k)) * fdtri(k, n - k, confidence)) if n > k else np.inf


def _default_confidence(kept: Decomposition) -> float:
    """Where no residual is left, T2 alone takes the false alarms of both limits."""
    return CONFIDENCE if kept.rank < kept.n_features else 2 * CONFIDENCE - 1


def _spe_limit(model: Decomposition, share: float) -> float:
    if model.rank >= model.n_features:
        return np.inf
    return max(share, 100 * rounding_share(model)) * model.total_variance
