"""The labels whose effects a batch correction took away with the batches'."""

import re
from collections.abc import Sequence

import numpy as np

from eigenlens.analysis.statistics.labels import LEADING, ROWS_FOR_TESTS, SIGNIFICANT, is_batch_name
from eigenlens.arrays import Array
from eigenlens.data.infer.vocabulary import words
from eigenlens.findings import Finding
from eigenlens.options.pasting import to_paste
from eigenlens.pca.fit import fit_with_scores
from eigenlens.stats.association import design_columns, is_testable
from eigenlens.stats.combat.design import Design
from eigenlens.stats.combat.overlap import Overlap, kept_effects, overlap
from eigenlens.stats.combat.passes import Passes
from eigenlens.stats.combat.regression import regress
from eigenlens.stats.labels import Label
from eigenlens.stats.tables import sample_indices

LEAST_OVERLAP = 0.1  # a correction leaves over nine tenths of a contrast that overlaps less
# With fewer rows' worth of contrast within the batches, finding no effect there shows nothing.
FEWEST_ROWS_TO_CLEAR = 10
# A category with many levels of a few rows each names subjects or replicates, which nearly always share a batch.
MOST_SMALL_GROUPS, ROWS_IN_A_GROUP = 6, 4
# These describe the measuring, as a batch does, so nobody wants their effects kept.
TECHNICAL = re.compile(
    r"(.* )?(date|timestamp|datetime|scanner|technician|sequencer|kit|reagent|slide|rin)( .*)?"
    r"|(run|scan|injection|acquisition|extraction|processing|sequencing|library|lib) "
    r"(id|number|order|day|time|run|depth|size|prep)|.*(日期|仪器|操作员|进样顺序).*"
)


def on_removed_labels(before: Array, labels: Sequence[Label], batch: Label, keep: Sequence[Label]) -> list[Finding]:
    """A problem for each label that overlaps the batches, unless the uncorrected values show that it has no effect."""
    sample = sample_indices(len(before), ROWS_FOR_TESTS)
    in_design = {label.name for label in (batch, *keep)}
    findings = []
    for whole in labels:
        rows = sample[~np.isnan(whole.values[sample])]
        label = whole.take(rows).without_empty_levels()
        if label.name in in_design or not _may_be_biology(label):
            continue
        columns, codes = design_columns(label), batch.values[rows]
        kept = np.hstack([np.empty((len(rows), 0)), *(design_columns(each.take(rows)) for each in keep)])
        found = overlap(columns, codes, kept)
        if found.share < LEAST_OVERLAP or found.p_value >= SIGNIFICANT:
            continue
        if len(rows) * (1 - found.share) < FEWEST_ROWS_TO_CLEAR or _has_effect(before[rows], codes, kept, columns):
            findings.append(_problem(label, batch, found))
    return findings


def _may_be_biology(label: Label) -> bool:
    if is_batch_name(label.name) or TECHNICAL.fullmatch(words(label.name)) or not is_testable(label):
        return False
    return len(label.levels or ()) <= max(MOST_SMALL_GROUPS, len(label.values) / ROWS_IN_A_GROUP)


def _has_effect(values: Array, batch: Array, kept: Array, columns: Array) -> bool:
    """Within the batches: on some feature, or, if it is spread thinly over many, on a leading component."""
    design = Design.of_columns(batch, np.hstack([kept, columns]))
    is_tested = np.arange(design.n_kept) >= kept.shape[1]

    def shows_in(table: Array) -> bool:
        p_values = kept_effects(Passes.over(table), design, is_tested)[1]
        return bool(p_values.min() < SIGNIFICANT / 2)  # there are two looks

    if shows_in(values):
        return True
    bare = regress(Passes.over(values), Design.of_columns(batch, kept))
    residuals = np.nan_to_num((values - bare.centre - kept @ bare.effects) / bare.spread - bare.means[design.codes])
    residuals = residuals[:, bare.is_estimable]
    return bool(residuals.size) and shows_in(fit_with_scores(residuals, min(LEADING, *residuals.shape))[1])


def _problem(label: Label, batch: Label, found: Overlap) -> Finding:
    option = to_paste("--keep", [label.name])
    params = {"label": label.name, "batch": batch.name, "share": found.share, "option": option}
    return Finding("batch_confounds_label" if found.is_complete else "batch_removes_label", params, "problem")
