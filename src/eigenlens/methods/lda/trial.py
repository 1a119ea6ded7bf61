"""The samples on which the classifier is tried, and what their labels say about them."""

import re
from typing import NamedTuple

import numpy as np

from eigenlens.analysis.statistics.labels import NOTABLE, SIGNIFICANT
from eigenlens.arrays import Array
from eigenlens.data.batch import Batch, join_batches
from eigenlens.data.rows import Rows, is_in_hand
from eigenlens.methods.lda.classes import NO_CLASS, Classes
from eigenlens.sources.inputs import as_source
from eigenlens.stats.association import associate, is_testable
from eigenlens.stats.meaning import strongest
from eigenlens.stats.tables import sample_indices

# With this many rows an accuracy has a standard error under 0.004.
ROWS_FOR_VALIDATION = 20_000
# With fewer degrees of freedom than this for each feature, the covariance within classes is too noisy to invert.
ROWS_A_FEATURE = 5
COPIES = 4  # of the samples, while a fold is prepared and fitted
MOST_COMPARED_CLASSES = 20
FEWEST_SUBJECTS = 4
SUBJECT_NAME = re.compile(
    r"(subject|subj|patient|participant|donor|individual|person|animal|mouse|rat|受试者|被试|患者|病人|供体|个体)"
    r"[\W_]*(id|no|number|code|name|编号|号)?",
    re.IGNORECASE,
)


class Trial(NamedTuple):
    samples: Batch
    codes: Array  # their classes
    subject: str | None  # the label that says which of them are replicates
    subjects: Array  # a number for each one's subject; without such a label each is its own


def draw_trial(rows: Rows, classes: Classes) -> Trial:
    """Samples that have a class, in memory. A stream gives those that it would give if held, if there is room."""
    labelled = np.flatnonzero(classes.codes != NO_CLASS)
    chosen = labelled[sample_indices(len(labelled), _how_many(rows))]
    return Trial(_samples_at(rows, chosen), classes.codes[chosen], *_subjects(rows, chosen, but_for=classes.label))


def labels_like_classes(trial: Trial, but_for: str) -> list[str]:
    """The labels that account for a notable share of who is in one of the largest classes."""
    labels = [label for name, label in trial.samples.labels.items() if name != but_for and is_testable(label)]
    members = trial.codes[:, None] == strongest(np.bincount(trial.codes), MOST_COMPARED_CLASSES)
    tests = associate(members.astype(np.float64), labels)
    is_alike = (tests.corrected < SIGNIFICANT) & (tests.r_squared >= NOTABLE)
    return [label.name for label, row in zip(labels, is_alike, strict=True) if row.any()]


def _how_many(rows: Rows) -> int:
    sample = rows.sample
    if is_in_hand(rows):
        return ROWS_FOR_VALIDATION
    affordable = as_source(rows.source()).workspace * len(sample) // (COPIES * sample.stored_cells.nbytes or 1)
    # The fewest rows that can fit a covariance take about the room that the fit's own matrices do.
    return min(ROWS_FOR_VALIDATION, max(affordable, len(sample), ROWS_A_FEATURE * len(sample.feature_names)))


def _samples_at(rows: Rows, positions: Array) -> Batch:
    if is_in_hand(rows):
        return rows.sample.take(positions)
    parts, start = [], 0
    for batch in rows.batches("step_fitting"):
        first, last = np.searchsorted(positions, [start, start + len(batch)])
        parts.append(batch.take(positions[first:last] - start))
        start += len(batch)
    return join_batches(parts)


def _subjects(rows: Rows, positions: Array, but_for: str) -> tuple[str | None, Array]:
    names = [name for name in rows.sample.labels if name != but_for and SUBJECT_NAME.fullmatch(name)]
    for name, label in rows.labels(names).items():
        subjects = np.unique(label.values[positions], return_inverse=True, equal_nan=False)[1]
        if FEWEST_SUBJECTS <= subjects.max() + 1 < len(positions):
            return name, subjects
    return None, np.arange(len(positions))
