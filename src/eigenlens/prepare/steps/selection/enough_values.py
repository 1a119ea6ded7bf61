"""Leaving out features that were seldom seen."""

import math

from eigenlens.data.census import Gaps
from eigenlens.data.rows import Rows
from eigenlens.options import Preparing
from eigenlens.prepare.step import Decision
from eigenlens.prepare.steps.selection.base import Selection
from eigenlens.prepare.treatment import Treatment

USUAL_SHARE = 0.5  # a feature that only one of two equal groups has must stay


class EnoughValues(Selection):
    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        if cls not in treatment.steps and not options.min_valid:
            return None
        share = USUAL_SHARE if options.min_valid is None else options.min_valid
        needed = max(math.ceil(round(share * rows.count, 6)), 1)
        is_kept = rows.count - Gaps(rows).per_feature >= needed
        refusal = f"with a value in {needed:,} samples. Give a lower --min-valid, or 0 to keep them all."
        return cls.keeping(rows, is_kept, "few_values", refusal, samples=needed, n=rows.count)
