"""Whether the labels that a batch correction kept have any effect to keep.

ComBat writes its estimate of their effects, noise included, into every row. Only the uncorrected values can tell.
"""

from dataclasses import replace

import numpy as np

from eigenlens.analysis.statistics.labels import LINK_CODES, SIGNIFICANT
from eigenlens.analysis.summary import Summary
from eigenlens.arrays import Array
from eigenlens.data.dataset import Dataset
from eigenlens.findings import Finding
from eigenlens.prepare.design import design
from eigenlens.prepare.preparation import Prepared
from eigenlens.stats.combat.correction import Correction
from eigenlens.stats.combat.design import Design, owners_of_columns
from eigenlens.stats.combat.overlap import kept_effects
from eigenlens.stats.combat.passes import Passes
from eigenlens.stats.combat.variables import Categories


def with_kept_labels_tested(summary: Summary, prepared: Prepared) -> Summary:
    """A kept label's link to a component is no surer than its link to the uncorrected features."""
    correction, part = prepared.recipe.correction, summary.association
    if not (correction and prepared.corrected and part and set(correction.kept) & set(part.labels)):
        return summary
    values, batch, kept = undone(correction, prepared.corrected)
    if (regular := prepared.regular) is not None:
        values, batch, kept = values[regular], batch[regular], kept[regular]
    owners = owners_of_columns(correction.covariates)
    least = {name: _least_p(values, batch, kept, owners, name) for name in correction.kept if name in part.labels}
    findings = tuple(
        Finding("combat_kept_unsupported", {key: found.params[key] for key in ("label", "component")}, "problem")
        if found.code in LINK_CODES and least.get(found.params["label"], 0) >= SIGNIFICANT
        else found
        for found in part.findings
    )
    p_values = np.maximum(part.p_values, [[least.get(name, 0)] for name in part.labels])
    return replace(summary, association=replace(part, findings=findings, p_values=p_values))


def _least_p(values: Array, batch: Array, kept: Array, owners: Array, name: str) -> float:
    """Of a kept label's effect on any feature. `owners` names the label of each column of `kept`.

    A finer or coarser split of the same groups would account for that effect, so the test does not allow for one.
    """
    own = owners == name
    in_test = own.copy()
    for other in set(owners) - {name}:
        both = kept[:, own | (owners == other)]
        if np.linalg.matrix_rank(both - both.mean(axis=0)) == both.shape[1]:
            in_test |= owners == other
    return float(kept_effects(Passes.over(values), Design.of_columns(batch, kept[:, in_test]), own[in_test])[1].min())


def undone(correction: Correction, dataset: Dataset) -> tuple[Array, Array, Array]:
    """The values before their correction, each row's batch, and the kept labels as columns."""
    batch, keep = design(dataset, correction.batch_name, correction.kept)
    rows = correction.design(len(batch), batch, keep)
    return correction.undo(dataset.values, rows), batch, rows.kept(slice(None))


def batch_codes(correction: Correction, batch: Array) -> Array:
    name = correction.batch_name
    return Categories.of(batch, name, len(batch)).codes_among(correction.batches, name)
