"""More components for a model that has only its leading few, so that there is a scree to judge k by."""

from dataclasses import replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import cached_rows, row_ranges
from eigenlens.model import Decomposition
from eigenlens.pca.fit import fit
from eigenlens.solvers.conventions import orient

# A remainder under this share of the total spread is rounding or a floor, with no components of its own.
NEGLIGIBLE = 1e-4


def extended(model: Decomposition, values: Array, count: int) -> Decomposition:
    """Up to `count` components: the model's, then those of what it leaves of `values`, sized to its own remainder."""
    k = model.n_components
    more = min(count, len(values) - 1, int(np.count_nonzero(model.column_spreads))) - k
    if more <= 0 or model.residual_variance <= NEGLIGIBLE**2 * model.total_variance:
        return model
    axes = model.axes.astype(np.float64)
    residuals = model.standardiser.apply(values)
    for rows in row_ranges(len(values), cached_rows(model.n_features)):
        residuals[rows] -= (residuals[rows] @ axes.T) @ axes
    if not np.ptp(residuals, axis=0).any():
        return model
    rest = fit(residuals, more)
    spreads = np.minimum(np.sqrt(rest.variance_ratio * model.residual_variance), model.spreads[-1])
    # A null component's axis is arbitrary, and so need not be at right angles to the model's.
    others = np.ascontiguousarray(np.linalg.qr(np.vstack([axes, rest.axes]).T)[0].T[k:])
    orient(others)
    return replace(
        model,
        axes=np.vstack([model.axes, others.astype(model.axes.dtype)]),
        spreads=np.concatenate([model.spreads, spreads]),
        accuracy=np.concatenate([model.accuracy, np.maximum(rest.accuracy, model.accuracy.max())]),
        rest_spread=None,
    )
