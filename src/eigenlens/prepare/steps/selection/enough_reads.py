"""Leaving out genes with too few reads to say anything but noise."""

import numpy as np

from eigenlens.data.rows import Rows
from eigenlens.options import Preparing
from eigenlens.prepare.step import Decision
from eigenlens.prepare.steps.selection.base import Selection
from eigenlens.prepare.treatment import Treatment

USUAL_READS = 10
SMALLEST_GROUP = 3  # a gene that only one group of samples expresses must stay


class EnoughReads(Selection):
    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        usual = USUAL_READS if cls in treatment.steps else 0
        if not (reads := usual if options.min_reads is None else options.min_reads):
            return None
        needed = min(SMALLEST_GROUP, (rows.count + 1) // 2)
        with_enough = np.sum([(batch.values >= reads).sum(axis=0) for batch in rows.batches()], axis=0)
        refusal = f"with {reads:,} reads in {needed} samples. Give a lower --min-reads, or 0 to keep them all."
        return cls.keeping(rows, with_enough >= needed, "few_reads", refusal, reads=reads, samples=needed)
