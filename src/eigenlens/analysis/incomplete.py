"""Missing cells, in the training data and in new samples."""

from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.analysis.census import Gaps
from eigenlens.analysis.dataset import Dataset
from eigenlens.analysis.preparation import Prepared
from eigenlens.analysis.scaling import Scale
from eigenlens.analysis.selection import missing_mask
from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.methods.probabilistic import MOST_COMPONENTS, ProbabilisticModel, choose_rank, fit_probabilistic
from eigenlens.stats.meaning import strongest

RANKS_TRIED = 10
# A feature's noise variance over the model's. Where that has next to none, more would only amplify sampling error.
MOST_NOISE = 4


def completed(prepared: Prepared, k: Any = None, rows: Any = slice(None)) -> tuple[Prepared, ProbabilisticModel | None]:
    """The data with each missing cell estimated, and the model that did it if any was missing, fitted to `rows`."""
    dataset = prepared.dataset
    gaps = Gaps(len(dataset.feature_names), [(prepared.rows, dataset)])
    if not gaps.count:
        return prepared, None
    imputer = fit_imputer(prepared.dataset.values[rows], prepared.scale, k)
    return prepared.noting(on_imputing(dataset, gaps, imputer), dataset=imputed(dataset, imputer)), imputer


def fit_imputer(values: Array, scale: Scale, k: Any) -> ProbabilisticModel:
    # Chosen by the data and not by k, so that asking for more components leaves the first ones as they were.
    rank = choose_rank(values, scale=scale, largest=RANKS_TRIED)
    if rank == RANKS_TRIED and isinstance(k, int):
        rank = max(rank, min(k, MOST_COMPONENTS, *values.shape))
    return fit_probabilistic(values, rank, scale=scale)


def on_imputing(dataset: Dataset, gaps: Gaps, imputer: ProbabilisticModel) -> Finding:
    params = {
        "count": gaps.count,
        "share": gaps.count / (gaps.n * len(gaps.per_feature)),
        "rows": gaps.incomplete,
        "names": [dataset.feature_names[j] for j in strongest(gaps.per_feature, 3)],
        "rank": len(imputer.loadings),
    }
    return Finding("cells_imputed", params, "problem")


def filled_at_random(values: Array, imputer: ProbabilisticModel, seed: int) -> Array:
    """Each missing cell drawn from its distribution given its row. Expected values would lack the cells' noise."""
    rows = np.flatnonzero(np.isnan(values).any(axis=1))
    if not len(rows):
        return values
    # The error of estimating the same cells of a row drawn from the model has just that distribution.
    random, gaps = np.random.default_rng(seed), np.isnan(values[rows])
    signal = random.standard_normal((len(rows), len(imputer.loadings))) @ imputer.loadings
    noise = imputer.noise_spread * random.standard_normal(gaps.shape)
    # The model has one noise for all features. Each gets what the loadings leave of its own variance.
    spreads = imputer.decomposition.column_spreads * imputer.standardiser.factor / imputer.noise_spread
    own = np.sqrt(np.clip(spreads**2 - ((imputer.loadings / imputer.noise_spread) ** 2).sum(axis=0), 0, MOST_NOISE))
    drawn = imputer.standardiser.undo(signal + noise * np.where(gaps, own, 1))
    errors = drawn - imputer.impute(np.where(gaps, np.nan, drawn))
    filled = values.copy()
    filled[rows] = imputer.impute(values[rows]) + errors
    return filled


def imputed(dataset: Dataset, imputer: ProbabilisticModel) -> Dataset:
    estimated = missing_mask(dataset.values)
    return replace(dataset, values=imputer.impute(dataset.values), estimated=estimated, owns_values=True)


def count_missing(dataset: Dataset) -> int:
    missing = missing_mask(dataset.values)
    return 0 if missing is None else int(np.count_nonzero(missing))
