"""The eigenvalues past a factor model's rank, where the table's spectrum goes on falling smoothly.

The model fills the gaps with independent noise along those components, which draws them all towards their average.
That leaves a step in the scree plot at the model's rank, which a rule for k would take for the noise floor.
"""

from dataclasses import replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.model import Decomposition
from eigenlens.pca.missing.model import ProbabilisticModel
from eigenlens.stats.tables import sample_indices

TREND_STEPS = 5  # the last steps among the fitted components, which say how the spectrum would go on
CHANCE_STEP = 1.25  # a step is the gaps' doing up to this many times the size expected of them
# Measured: what planted factors leave is up to 1.1 times as correlated as chance, and a smooth spectrum's 1.3 or more.
BEYOND_CHANCE = 1.2
TESTED_ROWS, TESTED_COLUMNS = 1000, 400


def with_tail_restored(pca: Decomposition, imputer: ProbabilisticModel, filled: Array, gaps: Array) -> Decomposition:
    """`pca` is of a table whose gaps were drawn from the imputer. It comes back itself unless they made a step.

    `filled` is the table, or a sample of its rows, with expected values in its `gaps`.
    """
    rank, shares = len(imputer.loadings), pca.variance_ratio.astype(np.float64)
    if imputer.has_full_covariance or not TREND_STEPS < rank < np.count_nonzero(shares):
        return pca
    tail = shares[rank:]
    not_computed = min(pca.n_samples - 1, int(np.count_nonzero(pca.column_spreads))) - len(shares)
    tail_total = 1 - shares[:rank].sum()
    average = tail_total / (len(tail) + not_computed)
    # A covariance survives in the rows that have both of its features. A feature's own noise survives whole.
    surviving = float(np.mean((1 - gaps.mean(axis=1)) ** 2))
    own_noise = np.sum((pca.axes[rank] * imputer.least_errors * pca.standardiser.factor / pca.total_spread) ** 2)
    level = max(average, own_noise)
    next_on_trend = shares[rank - 1] * (shares[rank - 1] / shares[rank - 1 - TREND_STEPS]) ** (1 / TREND_STEPS)
    is_explained = tail[0] < next_on_trend < level + CHANCE_STEP * (tail[0] - level) / surviving
    if not is_explained or not _leaves_correlations(imputer, filled, gaps):
        return pca

    # Each is changed in proportion to its distance from the pivot, about which their sum stays the same.
    pivot = (tail @ tail + (tail_total - tail.sum()) ** 2 / max(not_computed, 1)) / tail_total
    first = min(next_on_trend, level + (tail[0] - level) / surviving)
    restored = tail * np.maximum(1 + (first / tail[0] - 1) * (tail - pivot) / (tail[0] - pivot), surviving)
    restored *= min(tail_total / restored.sum(), 1)
    spreads = np.concatenate([pca.spreads[:rank], np.sqrt(restored) * pca.total_spread])
    return replace(pca, spreads=spreads, rest_spread=None)


def _leaves_correlations(imputer: ProbabilisticModel, filled: Array, gaps: Array) -> bool:
    """Whether the residuals are more correlated than independent noise is once so many factors are fitted to it."""
    loadings, varying = imputer.loadings, np.flatnonzero(imputer.decomposition.column_spreads)
    n, p, rank = imputer.decomposition.n_samples, len(varying), len(loadings)
    rows, columns = sample_indices(len(filled), TESTED_ROWS), varying[sample_indices(p, TESTED_COLUMNS)]
    cells, observed = imputer.standardiser.apply(filled[rows]), 1.0 - gaps[rows][:, columns]
    overlap = loadings @ loadings.T
    positions = np.linalg.solve(overlap + np.eye(rank), loadings @ cells.T).T
    residuals = (cells[:, columns] - positions @ loadings[:, columns]) * observed
    for axis in 0, 1:  # so that no noisy column or row outweighs the others
        squares = np.sum(residuals**2, axis=axis, keepdims=True)
        residuals *= np.sqrt(observed.sum(axis=axis, keepdims=True) / np.where(squares > 0, squares, 1))

    # Products of two different rows give the squared correlation without its sampling variance.
    pairs_of_rows = _products_of_pairs(observed)
    if not pairs_of_rows:
        return False
    squared_correlation = _products_of_pairs(residuals) / pairs_of_rows
    seen = observed.mean()
    sizes = seen * np.linalg.eigvalsh(overlap)
    taken_from_a_row = np.sum((sizes / (1 + sizes)) ** 2)
    by_chance = ((rank + 1) / (n * max(n - rank - 1, 1)) + taken_from_a_row / (p * (p - rank))) / seen**2
    standard_error = 2 / np.sqrt(pairs_of_rows)
    return bool(squared_correlation > max(BEYOND_CHANCE * by_chance, by_chance + 3 * standard_error))


def _products_of_pairs(table: Array) -> float:
    """The sum, over any two different rows and two different columns, of the product of their four cells."""
    products = (table.T @ table) ** 2 - (table**2).T @ table**2
    return float(products.sum() - products.trace())
