"""A batch correction for a classifier: one that never reads the labels of the rows that it corrects.

ComBat with kept labels writes its estimate of their effects, noise included, into every row. A classifier reads that
back, and so seems to tell the classes of pure noise apart.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from eigenlens.analysis.statistics.labels import SIGNIFICANT
from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.pca.missing.imputer import fit_imputer
from eigenlens.prepare.preparation import Preparation
from eigenlens.prepare.prepared import Prepared
from eigenlens.prepare.steps.batch_correction import UNCORRECTED, BatchCorrection
from eigenlens.prepare.steps.most_variable import most_variable
from eigenlens.stats.combat.correction import Correction, fit_combat
from eigenlens.stats.combat.design import Design
from eigenlens.stats.combat.overlap import kept_effects
from eigenlens.stats.combat.passes import Passes
from eigenlens.stats.combat.variables import Categories


@dataclass(frozen=True)
class _CorrectingAgain:
    step: BatchCorrection

    @property
    def labels(self) -> tuple[str, ...]:
        return self.step.labels

    def apply(self, batch: Batch) -> Batch:
        return self.step.apply(replace(batch, values=batch.traces[UNCORRECTED]))


def corrected_blindly(prepared: Prepared) -> tuple[Prepared, Preparation]:
    """The data under a correction that needs only each row's batch, and the preparation with that correction."""
    preparation = prepared.preparation
    if (told := preparation.batch_correction) is None or not told.correction.kept:
        return prepared, preparation
    raw, batch, kept = _uncorrected(prepared)
    blind = _fit(told.correction, _without_real_effects(raw, batch, kept), batch)
    later = replace(preparation, steps=preparation.steps[preparation.steps.index(told) :])
    again = _CorrectingAgain(BatchCorrection(blind.of_features(later.fitted)))
    changed = replace(
        prepared.then(again),
        supplementary=prepared.supplementary and prepared.supplementary.then(again),
        findings=tuple(
            Finding(found.code, {"names": [blind.batch_name]}) if found.code == "combat_new_rows" else found
            for found in prepared.findings
        ),
    )
    steps = tuple(BatchCorrection(blind) if step is told else step for step in preparation.steps)
    finding = Finding("lda_corrected_blindly", {"names": list(told.correction.kept)})
    return changed.noting(finding), replace(preparation, steps=steps)


def _uncorrected(prepared: Prepared) -> tuple[Array, Array, Array]:
    """The values before their correction, each row's batch, and the kept labels as columns."""
    step, rows = prepared.preparation.batch_correction, prepared.written["corrected"].sample
    assert step is not None
    batch, keep = step.design(rows)
    return rows.traces[UNCORRECTED], batch.decoded(), step.correction.design(len(rows), batch, keep).kept(slice(None))


def corrected_by_fold(prepared: Prepared, rows: Array) -> Callable[[Array], Array]:
    """From a mask of those `rows` that train, to all of them as the training ones would have them prepared."""
    step, width = prepared.preparation.batch_correction, len(prepared.rows.sample.feature_names)
    assert step is not None
    told = step.correction
    raw, batch, kept = (part[rows] for part in _uncorrected(prepared))

    def table(training: Array) -> Array:
        values, seen = raw.copy(), np.isin(batch, list(set(batch[training])))
        with suppress(InputError):  # too few batches are left, and the rows stay as they are
            known = _without_real_effects(raw[training], batch[training], kept[training])
            correction = _with_whole_shifts(_fit(told, known, batch[training]), known, batch[training])
            values[seen] = correction.apply(raw[seen], batch[seen])
        if width < values.shape[1]:
            values = values[:, most_variable([values[training]], width)]
        if not np.isnan(values).any():
            return values
        return fit_imputer(values, prepared.scale).impute(values)

    return table


def _without_real_effects(values: Array, batch: Array, kept: Array) -> Array:
    """Less the effects of the kept labels, in the features that show them beyond chance."""
    if not kept.size:
        return values
    effects, p_values = kept_effects(Passes.over(values), Design.of_columns(batch, kept), np.ones(kept.shape[1], bool))
    return values - (kept - kept.mean(axis=0)) @ (effects * (p_values < SIGNIFICANT))


def _fit(told: Correction, values: Array, batch: Array) -> Correction:
    result = fit_combat(values, batch, reference=told.reference, mean_only=told.mean_only, batch_name=told.batch_name)
    return result.correction


def _with_whole_shifts(correction: Correction, values: Array, batch: Array) -> Correction:
    """A shrunk shift leaves a held-out row opposed to the rest of its batch, which can tell what class they lack."""
    shifts = np.zeros_like(correction.shifts)
    codes = Categories.of(batch, correction.batch_name, len(batch)).codes_among(
        correction.batches, correction.batch_name
    )
    for code in range(len(shifts)):
        cells = values[codes == code] - correction.centre
        shifts[code] = np.nansum(cells, axis=0) / np.maximum(np.isfinite(cells).sum(axis=0), 1)
    return replace(correction, shifts=shifts)
