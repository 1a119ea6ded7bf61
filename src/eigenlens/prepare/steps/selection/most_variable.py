"""Keeping only the features that vary most."""

from collections.abc import Iterable

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.data.rows import Rows
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.step import Decision
from eigenlens.prepare.steps.selection.base import Selection
from eigenlens.prepare.treatment import Treatment
from eigenlens.stats.observed_moments import observed_variances


class MostVariable(Selection):
    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        count, total = options.top_variable, len(rows.sample.feature_names)
        if count is None or count >= total:
            return None
        positions = most_variable((batch.values for batch in rows.batches()), count)
        return Decision(cls(positions), [Finding("top_variable", {"count": count, "total": total})])


class MostVariableWhileSparse(MostVariable):
    """A batch correction makes a sparse table dense, so there the features are thinned out first."""

    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        return super().fit(rows, options, treatment) if options.batch and rows.sample.is_sparse else None


def most_variable(parts: Iterable[Matrix], count: int) -> Array:
    """The rising positions of the `count` features of largest variance, in a table that comes in parts."""
    return np.sort(np.argsort(-observed_variances(parts), kind="stable")[:count])
