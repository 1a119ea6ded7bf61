"""ComBat batch correction: fitted once, then applied to the same rows or to new ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding, phrase
from eigenlens.stats.combat.design import (
    Covariate,
    check_design,
    codes_of,
    kept_columns,
    label_of,
    labels_of,
    levels_of,
)
from eigenlens.stats.combat.estimates import BLOCK_CELLS, regress, shrink
from eigenlens.stats.dense_table import dense_table

# The share of a kept contrast that batches may explain before the overlap is worth a finding.
NOTABLE_OVERLAP = 0.5


@dataclass(frozen=True, eq=False)
class Correction:
    """corrected = expected + (x - expected - shift) * stretch, where expected = centre + kept columns @ effects."""

    batch_name: str
    batches: tuple[str, ...]
    covariates: tuple[Covariate, ...]
    reference: str | None
    mean_only: bool
    centre: Array
    effects: Array  # kept columns x features
    shifts: Array  # batches x features, in original units
    stretches: Array  # batches x features

    @property
    def kept(self) -> tuple[str, ...]:
        return tuple(covariate.name for covariate in self.covariates)

    def apply(self, data: Any, batch: Any, keep: Mapping[str, Any] | None = None) -> Array:
        """Correct rows from batches that the fit saw. Each row's result is independent of the other rows."""
        table = dense_table(data, "Batch correction", n_features=len(self.centre))
        codes = codes_of(labels_of(batch, self.batch_name, len(table)), self.batches, self.batch_name)
        kept = kept_columns(self.covariates, keep or {}, len(table))
        corrected = np.array(table, np.float64, order="C")
        # Written as a change to x, so that untouched features and the reference batch keep every bit.
        gains, drops = self.stretches - 1, self.shifts * self.stretches
        height = max(1, BLOCK_CELLS // table.shape[1])
        for start in range(0, len(table), height):
            rows = slice(start, start + height)
            change = corrected[rows] - self.centre
            if self.effects.size:
                change -= kept[rows] @ self.effects
            change *= gains[codes[rows]]
            change -= drops[codes[rows]]
            corrected[rows] += change
        return corrected


class CombatResult(NamedTuple):
    correction: Correction
    corrected: Any
    findings: tuple[Finding, ...]


def fit_combat(
    data: Any,
    batch: Any,
    keep: Mapping[str, Any] | None = None,
    *,
    reference: Any = None,
    mean_only: bool = False,
    batch_name: str = "batch",
    feature_names: Sequence[str] | None = None,
) -> CombatResult:
    """Remove batch effects from a table with samples in rows.

    `keep` maps names to the variables whose effects must stay. Floats are quantities; all else is categories.
    """
    table, keep = dense_table(data, "Batch correction"), keep or {}
    n_rows, n_features = table.shape
    labels = labels_of(batch, batch_name, n_rows)
    batches = levels_of(labels)
    codes = codes_of(labels, batches, batch_name)
    covariates = tuple(Covariate.of(name, values, n_rows) for name, values in keep.items())
    overlap = check_design(covariates, keep, codes, batch_name)
    alone = [name for name, size in zip(batches, np.bincount(codes), strict=True) if size == 1]
    reference = None if reference is None else label_of(reference)
    if reference is not None and (reference not in batches or reference in alone):
        usable = [name for name in batches if name not in alone]
        raise InputError(phrase("combat_bad_reference", reference=reference, batch=batch_name, usable=usable))

    reference_code = None if reference is None else batches.index(reference)
    fitted = regress(table, codes, kept_columns(covariates, keep, n_rows), reference_code)
    adjusted = fitted.is_estimable & ~fitted.is_flat
    shifts, stretches = np.zeros((len(batches), n_features)), np.ones((len(batches), n_features))
    for code in range(len(batches)):
        if code != reference_code:
            counts, means, variances = (
                part[code, adjusted] for part in (fitted.counts, fitted.means, fitted.variances)
            )
            shift, variance = shrink(counts, means, variances, mean_only)
            shifts[code, adjusted], stretches[code, adjusted] = shift * fitted.spread[adjusted], variance**-0.5
    correction = Correction(
        batch_name, batches, covariates, reference, bool(mean_only), fitted.centre, fitted.effects, shifts, stretches
    )

    findings = _describe(correction, overlap, alone)
    for why, untouched in (("combat_flat", fitted.is_flat), ("combat_too_few_cells", ~adjusted & ~fitted.is_flat)):
        if columns := np.flatnonzero(untouched).tolist():
            names = [str(j + 1 if feature_names is None else feature_names[j]) for j in columns]
            findings.append(Finding(why, {"count": len(names), "names": names}, "problem"))
    return CombatResult(correction, correction.apply(table, batch, keep), tuple(findings))


def _describe(correction: Correction, overlap: float, alone: list[str]) -> list[Finding]:
    batch, kept = correction.batch_name, list(correction.kept)
    done = "combat_means_corrected" if correction.mean_only else "combat_corrected"
    findings = [Finding(done, {"batch": batch, "count": len(correction.batches)}, "result")]
    if correction.reference is not None:
        findings.append(Finding("combat_reference", {"reference": correction.reference}))
    if kept:
        findings.append(Finding("combat_kept", {"names": kept}))
    if overlap > NOTABLE_OVERLAP:
        findings.append(Finding("combat_overlap", {"batch": batch, "names": kept, "share": overlap}, "problem"))
    if alone:
        findings.append(Finding("combat_alone", {"count": len(alone), "names": alone}, "problem"))
    findings.append(Finding("combat_new_rows", {"names": [batch, *kept]}))
    return findings
