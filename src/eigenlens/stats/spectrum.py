"""Eigenvalues as shares of the total variance, which is all that most rules for k need to know."""

from dataclasses import dataclass, field

import numpy as np

from eigenlens.arrays import Array
from eigenlens.model import Decomposition


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Free of units, and possibly truncated."""

    shares: Array  # of the components computed, up to `size`
    column_shares: Array  # of the columns that vary
    dof: int  # rows, less one if they were centred
    n_features: int  # constant ones too
    eps: float = 0.0  # of the input's type
    varying: Array | slice = field(default_factory=lambda: slice(None))  # which features the columns are

    @classmethod
    def of(cls, model: Decomposition, *, center: bool = True) -> "Spectrum":
        spreads = standardised_spreads(model)
        columns = (spreads[spreads > 0] / model.total_spread) ** 2
        dof = model.n_samples - center
        return cls(
            model.variance_ratio[: min(dof, len(columns))].astype(np.float64),
            columns / columns.sum(),
            dof,
            model.n_features,
            float(np.finfo(model.axes.dtype).eps),
            spreads > 0,
        )

    @property
    def size(self) -> int:
        """How many components can have any variance."""
        return min(self.dof, len(self.column_shares))

    @property
    def noise_dof(self) -> float:
        return self.dof

    @property
    def rank(self) -> int:
        """How many of those computed have some."""
        return int(np.count_nonzero(self.shares))

    @property
    def is_complete(self) -> bool:
        return len(self.shares) == self.size or self.shares[-1] == 0

    @property
    def remainders(self) -> Array:
        """The share left after 0, 1, ... components. Summed from the small end, so small ones keep their digits."""
        uncomputed = 0.0 if self.is_complete else max(1 - self.shares.sum(), 0.0)
        return np.cumsum(np.append(self.shares, uncomputed)[::-1])[::-1]

    @property
    def padded(self) -> Array:
        """The shares, with the zeros that are known to follow."""
        return np.pad(self.shares, (0, self.size - len(self.shares))) if self.is_complete else self.shares


def standardised_spreads(model: Decomposition) -> Array:
    """Each column's standard deviation as the fit saw it."""
    return model.column_spreads * model.standardiser.factor
