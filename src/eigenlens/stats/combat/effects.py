"""The effects of the kept columns within batches, by least squares on each feature's observed cells."""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.stats.combat.design import Design, scatter_between
from eigenlens.stats.combat.passes import Passes, Tile, zero_gaps

# A feature with gaps has normal equations of its own. Those beyond this many numbers wait for another pass.
ROOM_FOR_GAPS = 2**21


class Effects(NamedTuple):
    """The last axis of each array runs over features."""

    effects: Array  # kept columns x features
    is_separable: Array  # whether the observed cells can tell the effects from the batches
    explained: Array  # the root of the sum of squares that only the tested columns explain


def fit_effects(passes: Passes, design: Design, tested: Array | None = None) -> Effects:
    """Fit every feature, usually in one pass. `tested` marks the kept columns that `explained` speaks of."""
    n_features = passes.n_features
    found = Effects(np.zeros((design.n_kept, n_features)), np.ones(n_features, bool), np.zeros(n_features))
    if not design.n_kept:
        return found

    def record(features: Array, part: Effects) -> None:
        for whole, values in zip(found, part, strict=True):
            whole[..., features] = values

    room = max(1, ROOM_FOR_GAPS // (design.n_kept * (design.n_kept + len(design.sizes))))
    sums = _Sums(design, n_features, room)
    for tile in passes.tiles(design.codes):
        sums.add(tile)
    has_gaps = sums.counts.sum(axis=0) < passes.n_rows
    complete, gappy = np.flatnonzero(~has_gaps), np.flatnonzero(has_gaps)
    record(complete, _solve(sums.shared_equations(complete), design.negligible, tested))
    now, later = gappy[gappy < room], gappy[gappy >= room]
    if len(now):
        record(now, _solve(sums.own_equations(now), design.negligible, tested))
    for part in row_ranges(len(later), room):
        record(later[part], fit_effects(passes.of_features(later[part]), design, tested))
    return found


class _Equations(NamedTuple):
    """Normal equations. The first axis runs over features, and has length 1 in a matrix that all of them share."""

    within: Array  # the scatter matrix of the kept columns within batches
    between: Array  # and that of their batch means
    products: Array  # features x kept columns, within batches


class _Sums:
    """What the normal equations need from the cells. The kept columns are centred within batches throughout."""

    def __init__(self, design: Design, n_features: int, room: int) -> None:
        n_batches, n_kept = len(design.sizes), design.n_kept
        self.design = design
        self.origin = np.full(n_features, np.nan)  # a value of each feature, taken off lest a large mean cancel
        self.counts, self.totals = np.zeros((2, n_batches, n_features))
        self.products = np.zeros((n_features, n_kept))
        # Of the kept columns, over the rows in which a feature has a gap.
        self.lost_totals = np.zeros((min(room, n_features), n_batches, n_kept))
        self.lost_scatter = np.zeros((min(room, n_features), n_kept, n_kept))

    def add(self, tile: Tile) -> None:
        runs, features, cells = tile
        origin, kept = self.origin[features], self.design.centred(runs)
        if np.isnan(origin).any():
            np.copyto(origin, np.fmin.reduce(cells), where=np.isnan(origin))
        cells -= origin
        gaps, counts = zero_gaps(tile)
        self.counts[runs.batches, features] += counts
        self.totals[runs.batches, features] += runs.reduce(cells)
        self.products[features] += cells.T @ kept
        if gaps is None:
            return
        lost_totals, lost_scatter = self.lost_totals[features], self.lost_scatter[features]
        gappy = np.flatnonzero(gaps[:, : len(lost_totals)].any(axis=0))
        gaps = gaps[:, gappy]
        for column in range(kept.shape[1] if len(gappy) else 0):
            lost = gaps * kept[:, [column]]
            lost_totals[gappy, runs.batches[:, None], column] += runs.reduce(lost)
            lost_scatter[gappy, column] += lost.T @ kept

    def shared_equations(self, features: Array) -> _Equations:
        """For features with no gaps."""
        between = scatter_between(self.design.kept_means, self.design.sizes)
        return _Equations(self.design.within[None], between[None], self.products[features])

    def own_equations(self, features: Array) -> _Equations:
        """For features with gaps, over whose observed rows the kept columns must be centred again."""
        counts = self.counts[:, features].T
        kept_totals = -self.lost_totals[features]  # over all rows they are zero
        kept_means = kept_totals / np.maximum(counts, 1)[:, :, None]
        return _Equations(
            within=self.design.within - self.lost_scatter[features] - kept_totals.mT @ kept_means,
            between=scatter_between(self.design.kept_means + kept_means, counts),
            products=self.products[features] - np.einsum("bf,fbk->fk", self.totals[:, features], kept_means),
        )


def _solve(equations: _Equations, negligible: float, tested: Array | None) -> Effects:
    within, between, products = equations
    effects, rank = _shortest_solutions(within, products, negligible)
    is_separable = rank >= np.linalg.matrix_rank(within + between, negligible, hermitian=True)
    if tested is None:
        return Effects(effects.T, is_separable, np.zeros(len(effects)))
    change = effects.copy()  # from the fit without the tested columns
    change[:, ~tested] -= _shortest_solutions(within[:, ~tested][:, :, ~tested], products[:, ~tested], negligible)[0]
    unit = np.abs(change).max(axis=1, initial=np.finfo(float).tiny)  # lest the squares overflow
    change /= unit[:, None]
    squares = (_times(within, change) * change).sum(axis=1)
    return Effects(effects.T, is_separable, unit * np.sqrt(np.maximum(squares, 0)))


def _shortest_solutions(matrices: Array, right_sides: Array, negligible: float) -> tuple[Array, Array]:
    """The solutions by the pseudo-inverse, and the rank of each matrix."""
    squares, directions = np.linalg.eigh(matrices)
    varies = squares > negligible
    inverses = (directions / np.where(varies, squares, np.inf)[:, None]) @ directions.mT
    return _times(inverses, right_sides), varies.sum(axis=1)


def _times(matrices: Array, vectors: Array) -> Array:
    """Each vector times its symmetric matrix, or times the one that they share."""
    return vectors @ matrices[0] if len(matrices) == 1 else np.einsum("fij,fj->fi", matrices, vectors)
