"""Single cells, prepared as scanpy does: equal totals, ln(1 + x) and the most variable genes."""

import numpy as np

from eigenlens.data.infer import vocabulary as said
from eigenlens.options import Preparing
from eigenlens.prepare.recipes.clues import HIGHEST_LOGARITHM, WHOLE_LIBRARY, Clues, Evidence
from eigenlens.prepare.recipes.plain import by_kind_of_data
from eigenlens.prepare.steps.logarithm import Logarithm
from eigenlens.prepare.steps.selection.variable_genes import MarkedGenes, VariableGenes
from eigenlens.prepare.steps.totals import EqualTotals
from eigenlens.prepare.treatment import Treatment

FEWEST_CELLS = 50
# Counts that are no bulk libraries need fewer zeros to be cells than TPM or logged values do.
OFTEN_ABSENT, MOSTLY_ABSENT = 0.3, 0.6
# A cell has few of the genes that others have. Bulk samples of one study share nearly all of theirs.
HALF_THE_CELLS, SHARE_OF_GENES = 0.5, 0.4


def evidence(clues: Clues) -> Evidence:
    sample = clues.sample
    if sample.schema.variable_genes:
        return "clear"
    if sample.schema.hint not in ("counts", "expression") or len(sample) < FEWEST_CELLS or clues.width < WHOLE_LIBRARY:
        return None
    is_of_genes = (
        sample.schema.is_matrix or said.GENE_HEADER.fullmatch(clues.heading) or said.are_genes(sample.feature_names)
    )
    if not (is_of_genes and clues.are_amounts):
        return None
    if sample.schema.hint == "counts":
        return "clear" if clues.absent_share >= OFTEN_ABSENT else None
    detected = (clues.cells > 0).mean(axis=0)
    is_patchy = np.count_nonzero(detected > HALF_THE_CELLS) < SHARE_OF_GENES * np.count_nonzero(detected)
    return "clear" if is_patchy and clues.absent_share >= MOSTLY_ABSENT else None


def treatment(clues: Clues, options: Preparing) -> Treatment:
    """Values that are logged or scaled already only lose genes."""
    sample = clues.sample
    plain, findings = by_kind_of_data(sample, options)
    if sample.schema.hint not in ("counts", "expression") and clues.are_amounts:  # the names say nothing of genes
        is_raw = clues.whole_share == 1 or clues.positive.max() > HIGHEST_LOGARITHM
        steps = frozenset({EqualTotals, Logarithm} if is_raw else ())
        plain = Treatment(steps, in_reads=is_raw, has_depths=is_raw, is_logged_already=not is_raw)
    if clues.are_amounts and not plain.steps and clues.have_equal_totals:  # which logarithms would have undone
        plain, findings = Treatment(frozenset({Logarithm})), []
    doubts = tuple(finding for finding in findings if finding.level == "problem")
    plain = plain._replace(in_reads=clues.are_amounts, findings=doubts)
    if sample.schema.variable_genes and options.top_variable is None:
        return plain._replace(steps=plain.steps | {MarkedGenes})
    return plain._replace(steps=plain.steps | {VariableGenes}) if clues.are_amounts else plain
