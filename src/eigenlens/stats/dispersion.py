"""How much more a gene varies between cells than others of its mean do."""

from functools import partial, reduce

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.stats.tables import over_row_blocks

BINS = 20


def gene_sums(values: Matrix, *, are_logged: bool, per_total: bool) -> tuple[Array, Array]:
    """Three rows: each gene's count of observed cells, their sum and their sum of squares. Also each cell's total.

    ln(1 + x) is undone first. With `per_total`, each cell is divided by its total, and one that has none is left out.
    """
    of_block = partial(_block_sums, are_logged=are_logged, per_total=per_total)
    sums, totals = zip(*over_row_blocks(of_block, values), strict=True)
    return reduce(np.add, sums), np.concatenate(totals)


def most_dispersed(sums: Array, count: int) -> Array:
    """The rising positions of so many genes, from their `gene_sums`.

    A gene's log dispersion is standardised among the genes in its bin of log means. One that is alone there, or never
    varies, is judged as scanpy judges it.
    """
    counts, means = np.maximum(sums[0], 2), sums[1] / np.maximum(sums[0], 1)
    variances = (sums[2] - counts * means**2) / (counts - 1)
    varies = (means > 0) & (variances > 1e-12 * means**2)
    levels = np.log1p(np.maximum(means, 0))
    edges = np.linspace(levels.min(), levels.max(), BINS + 1)
    bins = np.searchsorted(edges[1:-1], levels[varies])
    dispersions = np.log(variances[varies] / means[varies])

    sizes = np.bincount(bins)[bins]
    deviations = dispersions - np.bincount(bins, dispersions)[bins] / sizes
    spreads = np.sqrt(np.bincount(bins, deviations**2)[bins] / np.maximum(sizes - 1, 1))
    merits = np.full(len(means), -np.inf)
    merits[varies] = np.where(sizes > 1, deviations / np.where(spreads > 0, spreads, 1), 1)
    return np.sort(np.argsort(-merits.round(9), kind="stable")[:count])  # ties must not hang on the order of the sums


def _block_sums(block: Matrix, *, are_logged: bool, per_total: bool) -> tuple[Array, Array]:
    cells = block if isinstance(block, np.ndarray) else block.data
    if are_logged:
        np.expm1(np.minimum(cells, 300, out=cells), out=cells)  # higher, its square would overflow
    is_missing = np.isnan(cells) if isinstance(block, np.ndarray) else None
    if is_missing is not None:
        cells[is_missing] = 0
    totals = block @ np.ones(block.shape[1])
    weights = np.divide(1, totals, out=np.zeros(len(totals)), where=totals > 0) if per_total else np.ones(len(totals))
    counts = np.full(block.shape[1], np.count_nonzero(weights))
    if is_missing is not None:
        counts -= is_missing[weights > 0].sum(axis=0)
    sums = weights @ block
    cells *= cells
    return np.array([counts, sums, weights**2 @ block]), totals
