"""Bulk RNA-seq counts, prepared as DESeq2 does for a PCA."""

import numpy as np

from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.recipes.clues import HIGHEST_LOGARITHM, WHOLE_LIBRARY, Clues, Evidence
from eigenlens.prepare.steps.selection.enough_reads import EnoughReads
from eigenlens.prepare.steps.size_factors import SizeFactors
from eigenlens.prepare.steps.stabilising import Stabilising
from eigenlens.prepare.steps.totals import BULK_DEPTH
from eigenlens.prepare.treatment import Treatment

# A bulk library has reads of most genes that are expressed at all. A single cell, or a microbiome, has not.
NEARLY_ALWAYS, SHARE_OF_GENES = 0.85, 0.15
# Even after a filter, some genes have few reads. Intensities start far higher.
FEW_READS = 50
# Estimated counts are whole wherever no read is shared between genes. FPKM and TPM hardly ever are.
WHOLE_CELLS = 0.15
# FPKM adds up to about a million. Counts that were scaled by length are seldom whole, but keep their depth.
DEEPER_THAN_FPKM = 4e6


def evidence(clues: Clues) -> Evidence:
    if clues.sample.schema.hint not in ("counts", "expression") or clues.width < WHOLE_LIBRARY:
        return None
    if not clues.are_amounts or np.median(clues.totals) < BULK_DEPTH or clues.positive.min() > FEW_READS:
        return None
    detected = (clues.cells > 0).mean(axis=0)
    is_bulk = np.count_nonzero(detected >= NEARLY_ALWAYS) >= SHARE_OF_GENES * np.count_nonzero(detected)
    return "clear" if is_bulk and (clues.sample.schema.hint == "counts" or _are_estimated_counts(clues)) else None


def treatment(clues: Clues, options: Preparing) -> Treatment:
    seem_logged = clues.are_amounts and clues.whole_share < WHOLE_CELLS and clues.positive.max() <= HIGHEST_LOGARITHM
    doubts = (Finding("recipe_rnaseq_logged", level="problem"),) if seem_logged else ()
    steps = frozenset({EnoughReads, SizeFactors, Stabilising})
    return Treatment(steps, in_reads=True, has_depths=True, findings=doubts)


def _are_estimated_counts(clues: Clues) -> bool:
    if clues.whole_share > 1 - WHOLE_CELLS:
        return True
    if clues.have_equal_totals or not clues.absent_share:  # TPM, or an array
        return False
    return clues.whole_share >= WHOLE_CELLS or bool(np.median(clues.totals) >= DEEPER_THAN_FPKM)
