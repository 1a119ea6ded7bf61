"""Questionnaires, whose items are standardised, as SPSS and psych do.

Worded answers became numbers, and background columns labels, when the table was read: see `data/worded/`.
"""

import re
from collections.abc import Sequence

import numpy as np

from eigenlens.data.batch import Batch
from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.evidence.column import SAMPLED_ROWS, WIDEST_IN_FULL
from eigenlens.options import Preparing
from eigenlens.prepare.recipes.clues import Clues, Evidence
from eigenlens.prepare.treatment import Treatment
from eigenlens.stats.tables import sample_indices

FEWEST_ITEMS, FEWEST_PEOPLE = 5, 20
MOST_OF_THE_ITEMS = 0.8
# People answer nearly every question, but rate few of a catalogue's films.
MOST_UNANSWERED = 0.2
# The lowest and highest points. The others are those of counts, covers and grades too, and need questions as names.
USUAL_SCALES = {(1, 4), (1, 5), (1, 6), (1, 7)}
OTHER_SCALES = {(0, 3), (0, 4), (0, 5), (0, 6), (0, 10), (1, 9), (1, 10), (-2, 2), (-3, 3), (2, 5), (2, 7)}


def evidence(clues: Clues) -> Evidence:
    """Values on one scale are not enough: the names, or background columns, must show that people were asked."""
    sample, schema = clues.sample, clues.sample.schema
    if schema.is_questionnaire:
        return "clear"
    if schema.is_matrix or schema.hint or not FEWEST_ITEMS <= clues.width <= WIDEST_IN_FULL:
        return None
    names = sample.feature_names
    if len(sample) < FEWEST_PEOPLE or _are_mostly(said.NOT_AN_ITEM, names) or not (scale := _shared_scale(sample)):
        return None
    has_background = any(said.is_named(name, said.BACKGROUND) for name in sample.labels)
    if said.is_named(schema.id_name or "", said.RATER) and not (has_background or _are_numbered_questions(names)):
        return None
    if _are_mostly(said.QUESTION, names):
        return "clear" if scale in USUAL_SCALES | OTHER_SCALES else None
    if scale not in USUAL_SCALES:
        return None
    are_coded = _are_mostly(said.CODED_ITEM, names) and not _are_mostly(said.GENERIC_FEATURE, names)
    return "clear" if are_coded or has_background else "likely"


def treatment(clues: Clues, options: Preparing) -> Treatment:
    return Treatment(scale="unit")


def _are_mostly(kind: re.Pattern[str], names: Sequence[str]) -> bool:
    return sum(kind.fullmatch(name) is not None for name in names) >= MOST_OF_THE_ITEMS * len(names)


def _are_numbered_questions(names: Sequence[str]) -> bool:
    """A recommender's columns are called items too."""
    return _are_mostly(said.QUESTION, names) and said.stem(names[0]) != "item"


def _shared_scale(sample: Batch) -> tuple[float, float] | None:
    """The lowest and highest cell, if all are whole, few are missing and most features use several points."""
    if sample.is_sparse or (np.floor(sample.values[0]) < sample.values[0]).any():
        return None
    cells = np.sort(sample.values[sample_indices(len(sample), SAMPLED_ROWS)], axis=0)
    if np.isnan(cells).mean() > MOST_UNANSWERED or (np.floor(cells) < cells).any():
        return None
    points = 1 + np.count_nonzero(cells[1:] > cells[:-1], axis=0)
    if np.mean(points >= 3) < MOST_OF_THE_ITEMS:
        return None
    return float(np.nanmin(cells)), float(np.nanmax(cells))
