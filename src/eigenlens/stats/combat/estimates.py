"""ComBat's estimates: a regression for each feature, then shrinkage of the batch effects across features.

After Johnson, Li and Rabinovic (2007). The shrinkage needs only each batch's count, mean and variance, so the
table is read once however many iterations follow.
"""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.stats.combat.design import RANK_TOLERANCE

BLOCK_CELLS = 2**17
# Residuals this small, as a share of the feature's range, are rounding error.
NO_SPREAD = 1e-10


class Regression(NamedTuple):
    """Least-squares estimates. The last axis of each array runs over features."""

    centre: Array
    effects: Array  # kept columns x features
    spread: Array  # of the residuals, pooled over batches or from the reference batch
    counts: Array  # batches x features, observed cells
    means: Array  # batches x features, in units of `spread`
    variances: Array  # batches x features, in units of `spread` squared
    is_flat: Array  # constant within some batch
    is_estimable: Array


def regress(table: Array, codes: Array, kept: Array, reference: int | None) -> Regression:
    """Fit batch means and kept effects to the observed cells of every feature."""
    order = np.argsort(codes, kind="stable")
    codes, kept = codes[order], kept[order]
    width = max(8, BLOCK_CELLS // len(table))
    parts = [
        _regress_block(table[order, start : start + width].astype(np.float64, copy=False), codes, kept, reference)
        for start in range(0, table.shape[1], width)
    ]
    return Regression(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))


def shrink(counts: Array, means: Array, variances: Array, mean_only: bool) -> tuple[Array, Array]:
    """One batch's posterior shift and variance for each feature, under priors fitted across the features."""
    has_variance = (counts > 1) & (variances > NO_SPREAD**2) & (not mean_only)
    variance = np.where(has_variance, variances, 1.0)
    if np.count_nonzero(counts) < 2:  # no other feature to learn from
        return np.where(counts > 0, means, 0.0), variance
    prior_mean, prior_variance = means[counts > 0].mean(), means[counts > 0].var(ddof=1)
    # sva weighs a batch as one sample in its mean-only mode, and users compare with sva.
    weight = prior_variance * (np.minimum(counts, 1) if mean_only else counts)

    def shift_given(variance: Array) -> Array:
        return (weight * means + variance * prior_mean) / (weight + variance)

    if np.count_nonzero(has_variance) > 1:
        typical, scatter = variance[has_variance].mean(), variance[has_variance].var(ddof=1)
        # The inverse-gamma posterior mean, multiplied through by `scatter`, which may be zero.
        fixed = scatter * ((counts - 1) * variance / 2 + typical) + typical**3
        divisor = scatter * (counts / 2 + 1) + typical**2
        change = np.inf
        while change > 1e-9:  # each variance moves one way and is bounded, so this ends
            squares = counts * (means - shift_given(variance)) ** 2
            updated = np.where(has_variance, (fixed + scatter * squares / 2) / divisor, 1.0)
            change, variance = np.abs(updated / variance - 1).max(), updated
    return shift_given(variance), variance


def _regress_block(values: Array, codes: Array, kept: Array, reference: int | None) -> Regression:
    """`values` is a copy, with its rows sorted by batch."""
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    batches = [slice(start, stop) for start, stop in zip(starts, [*starts[1:], len(codes)], strict=True)]

    def by_batch(cells: Array, reduction: np.ufunc = np.add) -> Array:
        return np.stack([reduction.reduce(cells[rows]) for rows in batches])

    lows, highs = by_batch(values, np.fmin), by_batch(values, np.fmax)
    origin = np.nan_to_num(np.fmin.reduce(lows))
    span = np.fmax.reduce(highs) - origin
    span[~(span > 0)] = 1
    values -= origin  # on [0, 1], neither a large mean nor an extreme unit can spoil the squares
    values /= span
    observed = ~np.isnan(values)
    values[~observed] = 0
    counts = by_batch(observed)
    divisors, total = np.maximum(counts, 1), np.maximum(counts.sum(axis=0), 1)

    def without_batch_means(cells: Array) -> tuple[Array, Array]:
        means = by_batch(cells) / divisors
        return (cells - means[codes]) * observed, means

    residuals, intercepts = without_batch_means(values)
    effects, is_separable = _kept_effects(kept, kept.T @ residuals, observed, starts)
    if kept.shape[1]:
        residuals, intercepts = without_batch_means((values - kept @ effects) * observed)
    squares = by_batch(residuals * residuals)
    if reference is None:
        centre, spread = (counts * intercepts).sum(axis=0) / total, np.sqrt(squares.sum(axis=0) / total)
    else:
        centre, spread = intercepts[reference], np.sqrt(squares[reference] / divisors[reference])
    is_estimable = is_separable & (spread > NO_SPREAD) & (np.count_nonzero(counts, axis=0) > 1)
    spread[~is_estimable] = 1
    return Regression(
        centre=origin + centre * span,
        effects=effects * span,
        spread=spread * span,
        counts=counts,
        means=(intercepts - centre) / spread,
        variances=squares / np.maximum(counts - 1, 1) / spread**2,
        is_flat=((lows == highs) & (counts > 1)).any(axis=0),
        is_estimable=is_estimable,
    )


def _kept_effects(kept: Array, products: Array, observed: Array, starts: Array) -> tuple[Array, Array]:
    """The effects within batches, and whether each feature's observed cells can tell them from the batches."""
    effects, is_separable = np.zeros_like(products), np.ones(products.shape[1], bool)
    if not len(products):
        return effects, is_separable
    has_gaps = ~observed.all(axis=0)
    gappy = np.flatnonzero(has_gaps)
    step = max(1, 8 * BLOCK_CELLS // kept.size)
    groups = [(np.flatnonzero(~has_gaps), np.ones((1, len(kept)), bool))]  # complete features share one design
    groups += [(gappy[at : at + step], observed.T[gappy[at : at + step]]) for at in range(0, len(gappy), step)]
    for features, seen in groups:
        design = seen[:, :, None] * kept
        counts, sums = np.add.reduceat(seen, starts, axis=1), np.add.reduceat(design, starts, axis=1)
        gram, overall = design.mT @ design, sums.sum(axis=1, keepdims=True)
        within = gram - sums.mT @ (sums / np.maximum(counts, 1)[:, :, None])
        about_mean = gram - overall.mT @ overall / np.maximum(seen.sum(axis=1), 1)[:, None, None]
        directions, sizes, _ = np.linalg.svd(within, hermitian=True)
        is_kept = sizes > RANK_TOLERANCE
        inverse = (directions * (is_kept / np.maximum(sizes, RANK_TOLERANCE))[:, None]) @ directions.mT
        effects[:, features] = (inverse @ products.T[features, :, None])[:, :, 0].T
        is_separable[features] = is_kept.sum(axis=1) >= np.linalg.matrix_rank(about_mean, RANK_TOLERANCE, True)
    return effects, is_separable
