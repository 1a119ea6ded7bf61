"""ComBat's regression of every feature on the batches and the kept columns, from passes over the table.

One pass finds the kept effects, if any are kept, and one more measures what they leave in each batch. The squares of
the residuals could be had from the first by subtraction, but would cancel in a feature that the effects explain well.
"""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.stats.combat.design import Design
from eigenlens.stats.combat.effects import fit_effects
from eigenlens.stats.combat.passes import Passes, Tile, zero_gaps
from eigenlens.stats.observed_moments import Observed, joined_moments

# Residuals this small, as a share of the feature's range, are rounding error.
NO_SPREAD = 1e-10


class Regression(NamedTuple):
    """Least-squares estimates. The last axis of each array runs over features."""

    centre: Array
    effects: Array  # kept columns x features
    spread: Array  # the standard deviation of the residuals, pooled over batches or from the reference batch
    counts: Array  # batches x features, observed cells
    means: Array  # batches x features, in units of `spread`
    variances: Array  # batches x features, in units of `spread` squared
    explained: Array  # the sum of squares that only the tested columns explain, in units of `spread` squared
    is_flat: Array  # constant within some batch
    is_estimable: Array


def regress(passes: Passes, design: Design, *, reference: int | None = None, tested: Array | None = None) -> Regression:
    """Fit batch means and kept effects to the observed cells of every feature."""
    effects, is_separable, explained = fit_effects(passes, design, tested)
    left = _Residuals(design, effects)
    for tile in passes.tiles(design.codes):
        left.add(tile)

    counts = left.counts
    pooled = slice(None) if reference is None else slice(reference, reference + 1)
    n_pooled = np.maximum(counts[pooled].sum(axis=0), 1)
    centre = (counts[pooled] / n_pooled * left.means[pooled]).sum(axis=0)
    spread = np.sqrt(left.squares[pooled].sum(axis=0) / n_pooled) * left.unit
    span = np.fmax.reduce(left.highs) - np.fmin.reduce(left.lows)
    span[~(span > 0)] = 1
    is_estimable = is_separable & (spread > NO_SPREAD * span) & (np.count_nonzero(counts, axis=0) > 1)
    spread = np.where(is_estimable, spread, span)
    return Regression(
        centre=np.nan_to_num(left.origin) + centre,
        effects=effects,
        spread=spread,
        counts=counts,
        means=(left.means - centre) / spread,
        variances=left.squares / np.maximum(counts - 1, 1) * (left.unit / spread) ** 2,
        explained=(explained / spread) ** 2,
        is_flat=((left.lows == left.highs) & (counts > 1)).any(axis=0),
        is_estimable=is_estimable,
    )


class _Residuals:
    """Each batch's count, mean and sum of squares, for the cells less their kept effects. Tiles merge by Chan's rule.

    Means are measured from a feature's `origin` and squares in its `unit`, so that neither a large mean nor an extreme
    unit can spoil them. `lows` and `highs` are those of the cells themselves.
    """

    def __init__(self, design: Design, effects: Array) -> None:
        shape = len(design.sizes), effects.shape[1]
        self.design, self.effects = design, effects
        self.origin = np.full(shape[1], np.nan)
        self.unit = np.abs(effects).max(axis=0, initial=np.finfo(float).tiny)
        self.counts, self.means, self.squares = (np.zeros(shape) for _ in range(3))
        self.lows, self.highs = np.full(shape, np.nan), np.full(shape, np.nan)

    def add(self, tile: Tile) -> None:
        runs, features, cells = tile
        origin, unit = self._widen_range(tile)
        cells -= origin
        if self.design.n_kept:
            cells -= self.design.kept(runs.rows) @ self.effects[:, features]
        cells /= unit
        gaps, counts = zero_gaps(tile)
        means = runs.reduce(cells) / np.maximum(counts, 1)
        cells -= runs.for_each_row(means)
        if gaps is not None:
            cells[gaps] = 0
        squares = runs.reduce(np.square(cells, out=cells))

        at = runs.batches, features
        before = Observed(self.counts[at], self.means[at] / unit, self.squares[at])
        self.counts[at], means, self.squares[at] = joined_moments(before, Observed(counts, means, squares))
        self.means[at] = means * unit

    def _widen_range(self, tile: Tile) -> tuple[Array, Array]:
        """Take in a tile's extremes. Give the origin and the unit of its features."""
        runs, features, cells = tile
        at = runs.batches, features
        self.lows[at] = lows = np.fmin(self.lows[at], runs.reduce(cells, np.fmin))
        self.highs[at] = highs = np.fmax(self.highs[at], runs.reduce(cells, np.fmax))
        origin, low, high = self.origin[features], np.fmin.reduce(lows), np.fmax.reduce(highs)
        np.copyto(origin, low, where=np.isnan(origin))
        unit = np.fmax(self.unit[features], np.fmax(high - origin, origin - low))
        self.squares[:, features] *= (self.unit[features] / unit) ** 2
        self.unit[features] = unit
        return origin, unit
