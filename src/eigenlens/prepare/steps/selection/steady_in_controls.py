"""Leaving out features that vary too much between injections of one pooled sample to be measured reliably."""

import numpy as np

from eigenlens.data.rows import Rows
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.quality import FEWEST_CONTROLS, control_places
from eigenlens.prepare.step import Decision
from eigenlens.prepare.steps.selection.base import Selection
from eigenlens.prepare.treatment import Treatment
from eigenlens.stats.observed_moments import observed_moments

USUAL_RSD = 30.0  # percent


class SteadyInControls(Selection):
    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        usual = USUAL_RSD if cls in treatment.steps else 0
        if not (limit := usual if options.max_rsd is None else options.max_rsd):
            return None
        if not len(controls := control_places(rows)):
            if options.max_rsd:
                raise InputError(
                    f"--max-rsd needs {FEWEST_CONTROLS} or more QC samples, which {rows.sample.schema.source} lacks. "
                    "Put QC in their ids, or give them the level QC in a label."
                )
            return None
        counts, means, squares = observed_moments(batch.values for batch in rows.only(controls).batches())
        is_kept = np.sqrt(squares / np.maximum(counts - 1, 1)) <= limit / 100 * abs(means)
        if options.max_rsd is None and is_kept.sum() < 2:
            return Decision(
                None, [Finding("controls_all_unsteady", {"limit": limit, "controls": len(controls)}, "problem")]
            )
        refusal = f"that vary by at most {limit:g}% in its QC samples. Give a higher --max-rsd, or 0 to keep them all."
        return cls.keeping(rows, is_kept, "unsteady_in_controls", refusal, limit=limit, controls=len(controls))
