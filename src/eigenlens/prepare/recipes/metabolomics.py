"""Peak areas or concentrations of metabolites, prepared by MetaboAnalyst's definitions."""

import numpy as np

from eigenlens.data.batch import Batch
from eigenlens.data.infer import vocabulary as said
from eigenlens.options import Preparing
from eigenlens.prepare.quality import FEWEST_CONTROLS, are_controls
from eigenlens.prepare.recipes.clues import Clues, Evidence
from eigenlens.prepare.steps.gaps.fifth_of_lowest import FifthOfLowest
from eigenlens.prepare.steps.gaps.zeros_missing import ZerosMissing
from eigenlens.prepare.steps.logarithm import Logarithm
from eigenlens.prepare.steps.quotients import Quotients
from eigenlens.prepare.steps.selection.enough_values import EnoughValues
from eigenlens.prepare.steps.selection.steady_in_controls import SteadyInControls
from eigenlens.prepare.treatment import Treatment
from eigenlens.stats.observed_moments import observed_moments
from eigenlens.stats.tables import sample_indices

FEWEST_METABOLITES = 30  # the median of fewer quotients is no measure of dilution
WIDE_SPAN = 10  # amounts cover orders of magnitude, and their logarithms do not
MANY_PEAKS = 100  # other laboratories run QC samples too, but measure fewer things
STEADIER = 0.7  # the spread of injections of one pool, over that of the samples
_JUDGED_IDS, _JUDGED_FEATURES = 2000, 200


def evidence(clues: Clues) -> Evidence:
    """The names of peaks or of the central metabolites make it clear. Other chemicals may be pollutants or flavours."""
    sample = clues.sample
    if (
        clues.width < FEWEST_METABOLITES
        or sample.is_sparse
        or sample.schema.hint not in (None, "metabolites", "counts")
    ):
        return None
    names = sample.feature_names
    are_chemicals = sample.schema.hint == "metabolites" or said.are_chemicals(names)
    is_named = bool(said.METABOLOME_HEADER.fullmatch(clues.heading)) or said.are_peaks(names)
    is_named = is_named or (are_chemicals and said.has_central_metabolites(names))
    has_controls = (are_chemicals or sample.schema.hint is None) and _has_pooled_controls(clues.as_read or sample)
    if not ((is_named or are_chemicals or has_controls) and clues.are_mostly_amounts and clues.span >= WIDE_SPAN):
        return None
    return "clear" if is_named or (has_controls and (are_chemicals or clues.width >= MANY_PEAKS)) else "likely"


def treatment(clues: Clues, options: Preparing) -> Treatment:
    steps = {ZerosMissing, EnoughValues, SteadyInControls, FifthOfLowest, Quotients, Logarithm}
    return Treatment(frozenset(steps), has_controls=True, log_base=10, scale="pareto")


def _has_pooled_controls(sample: Batch) -> bool:
    """QC is also Quebec, and a pool lies beside a riffle, so they must be as alike as injections of one sample are."""
    if len(sample) > _JUDGED_IDS or not FEWEST_CONTROLS <= (marks := are_controls(sample)).sum() <= len(sample) - 2:
        return False
    cells = sample.values[:, sample_indices(len(sample.feature_names), _JUDGED_FEATURES)]
    logs = np.log(np.where(cells > 0, cells, np.nan))
    moments = (observed_moments([logs[rows]]) for rows in (marks, ~marks))
    within, between = (np.median(squares / np.maximum(counts - 1, 1)) for counts, _, squares in moments)
    return bool(within < STEADIER**2 * between)
