"""Signs that a decomposition does not mean what it seems to."""

import numpy as np

from eigenlens.arrays import Array
from eigenlens.model import Decomposition
from eigenlens.stats.spectrum import Spectrum, standardised_spreads

CHI2_2_95 = 5.991
NEAR = 1.5


def dominant_column(model: Decomposition) -> tuple[int, float] | None:
    """The column that is nearly all of the first component by its size alone, and its share of the variance."""
    shares = (standardised_spreads(model) / model.total_spread) ** 2
    if np.count_nonzero(shares) < 2:
        return None
    column = int(shares.argmax())
    dwarfs_the_rest = shares[column] >= max(0.5, 4 * np.partition(shares, -2)[-2])
    return (column, float(shares[column])) if dwarfs_the_rest and model.axes[0, column] ** 2 >= 0.9 else None


def negligible_columns(model: Decomposition) -> Array:
    """The columns that vary, but by less than the rounding of the others, as the dead units of an embedding do."""
    spreads = standardised_spreads(model)
    return np.flatnonzero((spreads > 0) & (spreads < np.finfo(model.axes.dtype).eps * model.total_spread))


def dependent_columns(model: Decomposition) -> Array:
    """The columns that take part in an exact linear relation. The model must have every non-null component."""
    outside = 1 - (model.axes[model.spreads > 0].astype(np.float64) ** 2).sum(axis=0)
    outside[negligible_columns(model)] = 0
    return np.flatnonzero((outside > np.sqrt(np.finfo(model.axes.dtype).eps)) & (model.column_spreads > 0))


def near_ties(spectrum: Spectrum, k: int, observed: float = 1.0) -> list[range]:
    """Runs of components, starting within the first k, whose order another sample could well change.

    Neighbours are tied when they are close and Anderson's (1963) test cannot tell their eigenvalues apart.
    `observed` is the share of the cells that are not missing.
    """
    shares = spectrum.shares[: min(k + 1, spectrum.rank)]
    ratios = shares[1:] / shares[:-1]
    # Gaps magnify the noise in each row's scores, which matters little to a component far above it.
    noise = spectrum.remainders[1 : len(shares)] / (spectrum.size - np.arange(1, len(shares)))
    dof = spectrum.effective_dof / (1 + (1 / observed - 1) * noise / shares[1:]) ** 2
    tied = (dof * np.log((1 + ratios) ** 2 / (4 * ratios)) < CHI2_2_95) & (ratios * NEAR > 1)
    starts, stops = np.flatnonzero(np.diff(tied, prepend=False, append=False)).reshape(-1, 2).T
    return [range(start, stop + 1) for start, stop in zip(starts, stops, strict=True)]
