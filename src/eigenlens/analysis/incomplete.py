"""Missing cells, in the training data and in new samples."""

from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.analysis.dataset import Dataset
from eigenlens.analysis.preparation import Prepared
from eigenlens.analysis.selection import missing_mask
from eigenlens.findings import Finding
from eigenlens.methods.probabilistic import MOST_COMPONENTS, ProbabilisticModel, choose_rank, fit_probabilistic
from eigenlens.stats.meaning import strongest

RANKS_TRIED = 10


def completed(prepared: Prepared, k: Any = None) -> tuple[Prepared, ProbabilisticModel | None]:
    """The data with each missing cell estimated, and the model that did it if any was missing."""
    dataset = prepared.dataset
    missing = missing_mask(dataset.values)
    if missing is None:
        return prepared, None
    # Chosen by the data and not by k, so that asking for more components leaves the first ones as they were.
    rank = choose_rank(dataset.values, scale=prepared.scale, largest=RANKS_TRIED)
    if rank == RANKS_TRIED and isinstance(k, int):
        rank = max(rank, min(k, MOST_COMPONENTS, *dataset.values.shape))
    imputer = fit_probabilistic(dataset.values, rank, scale=prepared.scale)
    per_feature = missing.sum(axis=0)
    count = int(per_feature.sum())
    params = {
        "count": count,
        "share": count / missing.size,
        "rows": int(missing.any(axis=1).sum()),
        "names": [dataset.feature_names[j] for j in strongest(per_feature, 3)],
        "rank": len(imputer.loadings),
    }
    return prepared.noting(Finding("cells_imputed", params, "problem"), dataset=imputed(dataset, imputer)), imputer


def imputed(dataset: Dataset, imputer: ProbabilisticModel) -> Dataset:
    return replace(dataset, values=imputer.impute(dataset.values), owns_values=True)


def count_missing(dataset: Dataset) -> int:
    missing = missing_mask(dataset.values)
    return 0 if missing is None else int(np.count_nonzero(missing))
