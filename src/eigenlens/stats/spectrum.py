"""Eigenvalues as shares of the total variance, which is all that most rules for k need to know."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from eigenlens.arrays import Array
from eigenlens.model import Decomposition

# The gaps are filled as if this many more rows, for each cell that a row has, held unrelated columns.
# Measured: 1 fills short series worse, and 3 blurs weak components.
PRIOR_ROWS = 2


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Free of units, and possibly truncated."""

    shares: Array  # of the components computed, up to `size`
    column_shares: Array  # of the columns that vary
    dof: int  # rows, less one if they were centred
    n_features: int  # constant ones too
    eps: float = 0.0  # of the input's type
    varying: Array | slice = field(default_factory=lambda: slice(None))  # which features the columns are
    chance: Array | None = None  # with gaps: for each pair of columns, the variance of their correlation if unrelated
    efficiency: float = 1.0  # the share of `dof` that unequal weights leave

    @classmethod
    def of(cls, model: Decomposition, *, center: bool = True, estimated: Array | None = None) -> "Spectrum":
        """`estimated` marks the cells that were missing, in all of the rows or in a random sample of them."""
        spreads = standardised_spreads(model)
        varying = spreads > 0
        columns = (spreads[varying] / model.total_spread) ** 2
        effective = model.effective_samples or model.n_samples
        # Counts stand for more rows than there are. Other weights leave the rank as it is, and add to the noise.
        rows = max(model.n_samples, round(effective))
        dof = rows - 1 if center else rows
        efficiency = max(effective - (rows - dof), 1) / dof
        chance = None if estimated is None else _chance_correlations(~estimated[:, varying], rows) / efficiency
        return cls(
            shares=model.variance_ratio[: min(dof, len(columns))].astype(np.float64),
            column_shares=columns / columns.sum(),
            dof=dof,
            n_features=model.n_features,
            eps=float(np.finfo(model.axes.dtype).eps),
            varying=varying,
            chance=chance,
            efficiency=efficiency,
        )

    def less_dof(self, spent: int) -> "Spectrum":
        """After a step that took so many more degrees of freedom from every column, as removing batches' means does.

        As many of a wide table's last components are then all but empty, and are no noise to measure the others by.
        """
        if not spent:
            return self
        dof = max(self.dof - spent, 1)
        return replace(self, shares=self.shares[:dof], dof=dof)

    @property
    def size(self) -> int:
        """How many components can have any variance."""
        return min(self.dof, len(self.column_shares))

    @property
    def effective_dof(self) -> float:
        """The `dof` of an unweighted table that is as noisy."""
        return max(self.dof * self.efficiency, 1)

    @cached_property
    def noise_dof(self) -> float:
        """The `dof` of a complete, unweighted table whose noise is as large."""
        p = len(self.column_shares)
        if self.chance is None or not self.chance.any():
            return self.effective_dof
        by_column = self.chance.sum(axis=1) / (p - 1)
        # One column's chance correlations alone lift an eigenvalue half as far as those of all the columns would.
        return min(1 / max(by_column.mean(), by_column.max() / 4), self.effective_dof)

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


def _chance_correlations(observed: Array, n: int) -> Array:
    """Their variances. Each rests on the rows that have both columns, and is drawn towards 0 where those are few."""
    ones, p = observed.astype(np.float32), observed.shape[1]
    shared = (ones.T @ ones).astype(np.float64) * (n / len(ones))
    np.fill_diagonal(shared, 0)
    prior = PRIOR_ROWS * p * observed.mean()
    shrinkage = shared / (shared + prior) * (n + prior) / n
    # A lone pair would shrink by the square. Measured: estimating all the pairs at once gives half of that back.
    return shrinkage / np.maximum(shared - 1, 1)
