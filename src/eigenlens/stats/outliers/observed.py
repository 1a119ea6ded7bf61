"""T2 and SPE of a row with gaps, from its observed cells alone.

The kept axes are fitted to those cells by least squares. How large the two distances then are by chance depends on
which cells the row has, so each is given as the distance at which a complete row would be equally unusual.
Everything here is in units in which the model's total variance is 1.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.model import Decomposition
from eigenlens.stats.outliers.gap_patterns import RIDGE, Gram, PatternProducts, applied, mahalanobis, whitening
from eigenlens.stats.outliers.spe_distribution import MOST_RELATIVE_VARIANCE, SpeMoments, equally_unusual, is_typical
from eigenlens.stats.tables import per_total_spread
from eigenlens.threads import in_parallel

LEAST_FREEDOM = 1e-6  # the share of a cell that a fit is taken to leave, where it leaves none
LARGE_CELLS = 100_000
BLOCK_CELLS = 250_000  # no power of two, at which the rows of a stack would crowd each other out of the cache
MATRICES_PER_ROW = 4  # about so many of a row's small matrices are in use at once
MOST_FACTORS, ROWS_PER_FACTOR = 10, 5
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


class GappedDistances(NamedTuple):
    """Rows' distances. SPE is scaled to a complete row's mean, but is still as variable as its own cells make it."""

    t2: Array  # as for a complete row
    spe: Array
    share: Array  # of a complete row's mean SPE that the observed cells have; 0 where they leave no residual
    relative_variance: Array  # of SPE over its mean, by the model of the residuals
    complete_relative_variance: float

    def as_complete(self, moments: SpeMoments) -> Array:
        """The equally unusual SPE of a complete row, among complete rows of these moments. 0 without a residual."""
        if moments.mean <= 0:
            return self.spe
        # What the model does not account for, such as the error of the axes, affects all the cells of a row alike.
        shared = max(moments.variance / moments.mean**2 - self.complete_relative_variance, 0)
        own = np.minimum(self.relative_variance + shared, MOST_RELATIVE_VARIANCE)
        wanted = min(self.complete_relative_variance + shared, MOST_RELATIVE_VARIANCE)
        return moments.mean * equally_unusual(self.spe / moments.mean, own, wanted) * (self.share > 0)

    def complete_moments(self) -> SpeMoments:
        """Those that the rows' SPE would have without gaps. A row with few cells counts for less."""
        rows = np.flatnonzero(self.share > 0)
        rough = SpeMoments.of(self.spe[rows])
        if rough.mean <= 0:
            return rough
        rows = rows[is_typical(self.as_complete(rough)[rows])]
        spe, own = self.spe[rows], self.relative_variance[rows]
        weights = 1 / (own + max(rough.variance / rough.mean**2 - own.mean(), 0))
        mean = float(np.average(spe, weights=weights)) or rough.mean
        shared = max(float(np.average((spe / mean - 1) ** 2 - own, weights=weights**2)), 0)
        return SpeMoments(mean, (self.complete_relative_variance + shared) * mean**2)

    def take(self, rows: Array) -> "GappedDistances":
        return self._replace(
            t2=self.t2[rows], spe=self.spe[rows], share=self.share[rows], relative_variance=self.relative_variance[rows]
        )


def measure(kept: Decomposition, residuals: Residuals, values: Array, estimated: Array, rows: Array) -> GappedDistances:
    """These `rows` against the components of `kept`, none of them null. Cells marked as `estimated` are not read."""
    axes, shares = kept.axes.astype(np.float64), kept.variance_ratio.astype(np.float64)
    (k, p), products = axes.shape, PatternProducts(axes, shares, residuals.factors, residuals.noise)
    standardiser, complete = per_total_spread(kept.standardiser, kept.total_spread), products.on(np.ones((1, p)))
    [mean], [variance] = complete.spe_means, complete.spe_variances

    def of_block(block: slice) -> Array:
        observed = (~estimated.take(rows[block], axis=0)).astype(np.float64)
        cells, patterns = standardiser.apply(values[rows[block]]), products.on(observed)
        cells *= observed
        coordinates, left = _fitted(axes, patterns.whitening, cells, observed)
        seen_axes, means = patterns.seen.sum(axis=1), patterns.spe_means
        degrees = np.maximum(seen_axes, 1)
        t2 = k * equally_unusual(mahalanobis(patterns.covariance, coordinates) / degrees, 2 / degrees, 2 / k)
        has_residual = (observed @ np.ones(p) - seen_axes > 0.5) & (means > RIDGE * mean)
        return np.stack([t2, np.vecdot(left, left), means * has_residual, patterns.spe_variances])

    height = BLOCK_CELLS // max(p, MATRICES_PER_ROW * (k + len(residuals.factors)) ** 2)
    t2, spe, means, variances = np.hstack(in_parallel(of_block, [*row_ranges(len(rows), height)]))
    share = means / mean if mean > 0 else np.zeros(len(means))
    return GappedDistances(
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
    return np.vstack(
        [_fitted(axes, to_basis, cells[rows], observed[rows])[1] for rows, to_basis in _bases(axes, observed)]
    )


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
    for rows, to_basis in _bases(axes, observed, ridge):
        basis = (to_basis.reshape(-1, len(axes)) @ axes).reshape(-1, *axes.shape)
        freedom = np.maximum(1 - np.einsum("rkp,rkp->rp", basis, basis), LEAST_FREEDOM)
        left[rows] = _fitted(axes, to_basis, cells[rows], observed[rows])[1] / np.sqrt(freedom)
    return left


def _factors_above_noise(model: Decomposition, k: int) -> tuple[int, float]:
    """How many components, the first k among them, new rows will show too, and the variance of the noise below."""
    n, p = model.n_samples, model.n_features
    most = max(min(model.rank, n // ROWS_PER_FACTOR, k + MOST_FACTORS), k)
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


def _bases(axes: Array, observed: Array, ridge: Array | float = 0.0) -> Iterator[tuple[slice, Array]]:
    """Blocks of rows, with the matrix for each row that makes the axes orthonormal on its observed cells.

    With a `ridge` for each axis they come out shorter, so that a projection on them is that ridge regression's fit.
    """
    gram = Gram(axes)
    for rows in row_ranges(len(observed), BLOCK_CELLS // axes.size):
        yield rows, whitening(gram.on(observed[rows].astype(np.float64)), ridge)


def _fitted(axes: Array, to_basis: Array, cells: Array, observed: Array) -> tuple[Array, Array]:
    """Each row's coordinates in its own basis, and what they leave of its observed cells."""
    coordinates = applied(to_basis, (axes @ cells.T).T)
    left = applied(to_basis.mT, coordinates) @ axes
    left *= observed
    return coordinates, np.subtract(cells, left, out=left)


def _relative_variance(means: Array, variances: Array, p: int) -> Array:
    ratio = np.divide(variances, means**2, out=np.full(np.shape(means), np.inf), where=means**2 > 0)
    return np.clip(ratio, MOST_RELATIVE_VARIANCE / p, MOST_RELATIVE_VARIANCE)
