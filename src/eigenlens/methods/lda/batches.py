"""A batch correction for a classifier: one that never reads the labels of the rows that it corrects.

ComBat with kept labels writes its estimate of their effects, noise included, into every row. A classifier reads that
back, and so seems to tell the classes of pure noise apart.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from eigenlens.analysis.statistics.labels import SIGNIFICANT
from eigenlens.arrays import Array, Matrix
from eigenlens.data.batch import Batch
from eigenlens.data.rows import Rows
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.pca.missing.imputer import fit_imputer
from eigenlens.prepare.preparation import Preparation
from eigenlens.prepare.prepared import Prepared
from eigenlens.prepare.steps.batch_correction import UNCORRECTED, BatchCorrection
from eigenlens.prepare.steps.selection.most_variable import most_variable
from eigenlens.stats.combat.correction import Correction, fit_correction
from eigenlens.stats.combat.design import Design
from eigenlens.stats.combat.overlap import kept_effects
from eigenlens.stats.combat.passes import Passes
from eigenlens.stats.labels import Label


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
    rows, (batches, *kept) = rows_for_folds(prepared), prepared.design()

    def uncorrected() -> Iterator[Array]:
        return (batch.traces[UNCORRECTED] for batch in rows.batches())

    design = told.correction.design(rows.count, batches, dict(zip(told.correction.kept, kept, strict=True)))
    passes = Passes(uncorrected, rows.count, len(rows.sample.feature_names))
    blind = _fit_like(told.correction, _without_real_effects(passes, design), batches)
    again = _CorrectingAgain(BatchCorrection(blind.of_features(preparation.fitted_after_correction)))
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


def rows_for_folds(prepared: Prepared) -> Rows:
    """What `prepared_by_fold` takes its samples from. After a correction, they still have all its features."""
    return prepared.written.get(BatchCorrection.written_as, prepared.rows)


def prepared_by_fold(prepared: Prepared, samples: Batch) -> Callable[[Array], Matrix]:
    """From a mask of the samples that train, to the values of them all as those would have them prepared."""
    if (step := prepared.preparation.batch_correction) is None:
        return lambda training: samples.values
    raw, width = samples.traces[UNCORRECTED], len(prepared.rows.sample.feature_names)
    batches, keep = step.design(samples)
    design = step.correction.design(len(samples), batches, keep)

    def prepare(training: Array) -> Array:
        values, seen = raw.copy(), np.isin(design.codes, design.codes[training])
        with suppress(InputError):  # too few batches are left, and the rows stay as they are
            own = Design.of_columns(design.codes[training], design.kept(training))
            (known,) = _without_real_effects(Passes.over(raw[training]), own).blocks()
            correction = _fit_like(step.correction, Passes.over(known), batches.take(training))
            values[seen] = _with_whole_shifts(correction, known, own.codes).apply(raw[seen], batches.take(seen))
        if width < values.shape[1]:
            values = values[:, most_variable([values[training]], width)]
        return fit_imputer(values, prepared.scale).impute(values) if np.isnan(values).any() else values

    return prepare


def _without_real_effects(passes: Passes, design: Design) -> Passes:
    """Less the effects of the kept labels, in the features that show them beyond chance."""
    if not design.n_kept:
        return passes
    effects, p_values = kept_effects(passes, design, np.ones(design.n_kept, bool))
    real, mean = np.where(p_values < SIGNIFICANT, effects, 0), design.sizes @ design.kept_means / passes.n_rows

    def blocks() -> Iterator[Array]:
        start = 0
        for block in passes.blocks():
            yield block - (design.kept(slice(start, start + len(block))) - mean) @ real
            start += len(block)

    return passes._replace(blocks=blocks)


def _fit_like(told: Correction, passes: Passes, batches: Label) -> Correction:
    correction, _ = fit_correction(
        passes, batches, reference=told.reference, mean_only=told.mean_only, batch_name=told.batch_name
    )
    return correction


def _with_whole_shifts(correction: Correction, values: Array, codes: Array) -> Correction:
    """A shrunk shift leaves a held-out row opposed to the rest of its batch, which can tell what class they lack."""
    shifts = np.zeros_like(correction.shifts)
    for code in range(len(shifts)):
        cells = values[codes == code] - correction.centre
        shifts[code] = np.nansum(cells, axis=0) / np.maximum(np.isfinite(cells).sum(axis=0), 1)
    return replace(correction, shifts=shifts)
