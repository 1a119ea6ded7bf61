"""Missing cells, in the training data and in new samples."""

from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.statistics import choose, fit_and_choose
from eigenlens.arrays import Array
from eigenlens.data.census import Gaps
from eigenlens.data.dataset import Dataset
from eigenlens.data.selection import missing_mask
from eigenlens.findings import Finding
from eigenlens.model import Decomposition
from eigenlens.pca.missing.columns import amounts
from eigenlens.pca.missing.imputer import fit_imputer
from eigenlens.pca.missing.model import ProbabilisticModel
from eigenlens.pca.missing.tail import with_tail_restored
from eigenlens.prepare.preparation import Prepared
from eigenlens.stats.meaning import strongest

FIRST_ROWS = 64


def completed(prepared: Prepared, k: Any = None, rows: Any = slice(None)) -> tuple[Prepared, ProbabilisticModel | None]:
    """The data with each missing cell estimated, and the model that did it if any was missing, fitted to `rows`."""
    dataset = prepared.dataset
    gaps = Gaps(len(dataset.feature_names), [(prepared.rows, dataset)])
    if not gaps.count:
        return prepared, None
    imputer = fit_imputer(prepared.dataset.values[rows], prepared.scale, k)
    filled = imputed(dataset, imputer)
    findings = on_imputing(dataset, gaps, imputer), *on_zeros(filled, imputer.non_negative)
    return prepared.noting(*findings, dataset=filled), imputer


def fit_and_choose_drawn(
    drawn: Any, k: Any, prepared: Prepared, imputer: ProbabilisticModel, *, spent_dof: int = 0
) -> tuple[Decomposition, VariancePart, tuple[Finding, ...]]:
    """`fit_and_choose` of a table whose gaps were `drawn` from the imputer. `prepared` has expected values in them."""
    dataset, scale = prepared.dataset, prepared.scale
    model, variance, findings = fit_and_choose(drawn, k, scale=scale, spent_dof=spent_dof)
    if dataset.estimated is not None:
        restored = with_tail_restored(model, imputer, dataset.values, dataset.estimated)
        if restored is not model:
            return restored, *choose(restored, drawn, k, scale=scale, spent_dof=spent_dof)
    return model, variance, findings


def on_imputing(dataset: Dataset, gaps: Gaps, imputer: ProbabilisticModel) -> Finding:
    params = {
        "count": gaps.count,
        "share": gaps.count / (gaps.n * len(gaps.per_feature)),
        "rows": gaps.incomplete,
        "names": [dataset.feature_names[j] for j in strongest(gaps.per_feature, 3)],
        "rank": len(imputer.loadings),
    }
    return Finding("cells_imputed", params, "problem")


def estimated_zeros(dataset: Dataset) -> Array:
    """How many of each feature's estimates are 0."""
    if dataset.estimated is None:
        return np.zeros(len(dataset.feature_names), np.int64)
    return (dataset.estimated & (dataset.values == 0)).sum(axis=0)


def on_zeros(dataset: Dataset, non_negative: Array | None, zeros: Array | None = None) -> list[Finding]:
    """Says where 0 stands for an estimate that would have been a negative amount.

    `zeros` are the `estimated_zeros` of all the rows, where `dataset` is a sample of them.
    """
    if non_negative is None or not non_negative.any():
        return []
    zeros = (estimated_zeros(dataset) if zeros is None else zeros) * non_negative
    if not zeros.any():
        return []
    names = [dataset.feature_names[j] for j in strongest(zeros, 3)]
    return [Finding("cells_imputed_as_zero", {"names": names}, "problem")]


def non_negative_features(values: Any) -> Array | None:
    """Marks those of a complete table that have no negative value. None stands for no such feature."""
    if not isinstance(values, np.ndarray):
        return None if values.data.min(initial=0) < 0 else np.ones(values.shape[1], bool)
    # A few rows settle it for most tables that have both signs.
    if (values[:FIRST_ROWS].min(axis=0) < 0).all():
        return None
    return amounts(values.min(axis=0) >= 0, len(values))


def imputed(dataset: Dataset, imputer: ProbabilisticModel) -> Dataset:
    estimated = missing_mask(dataset.values)
    return replace(dataset, values=imputer.impute(dataset.values), estimated=estimated, owns_values=True)


def count_missing(dataset: Dataset) -> int:
    missing = missing_mask(dataset.values)
    return 0 if missing is None else int(np.count_nonzero(missing))
