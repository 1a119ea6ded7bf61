"""Keeping the genes that vary most between single cells, before the costlier steps."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from eigenlens.data.batch import Batch
from eigenlens.data.rows import Rows
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.cell_checks import require_not_negative, require_sign_of_model, require_size
from eigenlens.prepare.row_totals import ROW_TOTALS, row_totals
from eigenlens.prepare.step import Decision
from eigenlens.prepare.steps.selection.base import Selection
from eigenlens.prepare.steps.totals import EqualTotals, usual_total
from eigenlens.prepare.treatment import Treatment
from eigenlens.stats.dispersion import gene_sums, most_dispersed

USUAL_COUNT = 2000


@dataclass(frozen=True, eq=False)
class GeneSelection(Selection):
    keeps_totals: bool = False  # a cell's depth is its total over all the genes

    @property
    def reads_the_others(self) -> bool:
        return self.keeps_totals

    def apply(self, batch: Batch) -> Batch:
        if self.keeps_totals:
            require_sign_of_model(batch, may_be_zero=True)
            batch = replace(batch, traces={**batch.traces, ROW_TOTALS: row_totals(batch)})
        return super().apply(batch)


class MarkedGenes(GeneSelection):
    """Those that the data's own `highly_variable` marks."""

    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        names, marked = rows.sample.feature_names, rows.sample.schema.variable_genes
        positions = np.flatnonzero([name in marked for name in names] if cls in treatment.steps else [])
        if not 0 < len(positions) < len(names):
            return None
        step = cls(positions, keeps_totals=EqualTotals in treatment.steps)
        return Decision(step, [Finding("marked_genes", {"count": len(positions), "total": len(names)})])


class VariableGenes(GeneSelection):
    """Those of the highest dispersion for their mean (Satija et al., 2015), which scanpy takes by default."""

    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        count, width = options.top_variable or USUAL_COUNT, len(rows.sample.feature_names)
        if cls not in treatment.steps or count >= width:
            return None
        require_size(rows.sample, is_training=True)
        is_normalised, sums, totals = EqualTotals in treatment.steps, np.zeros((3, width)), []
        summed = partial(gene_sums, are_logged=treatment.is_logged_already, per_total=is_normalised)
        for batch in rows.batches():
            if is_normalised:
                require_not_negative(batch, EqualTotals)
            own_sums, own_totals = summed(batch.values)
            sums += own_sums
            totals.append(own_totals)
        total = usual_total(np.concatenate(totals), rows.sample.schema) if is_normalised else 1.0
        step = cls(most_dispersed(sums * [[1], [total], [total**2]], count), keeps_totals=is_normalised)
        return Decision(step, [Finding("variable_genes", {"count": count, "total": width})])
