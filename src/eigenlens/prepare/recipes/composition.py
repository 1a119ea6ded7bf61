"""Taxon tables and other parts of a whole, in which only the ratios of the parts mean anything."""

import numpy as np

from eigenlens.data.infer import vocabulary as said
from eigenlens.options import Preparing
from eigenlens.prepare.recipes.clues import Clues, Evidence
from eigenlens.prepare.steps.log_ratios import LogRatios
from eigenlens.prepare.treatment import Treatment

FEWEST_PARTS, FEWEST_SAMPLES = 3, 5
WHOLES = 1, 100, 1000
ROUNDING = 0.005  # of the whole
MOST_SHARES = 100  # longer rows that add up to 1 are normalised spectra, pixels or word frequencies
WIDE_SPAN = 10


def evidence(clues: Clues) -> Evidence:
    """Shares are often analysed as they are, so they only make it likely."""
    sample = clues.sample
    if clues.width < FEWEST_PARTS or sample.schema.hint not in (None, "counts", "metabolites"):
        return None
    if said.TAXON_HEADER.fullmatch(clues.heading) or said.are_taxa(sample.feature_names):
        is_raw = clues.are_amounts and (clues.span >= WIDE_SPAN or _add_up_to_a_whole(clues))
        return "clear" if is_raw else None
    is_possible = clues.width <= MOST_SHARES and len(sample) >= FEWEST_SAMPLES and not sample.is_sparse
    return (
        "likely" if is_possible and _add_up_to_a_whole(clues) and clues.positive.min() < clues.positive.max() else None
    )


def treatment(clues: Clues, options: Preparing) -> Treatment:
    are_reads = clues.are_amounts and clues.whole_share == 1 and not clues.have_equal_totals
    return Treatment(frozenset({LogRatios}), in_reads=are_reads, has_depths=are_reads)


def _add_up_to_a_whole(clues: Clues) -> bool:
    return any(np.all(abs(clues.totals - whole) <= ROUNDING * whole) for whole in WHOLES) and clues.are_amounts
