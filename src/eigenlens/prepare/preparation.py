"""What is done to the values before the fit: chosen once from the training data, then frozen for new rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data import census
from eigenlens.data.dataset import Dataset
from eigenlens.data.selection import left_out, missing_mask, most_variable, take_columns, take_rows
from eigenlens.errors import InputError
from eigenlens.findings import Finding, Level
from eigenlens.options import Options
from eigenlens.prepare import counts
from eigenlens.prepare.design import design, label_named, with_kinds
from eigenlens.prepare.scaling import Scale, choose_scale
from eigenlens.stats.combat.correction import Correction, fit_combat
from eigenlens.stats.combat.variables import label_of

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

    @property
    def spent_dof(self) -> int:
        """The degrees of freedom that removing the batches' means takes from each feature."""
        return len(self.correction.shifts) - 1 if self.correction else 0

    def batch_names(self, dataset: Dataset) -> Array | None:
        """Each prepared row's batch, where a batch effect is removed."""
        return design(dataset, self.correction.batch_name, ())[0] if self.correction else None

    def apply(self, dataset: Dataset) -> Dataset:
        """Prepare new samples, whose columns are `features` and which `prepare_new` would keep."""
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
            labels = {name: label_named(dataset, name).take(np.array([row])) for name in names}
            batch, keep = design(replace(dataset, labels=labels), names[0], names[1:])
            feature = column if self.fitted is None else self.fitted[column]
            # The correction is a straight line in each cell, whose slope is the batch's stretch.
            zero = correction.apply(np.zeros((1, len(correction.centre))), batch, keep)[0, feature]
            values = (values - zero) / correction.stretches[correction.batches.index(label_of(batch[0])), feature]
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
    dropped: Array = np.zeros(0, np.intp)  # rising places of the rows that were left out
    with_gaps: frozenset[str] = frozenset()  # the features that still have missing cells
    regular: Array | None = None  # after a robust fit, True for each row that is no outlier

    def noting(self, *findings: Finding, **changes: Any) -> "Prepared":
        return self._replace(findings=(*self.findings, *findings), **changes)


class EveryRow:
    """Where the choices look for all the rows. Here they are those in hand; for large files those are a sample."""

    places: Array | None = None  # of the sample
    may_have_gaps = True

    def batches(self, work: Prepared) -> census.Batches:
        """As the steps taken so far leave them."""
        return [(work.rows, work.dataset)]


IN_HAND = EveryRow()


def prepare(dataset: Dataset, options: Options, every: EveryRow = IN_HAND) -> Prepared:
    """Choose and carry out every step. The values may be changed in place where the data set owns them."""
    work = _as_read(dataset, every)
    del dataset  # each step's input is freed once the next has its own copy
    work = _without_named_rows(work, options, every)
    work = _without_empty(work, every)
    treatment = counts.choose_treatment(work.dataset, options.normalize, options.log)
    work = work.noting(*treatment.findings)
    if treatment.normalize or treatment.log:
        found = census.levels(every.batches(work), normalize=treatment.normalize, log=treatment.log)
        if treatment.normalize:
            work = _enough(_without_rows(work, found.zero_totals, "zero_total_samples"))
            work = _normalised(work, found)
        work = _logged(work, found, treatment.in_reads) if treatment.log else work
    counts.require_size(work.dataset)
    work = work if options.batch is None else _corrected(work, options.batch, options)
    work = _most_variable_only(work, options.top_variable, every)
    scale, reason = choose_scale(work.dataset, options.scale, logged=treatment.log)
    if aside := work.supplementary:
        aside = aside if work.recipe.read is None else take_columns(aside, work.recipe.read)
        new = prepare_new(aside, work.recipe)
        work = work.noting(*new.findings, supplementary=new.dataset)
    return work.noting(reason, scale=scale)


def prepare_new(
    dataset: Dataset, recipe: Preparation, excluded: Sequence[str] = (), every: EveryRow = IN_HAND
) -> Prepared:
    """The new samples that have a place on a model's axes, after its steps."""
    work = _as_read(dataset, every)
    named = census.rows_named(every.batches(work), excluded, "--exclude-rows")
    work = _without_rows(work, named, "rows_excluded", "note")
    empty, zero_totals, missing_cells = census.LeftOut(), census.LeftOut(), 0
    for places, batch in every.batches(work) if every.may_have_gaps or recipe.total is not None else ():
        is_empty: Any = np.False_
        if (missing := missing_mask(batch.values)) is not None:
            missing_cells += int(np.count_nonzero(missing))
            is_empty = (missing if recipe.fitted is None else missing[:, recipe.fitted]).all(axis=1)
            empty.add(places, batch.sample_ids, is_empty)
        if recipe.total is not None:
            zero_totals.add(places, batch.sample_ids, (counts.row_totals(batch.values) == 0) & ~is_empty)
    work = _without_rows(_without_rows(work, empty, "empty_samples"), zero_totals, "zero_total_samples")
    if not len(work.rows):
        raise InputError(f"{dataset.source}: none of the samples to project has a value in the model's columns.")
    return work._replace(dataset=recipe.apply(work.dataset), recipe=recipe, missing_cells=missing_cells)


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


def _as_read(dataset: Dataset, every: EveryRow) -> Prepared:
    rows = np.arange(len(dataset.sample_ids)) if every.places is None else every.places
    return Prepared(dataset, Preparation(columns=tuple(dataset.feature_names)), "none", (), rows, 0)


def _without_named_rows(work: Prepared, options: Options, every: EveryRow) -> Prepared:
    excluded = census.rows_named(every.batches(work), options.exclude_rows, "--exclude-rows")
    aside = census.rows_named(every.batches(work), options.supplementary_rows, "--supplementary-rows", excluded.places)
    if len(aside.places):
        work = work._replace(supplementary=replace(take_rows(work.dataset, aside.places), owns_values=False))
    work = _without_rows(work, excluded, "rows_excluded", "note")
    return _enough(_without_rows(work, aside, "rows_supplementary", "note"))


def _without_empty(work: Prepared, every: EveryRow) -> Prepared:
    names = work.dataset.feature_names
    gaps = census.Gaps(len(names), every.batches(work) if every.may_have_gaps else ())
    if not gaps.count:
        return work
    work = _enough(_without_rows(work, gaps.empty, "empty_samples"))
    if (empty := gaps.per_feature == gaps.n).any():
        read = np.flatnonzero(~empty)
        findings = left_out("empty_features", names, empty)
        work = work.noting(*findings, dataset=take_columns(work.dataset, read), recipe=replace(work.recipe, read=read))
    with_gaps = frozenset(compress(names, (gaps.per_feature > len(gaps.empty.places)) & ~empty))
    return work._replace(missing_cells=gaps.count, with_gaps=with_gaps)


def _without_rows(work: Prepared, gone: census.LeftOut, code: str, level: Level = "problem") -> Prepared:
    if not len(places := gone.places):
        return work
    kept = np.flatnonzero(~np.isin(work.rows, places))
    dataset = take_rows(work.dataset, kept)
    labels = {name: label.without_empty_levels() for name, label in dataset.labels.items()}
    return work.noting(
        *gone.findings(code, level),
        dataset=replace(dataset, labels=labels),
        rows=work.rows[kept],
        dropped=np.union1d(work.dropped, places),
        uncorrected=None if work.uncorrected is None else work.uncorrected[kept],
        corrected=work.corrected and take_rows(work.corrected, kept),
    )


def _enough(work: Prepared) -> Prepared:
    if len(work.rows) < 2:
        raise InputError(
            f"{work.dataset.source} has {'only one' if len(work.rows) else 'no'} sample with values to analyse, and "
            "PCA needs at least two. Check --samples-in, and which samples are empty or excluded."
        )
    return work


def _normalised(work: Prepared, found: census.Levels) -> Prepared:
    total, finding = counts.choose_total(census.standing_for(work.dataset, found.totals))
    return work.noting(
        finding, dataset=counts.normalised(work.dataset, total), recipe=replace(work.recipe, total=total)
    )


def _logged(work: Prepared, found: census.Levels, in_reads: bool) -> Prepared:
    lowest = np.array([found.least * ((work.recipe.total or 1) / found.total_beside), *[0] * found.has_zeros])
    unit, finding = counts.choose_log_unit(census.standing_for(work.dataset, lowest), in_reads=in_reads)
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


def _most_variable_only(work: Prepared, count: int | None, every: EveryRow) -> Prepared:
    top, findings = most_variable(work.dataset.values, count, (batch.values for _, batch in every.batches(work)))
    if top is None:
        return work
    recipe = work.recipe
    # New data need not have the features left out, unless totals or the correction depend on them.
    if recipe.total is not None or recipe.correction:
        recipe = replace(recipe, fitted=top)
    else:
        recipe = replace(recipe, read=top if recipe.read is None else recipe.read[top])
    dataset, uncorrected = take_columns(work.dataset, top), work.uncorrected
    work = work.noting(
        *findings,
        dataset=dataset,
        recipe=recipe,
        uncorrected=None if uncorrected is None else uncorrected[:, top],
        with_gaps=work.with_gaps.intersection(dataset.feature_names),
    )
    if len(work.with_gaps) < len(top):
        return work
    return _enough(_without_rows(work, census.Gaps(len(top), every.batches(work)).empty, "empty_in_top_samples"))
