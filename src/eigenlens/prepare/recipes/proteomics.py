"""Protein intensities from mass spectrometry, prepared as is usual in Perseus."""

import numpy as np

from eigenlens.data.infer import vocabulary as said
from eigenlens.options import Preparing
from eigenlens.prepare.recipes.clues import HIGHEST_LOGARITHM, Clues, Evidence
from eigenlens.prepare.steps.gaps.filled_low import FilledLow
from eigenlens.prepare.steps.gaps.zeros_missing import ZerosMissing
from eigenlens.prepare.steps.logarithm import Logarithm
from eigenlens.prepare.steps.median_centring import MedianCentring
from eigenlens.prepare.steps.selection.enough_values import EnoughValues
from eigenlens.prepare.treatment import Treatment

FEWEST_PROTEINS = 50
WIDE_SPAN = 20  # intensities cover orders of magnitude
LOGGED_SPAN, LOWEST_LOGGED_MEDIAN = 3, 4
MOST_SPECTRA = 50  # a typical protein's count of them; its intensity is far higher
LOWEST_INTENSITY = 100  # sequencing and arrays always have lower values
SOME_UNSEEN = 0.01


def evidence(clues: Clues) -> Evidence:
    hint = clues.sample.schema.hint
    if hint == "proteins":
        return "clear"
    if clues.width < FEWEST_PROTEINS:
        return None
    is_named = said.PROTEIN_HEADER.fullmatch(clues.heading) or said.are_proteins(clues.sample.feature_names)
    if not ((is_named or hint in ("counts", "expression")) and clues.are_amounts):
        return None
    has_unseen = clues.absent_share >= SOME_UNSEEN
    if is_named:
        return "clear" if _are_intensities(clues) or (_are_logged(clues) and has_unseen) else None
    # Proteins often go by the names of their genes.
    lowest = np.log2(LOWEST_INTENSITY) if _are_logged(clues) else LOWEST_INTENSITY
    are_high = (_are_intensities(clues) or _are_logged(clues)) and clues.positive.min() >= lowest
    return "likely" if are_high and has_unseen else None


def treatment(clues: Clues, options: Preparing) -> Treatment:
    steps: set[type] = {EnoughValues, MedianCentring, FilledLow}
    is_logged = not clues.are_amounts or _are_logged(clues)
    steps |= {ZerosMissing} if clues.are_amounts else set()  # a log-ratio of 0 is a value
    steps |= set() if is_logged else {Logarithm}
    return Treatment(frozenset(steps), is_logged_already=is_logged, log_base=2, scale="none")


def _are_intensities(clues: Clues) -> bool:
    are_spectral_counts = clues.whole_share == 1 and np.median(clues.positive) < MOST_SPECTRA
    return clues.span >= WIDE_SPAN and not are_spectral_counts


def _are_logged(clues: Clues) -> bool:
    is_narrow = clues.span < LOGGED_SPAN and clues.positive.max() <= HIGHEST_LOGARITHM
    return bool(is_narrow and np.median(clues.positive) >= LOWEST_LOGGED_MEDIAN)
