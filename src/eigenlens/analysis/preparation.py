"""What is done to the values before the fit: chosen once from the training data, then frozen for new rows."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from eigenlens.analysis import counts
from eigenlens.analysis.dataset import Dataset
from eigenlens.analysis.design import design, label_named, with_kinds
from eigenlens.analysis.options import Options
from eigenlens.analysis.scaling import Scale, choose_scale
from eigenlens.analysis.selection import left_out, missing_mask, most_variable, rows_named, take_columns, take_rows
from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.stats.combat import Correction, fit_combat

MAX_DENSE_CELLS = 500_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Preparation:
    """The steps in the order of their fields. None skips a step."""

    columns: tuple[str, ...]  # every measurement of the training table
    read: Array | None = None  # positions of those that new data must have
    total: float | None = None  # each sample is scaled to this sum
    log_unit: float | None = None  # log(1 + x / unit), or log(x) if it is 0
    corrected: Array | None = None  # positions, among those read, that go on to the batch correction
    correction: Correction | None = None
    fitted: Array | None = None  # positions, among those, that go on to the fit

    @property
    def features(self) -> tuple[str, ...]:
        """The columns that new data must have, in the order that `apply` takes them."""
        return self.columns if self.read is None else tuple(self.columns[i] for i in self.read.tolist())

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that new data must have."""
        return (self.correction.batch_name, *self.correction.kept) if self.correction else ()

    def apply(self, dataset: Dataset) -> Dataset:
        """Prepare new samples, whose columns are `features` and which `usable_rows` has passed."""
        if self.log_unit == 0 and not isinstance(dataset.values, np.ndarray):
            dataset = dense(dataset, "a plain logarithm")
        if self.total is not None or self.log_unit is not None:
            because = "the model was fitted on totals or logarithms, which need values above zero. Correct that cell."
            counts.require_sign(dataset, positive=self.log_unit == 0, because=because)
        if self.total is not None:
            dataset = counts.normalised(dataset, self.total)
        if self.log_unit is not None:
            dataset = counts.logged(dataset, self.log_unit)
        counts.require_size(dataset, is_training=False)
        if self.corrected is not None:
            dataset = take_columns(dataset, self.corrected)
        if self.correction:
            dataset = dense(dataset, "a batch correction")
            kinds = {covariate.name: bool(covariate.levels) for covariate in self.correction.covariates}
            dataset = with_kinds(dataset, kinds | {self.correction.batch_name: True})
            batch, keep = design(dataset, self.correction.batch_name, self.correction.kept)
            dataset = replace(dataset, values=self.correction.apply(dataset.values, batch, keep), owns_values=True)
        return dataset if self.fitted is None else take_columns(dataset, self.fitted)

    def undo(self, dataset: Dataset, row: int, column: int, values: Array) -> Array:
        """Values for one cell of a prepared data set, in the units that the cell was read in."""
        if correction := self.correction:
            names = self.labels
            labels = {name: label_named(dataset, name).take(np.array([row, row])) for name in names}
            probes = np.repeat([[0.0], [1.0]], len(correction.centre), axis=1)
            # The correction is a straight line in each cell, so two points give it.
            line = correction.apply(probes, *design(replace(dataset, labels=labels), names[0], names[1:]))
            zero, one = line[:, column if self.fitted is None else self.fitted[column]]
            values = (values - zero) / (one - zero)
        if self.log_unit is not None:
            values = counts.unlogged(values, self.log_unit)
        if self.total is not None and dataset.row_totals is not None:
            values = values * (dataset.row_totals[row] / self.total)
        return values if self.total is None and self.log_unit is None else np.maximum(values, 0)

    @property
    def changes_values(self) -> bool:
        return not (self.total is None and self.log_unit is None and self.correction is None)


class Prepared(NamedTuple):
    """The table to fit, and how it came about."""

    dataset: Dataset
    recipe: Preparation
    scale: Scale
    findings: tuple[Finding, ...]
    rows: Array  # where each sample was in the data as read
    missing_cells: int  # in the data as read, those of empty rows and columns included
    uncorrected: Any = None  # the values of `dataset` before a batch correction
    corrected: Dataset | None = None  # after it, before the most variable features were picked
    supplementary: Dataset | None = None  # prepared, but not for the fit

    def noting(self, *findings: Finding, **changes: Any) -> "Prepared":
        return self._replace(findings=(*self.findings, *findings), **changes)


def prepare(dataset: Dataset, options: Options) -> Prepared:
    """Choose and carry out every step. The values may be changed in place where the data set owns them."""
    work = Prepared(
        dataset, Preparation(columns=tuple(dataset.feature_names)), "none", (), np.arange(len(dataset.sample_ids)), 0
    )
    del dataset  # each step's input is freed once the next has its own copy
    work = _without_named_rows(work, options)
    work = _without_empty(work)
    normalize, log, in_reads, reasons = counts.choose_treatment(work.dataset, options.normalize, options.log)
    work = work.noting(*reasons)
    if log or normalize:
        counts.require_not_negative(work.dataset, log=log)
    work = _normalised(work) if normalize else work
    work = _logged(work, in_reads) if log else work
    counts.require_size(work.dataset)
    work = work if options.batch is None else _corrected(work, options.batch, options)
    work = _most_variable_only(work, options.top_variable)
    scale, reason = choose_scale(work.dataset, options.scale, logged=log)
    if aside := work.supplementary:
        aside = aside if work.recipe.read is None else take_columns(aside, work.recipe.read)
        aside, _, findings = usable_rows(aside, work.recipe)
        work = work.noting(*findings, supplementary=work.recipe.apply(aside))
    return work.noting(reason, scale=scale)


def usable_rows(dataset: Dataset, recipe: Preparation) -> tuple[Dataset, Array, tuple[Finding, ...]]:
    """The new samples that have a place on the model's axes, their positions, and findings on the others."""
    ids, missing = dataset.sample_ids, missing_mask(dataset.values)
    empty = np.zeros(len(ids), bool)
    if missing is not None:
        empty = np.asarray((missing if recipe.fitted is None else missing[:, recipe.fitted]).all(axis=1))
    zero = np.zeros_like(empty) if recipe.total is None else (counts.row_totals(dataset.values) == 0) & ~empty
    rows = np.flatnonzero(~(empty | zero))
    if not len(rows):
        raise InputError(f"{dataset.source}: none of the samples to project has a value in the model's columns.")
    return (
        take_rows(dataset, rows),
        rows,
        left_out("empty_samples", ids, empty) + left_out("zero_total_samples", ids, zero),
    )


def dense(dataset: Dataset, purpose: str) -> Dataset:
    """The data set with every cell stored."""
    if isinstance(dataset.values, np.ndarray):
        return dataset
    n, p = dataset.values.shape
    if n * p > MAX_DENSE_CELLS:
        raise InputError(
            f"{dataset.source} is sparse, and {purpose} needs all {n:,} x {p:,} cells, over the limit of "
            f"{MAX_DENSE_CELLS:,}. Keep fewer features, for example with --top-variable 2000."
        )
    return replace(dataset, values=dataset.values.toarray(), owns_values=True)


def _without_named_rows(work: Prepared, options: Options) -> Prepared:
    dataset = work.dataset
    excluded = rows_named(dataset, options.exclude_rows, "--exclude-rows")
    aside = rows_named(dataset, options.supplementary_rows, "--supplementary-rows") & ~excluded
    work = work.noting(
        *left_out("rows_excluded", dataset.sample_ids, excluded, "note"),
        *left_out("rows_supplementary", dataset.sample_ids, aside, "note"),
        supplementary=replace(take_rows(dataset, np.flatnonzero(aside)), owns_values=False) if aside.any() else None,
    )
    return _without_rows(work, excluded | aside)


def _without_empty(work: Prepared) -> Prepared:
    missing = missing_mask(work.dataset.values)
    if missing is None:
        return work
    work = _without_rows(work, missing.all(axis=1), "empty_samples")
    if (empty := np.asarray(missing.all(axis=0))).any():
        read = np.flatnonzero(~empty)
        findings = left_out("empty_features", work.dataset.feature_names, empty)
        work = work.noting(*findings, dataset=take_columns(work.dataset, read), recipe=replace(work.recipe, read=read))
    return work._replace(missing_cells=int(np.count_nonzero(missing)))


def _without_rows(work: Prepared, dropped: Any, code: str | None = None) -> Prepared:
    dataset, kept = work.dataset, np.flatnonzero(~dropped)
    if len(kept) < 2:
        raise InputError(
            f"{dataset.source} has {'only one' if len(kept) else 'no'} sample with values to analyse, and PCA needs "
            "at least two. Check --samples-in, and which samples are empty or excluded."
        )
    if len(kept) == len(dropped):
        return work
    return work.noting(
        *(left_out(code, dataset.sample_ids, dropped) if code else ()),
        dataset=take_rows(dataset, kept),
        rows=work.rows[kept],
        uncorrected=None if work.uncorrected is None else work.uncorrected[kept],
        corrected=work.corrected and take_rows(work.corrected, kept),
    )


def _normalised(work: Prepared) -> Prepared:
    work = _without_rows(work, counts.row_totals(work.dataset.values) == 0, "zero_total_samples")
    total, finding = counts.choose_total(work.dataset)
    return work.noting(
        finding, dataset=counts.normalised(work.dataset, total), recipe=replace(work.recipe, total=total)
    )


def _logged(work: Prepared, in_reads: bool) -> Prepared:
    unit, finding = counts.choose_log_unit(work.dataset, in_reads=in_reads)
    return work.noting(finding, dataset=counts.logged(work.dataset, unit), recipe=replace(work.recipe, log_unit=unit))


def _corrected(work: Prepared, column: str, options: Options) -> Prepared:
    dataset, recipe = work.dataset, work.recipe
    # A correction makes a sparse table dense, so there the features are thinned out first.
    if not isinstance(dataset.values, np.ndarray):
        top, findings = most_variable(dataset.values, options.top_variable)
        if top is not None:
            work, dataset, recipe = work.noting(*findings), take_columns(dataset, top), replace(recipe, corrected=top)
    names = [part for name in options.keep for part in ([name] if name in dataset.labels else name.split(","))]
    batch, *keep = (label_named(dataset, name.strip()).name for name in (column, *names))
    dataset = with_kinds(dense(dataset, "a batch correction"), {batch: True})
    result = fit_combat(
        dataset.values,
        *design(dataset, batch, tuple(keep)),
        reference=options.reference_batch,
        mean_only=options.mean_only,
        batch_name=batch,
        feature_names=dataset.feature_names,
    )
    corrected = replace(dataset, values=result.corrected, owns_values=False)
    recipe = replace(recipe, correction=result.correction)
    return work.noting(
        *result.findings, dataset=corrected, corrected=corrected, uncorrected=dataset.values, recipe=recipe
    )


def _most_variable_only(work: Prepared, count: int | None) -> Prepared:
    top, findings = most_variable(work.dataset.values, count)
    if top is None:
        return work
    recipe = work.recipe
    # New data need not have the features left out, unless totals or the correction depend on them.
    if recipe.total is not None or recipe.correction:
        recipe = replace(recipe, fitted=top)
    else:
        recipe = replace(recipe, read=top if recipe.read is None else recipe.read[top])
    uncorrected = None if work.uncorrected is None else work.uncorrected[:, top]
    work = work.noting(*findings, dataset=take_columns(work.dataset, top), recipe=recipe, uncorrected=uncorrected)
    missing = missing_mask(work.dataset.values)
    return work if missing is None else _without_rows(work, missing.all(axis=1), "empty_in_top_samples")
