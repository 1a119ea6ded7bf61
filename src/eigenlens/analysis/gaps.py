"""Estimating missing cells, and saying which were."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch, items_at
from eigenlens.data.rows import is_in_hand
from eigenlens.findings import Finding
from eigenlens.pca.missing.imputer import fit_imputer, fit_imputer_to_batches
from eigenlens.pca.missing.model import ProbabilisticModel
from eigenlens.prepare.prepared import Prepared
from eigenlens.prepare.steps.gaps.filling import FILLED
from eigenlens.sources.weights import RowWeights
from eigenlens.stats.meaning import strongest

# Where no feature lacks more than this share of its cells, a model of more than the sample does not repay its passes.
FEW_GAPS = 0.005
NAMED_FEATURES = 3


@dataclass(frozen=True)
class Imputing:
    """Puts expected values in the gaps, and marks them as `estimated`."""

    impute: Callable[[Array], Array]
    labels = ()

    def apply(self, batch: Batch) -> Batch:
        if (missing := batch.missing_cells()) is None:
            return batch
        return replace(batch.with_values(self.impute(batch.values)), estimated=missing)


def completed(
    prepared: Prepared, k: int | float | str | None = None, weights: RowWeights | None = None
) -> tuple[Prepared, ProbabilisticModel | None]:
    """The rows with each missing cell estimated, and the model that does it if any is missing."""
    if not prepared.with_gaps:
        return prepared, None
    rows, sample = prepared.rows, prepared.rows.sample.values
    of_all = None if weights is None else weights.values
    of_sample = None if of_all is None else of_all[rows.positions(rows.sample.places)]
    if is_in_hand(rows) or np.isnan(sample).mean(axis=0).max() <= FEW_GAPS:
        imputer = fit_imputer(sample, prepared.scale, k, of_sample)
    else:
        both = None if of_sample is None or of_all is None else (of_sample, of_all)
        imputer = fit_imputer_to_batches(
            sample, lambda: (batch.values for batch in rows.batches()), prepared.scale, k, both
        )
    return prepared.then(Imputing(imputer.impute)), imputer


class Estimates:
    """An account of the estimated cells in the batches that it is shown."""

    def __init__(self, sample: Batch) -> None:
        self._names = sample.feature_names
        self._per_feature, self._zeros = np.zeros((2, len(self._names)), np.int64)
        self._n_rows = self._incomplete_rows = 0
        self.filled = 0  # by a step's rule, and so not estimated

    def add(self, batch: Batch) -> None:
        self._n_rows += len(batch)
        self.filled += int(np.count_nonzero(batch.traces.get(FILLED, ())))
        if batch.estimated is not None:
            self._per_feature += batch.estimated.sum(axis=0)
            self._zeros += (batch.estimated & (batch.values == 0)).sum(axis=0)
            self._incomplete_rows += int(np.count_nonzero(batch.estimated.any(axis=1)))

    @property
    def count(self) -> int:
        return int(self._per_feature.sum())

    def on_training_rows(self, imputer: ProbabilisticModel) -> Finding:
        params = {
            "count": self.count,
            "share": self.count / (self._n_rows * len(self._names)),
            "rows": self._incomplete_rows,
            "names": items_at(self._names, strongest(self._per_feature, NAMED_FEATURES)),
            "rank": len(imputer.loadings),
        }
        return Finding("cells_imputed", params, "problem")

    def on_zeros(self, non_negative: Array | None) -> list[Finding]:
        """Says where 0 stands for an estimate that would have been a negative amount."""
        if non_negative is None or not (zeros := self._zeros * non_negative).any():
            return []
        names = items_at(self._names, strongest(zeros, NAMED_FEATURES))
        return [Finding("cells_imputed_as_zero", {"names": names}, "problem")]
