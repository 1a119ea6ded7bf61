"""A batch correction for a classifier: one that never reads the labels of the rows that it corrects.

ComBat with kept labels writes its estimate of their effects, noise included, into every row. A classifier reads that
back, and so seems to tell the classes of pure noise apart.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from eigenlens.analysis.kept_labels import batch_codes, undone
from eigenlens.analysis.statistics.labels import SIGNIFICANT
from eigenlens.arrays import Array
from eigenlens.data.dataset import Dataset
from eigenlens.data.selection import missing_mask, most_variable
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.pca.missing.imputer import fit_imputer
from eigenlens.prepare.preparation import Prepared
from eigenlens.stats.combat.correction import Correction, fit_combat
from eigenlens.stats.combat.design import Design
from eigenlens.stats.combat.overlap import kept_effects
from eigenlens.stats.combat.passes import Passes


def corrected_blindly(prepared: Prepared) -> tuple[Prepared, Correction | None]:
    """The data under a correction that needs only each row's batch, and that correction."""
    told = prepared.recipe.correction
    if told is None or prepared.corrected is None or not told.kept:
        return prepared, told
    raw, batch, kept = undone(told, prepared.corrected)
    blind = _fit(told, _without_real_effects(raw, batch, kept), batch)
    columns = slice(None) if prepared.recipe.fitted is None else prepared.recipe.fitted

    def again(dataset: Dataset) -> Dataset:
        values, batch, _ = undone(told.of_features(columns), dataset)
        return replace(dataset, values=blind.of_features(columns).apply(values, batch))

    changed = prepared._replace(
        dataset=again(prepared.dataset),
        supplementary=prepared.supplementary and again(prepared.supplementary),
        findings=tuple(
            Finding(found.code, {"names": [told.batch_name]}) if found.code == "combat_new_rows" else found
            for found in prepared.findings
        ),
    )
    return changed.noting(Finding("lda_corrected_blindly", {"names": list(told.kept)})), blind


def corrected_by_fold(prepared: Prepared, rows: Array) -> Callable[[Array], Array]:
    """From a mask of those `rows` that train, to all of them as the training ones would have them prepared."""
    told, width = prepared.recipe.correction, prepared.dataset.values.shape[1]
    assert told is not None and prepared.corrected is not None
    raw, batch, kept = (part[rows] for part in undone(told, prepared.corrected))

    def table(training: Array) -> Array:
        values, seen = raw.copy(), np.isin(batch, list(set(batch[training])))
        with suppress(InputError):  # too few batches are left, and the rows stay as they are
            known = _without_real_effects(raw[training], batch[training], kept[training])
            correction = _with_whole_shifts(_fit(told, known, batch[training]), known, batch[training])
            values[seen] = correction.apply(raw[seen], batch[seen])
        if (top := most_variable(values[training], width)[0]) is not None:
            values = values[:, top]
        if missing_mask(values) is None:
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
    codes = batch_codes(correction, batch)
    for code in range(len(shifts)):
        cells = values[codes == code] - correction.centre
        shifts[code] = np.nansum(cells, axis=0) / np.maximum(np.isfinite(cells).sum(axis=0), 1)
    return replace(correction, shifts=shifts)
