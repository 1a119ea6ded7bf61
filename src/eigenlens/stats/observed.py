"""T2 and SPE of a row with gaps, from its observed cells alone.

The kept axes are fitted to those cells by least squares. How large the two distances then are by chance depends on
which cells the row has, so each is given as the distance at which a complete row would be equally unusual.
Everything here is in units in which the model's total variance is 1.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.model import Decomposition
from eigenlens.stats.gap_patterns import RIDGE, Products, whitening
from eigenlens.stats.spe_distribution import MOST_RELATIVE_VARIANCE, Moments, equally_unusual, is_typical
from eigenlens.stats.tables import per_total_spread
from eigenlens.threads import in_parallel

LEAST_FREEDOM = 1e-6  # the share of a cell that a fit is taken to leave, where it leaves none
LARGE_CELLS = 100_000
BLOCK_CELLS = 1 << 17
MOST_FACTORS, ROWS_PER_FACTOR = 10, 5
FEWEST_ROWS_AT_ONCE = 4
FEW_COLUMNS, ABOVE_OWN_NOISE = 30, 1.5
ABOVE_NOISE = 1.1  # times the edge of its spectrum, which chance passes by a little


@dataclass(frozen=True, eq=False)
class Residuals:
    """What the kept components leave of a row: some further factors, and noise of each column's own."""

    factors: Array  # factors x features, each an axis times its standard deviation
    noise: Array  # each feature's variance
    level: float  # the noise's mean variance

    @classmethod
    def of(cls, model: Decomposition, k: int, cells: Array, observed: Array | None) -> "Residuals":
        """From the components past the first k, and some `cells` as `standardised` gives them."""
        count, level = _factors_above_noise(model, k)
        axes, shares = model.axes[:count].astype(np.float64), model.variance_ratio[:count].astype(np.float64)
        left = off_the_axes(axes, cells, None)
        if observed is None:
            pattern = np.einsum("ij,ij->j", left, left)
        else:
            pattern = np.einsum("ij,ij->j", left * observed, left) / np.maximum(observed.sum(axis=0), 1)
            pattern[~observed.any(axis=0)] = pattern.mean()
        pattern = pattern.astype(np.float64)
        noise = pattern * (max(1 - shares.sum(), 0) / (pattern.sum() or 1)) + level * (axes**2).sum(axis=0)
        return cls(np.sqrt(shares[k:] - level)[:, None] * axes[k:], noise, level)

    def with_kept(self, kept: Decomposition) -> tuple[Array, Array]:
        """The axes of the kept components and of the factors, and each one's variance above the noise."""
        variances = (self.factors**2).sum(axis=1)
        axes = np.vstack([kept.axes, self.factors / np.sqrt(np.where(variances > 0, variances, 1))[:, None]])
        variances = np.concatenate([kept.variance_ratio - self.level, variances])
        return axes, np.maximum(variances, RIDGE * self.level)


class Measured(NamedTuple):
    """Rows' distances. SPE is scaled to a complete row's mean, but is still as variable as its own cells make it."""

    t2: Array  # as for a complete row
    spe: Array
    share: Array  # of a complete row's mean SPE that the observed cells have; 0 where they leave no residual
    relative_variance: Array  # of SPE over its mean, by the model of the residuals
    complete_relative_variance: float

    def as_complete(self, moments: Moments) -> Array:
        """The equally unusual SPE of a complete row, among complete rows of these moments. 0 without a residual."""
        if moments.mean <= 0:
            return self.spe
        # What the model does not account for, such as the error of the axes, affects all the cells of a row alike.
        shared = max(moments.variance / moments.mean**2 - self.complete_relative_variance, 0)
        own = np.minimum(self.relative_variance + shared, MOST_RELATIVE_VARIANCE)
        wanted = min(self.complete_relative_variance + shared, MOST_RELATIVE_VARIANCE)
        return moments.mean * equally_unusual(self.spe / moments.mean, own, wanted) * (self.share > 0)

    def complete_moments(self) -> Moments:
        """Those that the rows' SPE would have without gaps. A row with few cells counts for less."""
        rows = np.flatnonzero(self.share > 0)
        rough = Moments.of(self.spe[rows])
        if rough.mean <= 0:
            return rough
        rows = rows[is_typical(self.as_complete(rough)[rows])]
        spe, own = self.spe[rows], self.relative_variance[rows]
        weights = 1 / (own + max(rough.variance / rough.mean**2 - own.mean(), 0))
        mean = float(np.average(spe, weights=weights)) or rough.mean
        shared = max(float(np.average((spe / mean - 1) ** 2 - own, weights=weights**2)), 0)
        return Moments(mean, (self.complete_relative_variance + shared) * mean**2)

    def take(self, rows: Array) -> "Measured":
        return self._replace(
            t2=self.t2[rows], spe=self.spe[rows], share=self.share[rows], relative_variance=self.relative_variance[rows]
        )


def measure(kept: Decomposition, residuals: Residuals, values: Array, estimated: Array, rows: Array) -> Measured:
    """These `rows` against the components of `kept`, none of them null. Cells marked as `estimated` are not read."""
    axes, shares = kept.axes.astype(np.float64), kept.variance_ratio.astype(np.float64)
    (k, p), products = axes.shape, Products.of(axes, residuals.factors, residuals.noise)
    [mean], [variance] = products.on(np.ones((1, p), bool)).spe_moments()

    def of_block(block: slice) -> Array:
        observed = ~estimated[rows[block]]
        cells, patterns = standardised(kept, values[rows[block]], observed), products.on(observed)
        coordinates = patterns.whitening @ (cells @ axes.T)[:, :, None]
        left = (cells - (patterns.whitening.mT @ coordinates)[:, :, 0] @ axes) * observed
        t2 = (coordinates.mT @ np.linalg.solve(patterns.covariance(shares), coordinates))[:, 0, 0]
        seen_axes = patterns.seen.sum(axis=1)
        degrees = np.maximum(seen_axes, 1)
        means, variances = patterns.spe_moments()
        has_residual = (observed.sum(axis=1) - seen_axes > 0.5) & (means > RIDGE * mean)
        spe = np.einsum("rp,rp->r", left, left)
        return np.stack([k * equally_unusual(t2 / degrees, 2 / degrees, 2 / k), spe, means * has_residual, variances])

    height = max(2 * BLOCK_CELLS // ((k + len(residuals.factors)) * p), FEWEST_ROWS_AT_ONCE)
    t2, spe, means, variances = np.hstack(in_parallel(of_block, [*row_ranges(len(rows), height)]))
    share = means / mean if mean > 0 else np.zeros(len(means))
    return Measured(
        t2,
        np.divide(spe, share, out=np.zeros(len(spe)), where=share > 0),
        share,
        _relative_variance(means, variances, p),
        float(_relative_variance(mean, variance, p)),
    )


def standardised(model: Decomposition, values: Array, observed: Array | None) -> Array:
    """Dense rows centred and scaled, with zeros in their gaps."""
    cells = per_total_spread(model.standardiser, model.total_spread).apply(values)
    return cells if observed is None else np.where(observed, cells, 0)


def float32_if_large(cells: Array) -> Array:
    """Float32 is enough for a column's usual size, and halves the time that a very wide table takes."""
    return cells.astype(np.float32) if cells.size > LARGE_CELLS else cells


def off_the_axes(axes: Array, cells: Array, observed: Array | None) -> Array:
    """What is left of each observed cell when the axes are fitted to its row. `cells` has zeros in its gaps."""
    if observed is None:
        axes = axes.astype(cells.dtype, copy=False)
        fitted = (cells @ axes.T) @ axes
        return np.subtract(cells, fitted, out=fitted)
    blocks = row_ranges(len(cells), max(BLOCK_CELLS // axes.size, 1))
    return np.vstack([_off_the_basis(_observed_basis(axes, observed[rows]), cells[rows]) for rows in blocks])


def surprises(kept: Decomposition, residuals: Residuals, cells: Array, observed: Array | None) -> Array:
    """How far each observed cell is from what the rest of its row predicts, on a scale that gaps do not change."""
    axes, variances = residuals.with_kept(kept)
    ridge = residuals.level / variances
    if observed is None:
        basis = axes / np.sqrt(1 + ridge)[:, None]
        left = off_the_axes(basis, cells, None)
        left /= np.sqrt(np.maximum(1 - np.einsum("kp,kp->p", basis, basis), LEAST_FREEDOM)).astype(left.dtype)
        return left
    left = np.empty(cells.shape)
    for rows in row_ranges(len(cells), max(BLOCK_CELLS // axes.size, 1)):
        basis = _observed_basis(axes, observed[rows], ridge)
        freedom = np.maximum(1 - np.einsum("rkp,rkp->rp", basis, basis), LEAST_FREEDOM)
        left[rows] = _off_the_basis(basis, cells[rows]) / np.sqrt(freedom)
    return left


def _factors_above_noise(model: Decomposition, k: int) -> tuple[int, float]:
    """How many components, the first k among them, new rows will show too, and the variance of the noise below."""
    n, p = model.n_samples, model.n_features
    most = max(min(int(np.count_nonzero(model.spreads)), n // ROWS_PER_FACTOR, k + MOST_FACTORS), k)
    shares, counts = model.variance_ratio[:most].astype(np.float64), np.arange(k, most + 1)
    # For each number of components, the level of white noise that has the variance which they leave.
    left = np.maximum(1 - np.cumsum(shares)[k - 1 :], 0)
    levels = left / np.maximum(p - counts, 1) * (n - 1) / np.maximum(n - 1 - counts, 1)
    stands_out = shares[k:] > ABOVE_NOISE * levels[:-1] * (1 + np.sqrt((p - counts[:-1]) / (n - 1))) ** 2
    if p > FEW_COLUMNS and stands_out.any():
        # A component may merely pick out the noisiest columns, whose own noise stands for it at less cost.
        squares = model.axes[:most].astype(np.float64) ** 2
        own = (model.column_spreads * model.standardiser.factor / model.total_spread) ** 2 - shares[:k] @ squares[:k]
        stands_out &= shares[k:] > ABOVE_OWN_NOISE * (squares[k:] @ own)
    extra = int(np.flatnonzero(stands_out).max(initial=-1)) + 1
    return k + extra, float(min(levels[extra], shares[k + extra - 1]))


def _observed_basis(axes: Array, observed: Array, ridge: Array | float = 0.0) -> Array:
    """For each row, orthonormal vectors that span the axes on its observed cells, and zeros for those it cannot see.

    With a `ridge` for each axis they are shorter, so that a projection on them is that ridge regression's fit.
    """
    seen = axes * observed[:, None, :]
    return whitening(seen @ axes.T, ridge) @ seen


def _off_the_basis(basis: Array, cells: Array) -> Array:
    return cells - np.einsum("rk,rkp->rp", np.einsum("rkp,rp->rk", basis, cells), basis)


def _relative_variance(means: Array, variances: Array, p: int) -> Array:
    ratio = np.divide(variances, means**2, out=np.full(np.shape(means), np.inf), where=means**2 > 0)
    return np.clip(ratio, MOST_RELATIVE_VARIANCE / p, MOST_RELATIVE_VARIANCE)
