"""ComBat batch correction: fitted once, then applied to the same rows or to new ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypedDict, Unpack

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.errors import InputError
from eigenlens.findings import Finding, phrase
from eigenlens.stats.combat.design import Design, check_design
from eigenlens.stats.combat.passes import TILE_CELLS, Passes
from eigenlens.stats.combat.regression import Regression, regress
from eigenlens.stats.combat.shrinkage import shrink
from eigenlens.stats.combat.variables import Categories, Covariate, label_of
from eigenlens.stats.dense_table import dense_table

# The share of a kept contrast that batches may explain before the overlap is worth a finding.
NOTABLE_OVERLAP = 0.5


@dataclass(frozen=True, eq=False)
class Correction:
    """A fitted batch correction.

    corrected = expected + (x - expected - shift) * stretch, where expected = centre + kept columns @ effects.

    Attributes
    ----------
    batch_name : str
    batches : tuple of str
        The batches that the fit saw.
    covariates : tuple of Covariate
        The kept variables, whose names are `kept`.
    reference : str or None
        The batch that is left as it is.
    mean_only : bool
    centre : ndarray of shape (n_features,)
    effects : ndarray of shape (n_kept_columns, n_features)
    shifts, stretches : ndarray of shape (n_batches, n_features)
        The shifts are in the table's units.

    Examples
    --------
    >>> import eigenlens
    >>> X = [[1.0], [3.0], [11.0], [13.0]]
    >>> correction = eigenlens.combat(X, ["a", "a", "b", "b"], mean_only=True, full_output=True).correction
    >>> correction.apply([[12.0]], ["b"]).round(6)
    array([[7.]])
    """

    batch_name: str
    batches: tuple[str, ...]
    covariates: tuple[Covariate, ...]
    reference: str | None
    mean_only: bool
    centre: Array
    effects: Array
    shifts: Array
    stretches: Array

    @property
    def kept(self) -> tuple[str, ...]:
        return tuple(covariate.name for covariate in self.covariates)

    def apply(self, data: object, batch: object, keep: Mapping[str, object] | None = None) -> Array:
        """Correct rows from batches that the fit saw. Each row's result is independent of the other rows.

        Parameters
        ----------
        data : array or frame of shape (n_samples, n_features)
        batch : one value for each sample
        keep : dict, optional
            For each name in `kept`, one value for each sample.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        table = dense_table(data, "Batch correction", n_features=len(self.centre))
        design = self.design(len(table), batch, keep)
        return self._changed(table, design, self.stretches - 1, -self.shifts * self.stretches)

    def undo(self, corrected: Array, design: Design) -> Array:
        """The values that `apply` was given."""
        return self._changed(corrected, design, 1 / self.stretches - 1, self.shifts)

    def design(self, n_rows: int, batch: object, keep: Mapping[str, object] | None = None) -> Design:
        """The batches and kept variables of some rows, numbered as in the fit."""
        codes = Categories.of(batch, self.batch_name, n_rows).codes_among(self.batches, self.batch_name)
        return Design.of_covariates(codes, self.covariates, keep or {})

    def of_features(self, features: Array | slice) -> Self:
        parts = {name: getattr(self, name)[..., features] for name in ("centre", "effects", "shifts", "stretches")}
        return replace(self, **parts)

    def _changed(self, table: Array, design: Design, gains: Array, offsets: Array) -> Array:
        """x + (x - expected) * gain + offset. As a change, it keeps every bit of what is not corrected."""
        changed = np.array(table, np.float64, order="C")
        for rows in row_ranges(len(table), TILE_CELLS // table.shape[1]):
            change = changed[rows] - self.centre
            if self.effects.size:
                change -= design.kept(rows) @ self.effects
            change *= gains[design.codes[rows]]
            change += offsets[design.codes[rows]]
            changed[rows] += change
        return changed


class CombatResult(NamedTuple):
    correction: Correction
    corrected: Array
    findings: tuple[Finding, ...]


class CombatOptions(TypedDict, total=False):
    """The keywords of `fit_correction`."""

    reference: object
    mean_only: bool
    batch_name: str
    feature_names: Sequence[str] | None


def fit_combat(
    data: object, batch: object, keep: Mapping[str, object] | None = None, **options: Unpack[CombatOptions]
) -> CombatResult:
    """`fit_correction` for a table in memory, with that table corrected."""
    table = dense_table(data, "Batch correction")
    correction, findings = fit_correction(Passes.over(table), batch, keep, **options)
    return CombatResult(correction, correction.apply(table, batch, keep), findings)


def fit_correction(
    passes: Passes,
    batch: object,
    keep: Mapping[str, object] | None = None,
    *,
    reference: object = None,
    mean_only: bool = False,
    batch_name: str = "batch",
    feature_names: Sequence[str] | None = None,
) -> tuple[Correction, tuple[Finding, ...]]:
    """The correction of a table with samples in rows, from one pass over it, or two if something is kept.

    `batch` has a value for every row. So has each variable of `keep`, whose effects must stay: floats are quantities,
    and all else is categories.
    """
    keep = keep or {}
    batches, codes = Categories.of(batch, batch_name, passes.n_rows)
    covariates = tuple(Covariate.of(name, values, passes.n_rows) for name, values in keep.items())
    design = Design.of_covariates(codes, covariates, keep)
    overlap = check_design(design, covariates, batch_name)
    alone = [name for name, size in zip(batches, design.sizes, strict=True) if size == 1]
    reference = None if reference is None else label_of(reference)
    if reference is not None and (reference not in batches or reference in alone):
        usable = [name for name in batches if name not in alone]
        raise InputError(phrase("combat_bad_reference", reference=reference, batch=batch_name, usable=usable))

    reference_code = None if reference is None else batches.index(reference)
    fitted = regress(passes, design, reference=reference_code)
    shifts, stretches = _shifts_and_stretches(fitted, reference_code, mean_only=mean_only)
    correction = Correction(
        batch_name, batches, covariates, reference, bool(mean_only), fitted.centre, fitted.effects, shifts, stretches
    )
    return correction, (*_describe(correction, overlap, alone), *_on_uncorrected(fitted, feature_names))


def _shifts_and_stretches(fitted: Regression, reference: int | None, *, mean_only: bool) -> tuple[Array, Array]:
    adjusted = fitted.is_estimable & ~fitted.is_flat
    shifts, stretches = np.zeros_like(fitted.means), np.ones_like(fitted.means)
    for code in range(len(shifts)):
        if code != reference:
            at = code, adjusted
            shift, variance = shrink(fitted.counts[at], fitted.means[at], fitted.variances[at], mean_only=mean_only)
            shifts[at], stretches[at] = shift * fitted.spread[adjusted], variance**-0.5
    return shifts, stretches


def _describe(correction: Correction, overlap: float, alone: list[str]) -> Iterator[Finding]:
    batch, kept = correction.batch_name, list(correction.kept)
    done = "combat_means_corrected" if correction.mean_only else "combat_corrected"
    yield Finding(done, {"batch": batch, "count": len(correction.batches)}, "result")
    if correction.reference is not None:
        yield Finding("combat_reference", {"reference": correction.reference})
    if kept:
        yield Finding("combat_kept", {"names": kept})
    if overlap > NOTABLE_OVERLAP:
        yield Finding("combat_overlap", {"batch": batch, "names": kept, "share": overlap}, "problem")
    if alone:
        yield Finding("combat_alone", {"count": len(alone), "names": alone}, "problem")
    yield Finding("combat_new_rows", {"names": [batch, *kept]})


def _on_uncorrected(fitted: Regression, feature_names: Sequence[str] | None) -> Iterator[Finding]:
    reasons = {"combat_flat": fitted.is_flat, "combat_too_few_cells": ~fitted.is_estimable & ~fitted.is_flat}
    for reason, is_uncorrected in reasons.items():
        if columns := np.flatnonzero(is_uncorrected).tolist():
            names = [str(j + 1 if feature_names is None else feature_names[j]) for j in columns]
            yield Finding(reason, {"count": len(names), "names": names}, "problem")
