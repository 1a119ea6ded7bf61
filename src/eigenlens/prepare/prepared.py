"""Choosing the steps for training rows, and repeating them on new ones."""

import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Self

import numpy as np

from eigenlens import catalogue
from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.census import Gaps, LeftOut, find_named, first_with_values, on_marked
from eigenlens.data.rows import Change, Rows, is_in_hand
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.cell_checks import require_size
from eigenlens.prepare.doubts import weighed
from eigenlens.prepare.preparation import Preparation
from eigenlens.prepare.scaling import choose_scale
from eigenlens.prepare.step import Step
from eigenlens.prepare.steps.most_variable import MostVariable
from eigenlens.prepare.total_rows import total_rows
from eigenlens.prepare.treatment import choose_treatment
from eigenlens.solvers.scaling import Scale
from eigenlens.stats.labels import Label


@dataclass(frozen=True, eq=False, kw_only=True)
class Prepared:
    """The rows to fit or project, and how they came about."""

    rows: Rows
    preparation: Preparation
    scale: Scale = "none"
    findings: tuple[Finding, ...] = ()  # on the preparation; the rows have those on the reading
    missing_cells: int = 0  # as read, those of empty rows and columns included
    with_gaps: frozenset[str] = frozenset()  # the features that still have missing cells
    written: Mapping[str, Rows] = field(default_factory=dict)  # the same samples after each step that is `written_as`
    supplementary: Rows | None = None  # as read, and not for the fit

    @classmethod
    def as_read(cls, rows: Rows) -> Self:
        names, schema = tuple(rows.sample.feature_names), rows.sample.schema
        preparation = Preparation(columns=names, codes=schema.codes, key=schema.key, pivot=schema.pivot)
        return cls(rows=rows, preparation=preparation)

    def noting(self, *findings: Finding) -> Self:
        return replace(self, findings=(*self.findings, *findings))

    def then(self, change: Change) -> Self:
        return replace(self, rows=self.rows.then(change))

    def without(self, left_out: LeftOut | None) -> Self:
        if left_out is None or not len(places := left_out.places):
            return self
        written = {name: rows.without(places) for name, rows in self.written.items()}
        return replace(self.noting(*left_out.findings), rows=self.rows.without(places), written=written)

    def design(self) -> list[Label]:
        """The labels that a batch correction went by, for every sample, with the batches first."""
        step = self.preparation.batch_correction
        return step.as_fitted(self.rows.labels(step.labels)) if step else []

    def dense(self, purpose: str) -> Self:
        """With every cell stored."""
        return self.then(_Densifying(purpose))

    def held(self, purpose: str) -> Self:
        """With every row in memory."""
        written = {name: rows.held(purpose) for name, rows in self.written.items()}
        return replace(self, rows=self.rows.held(purpose), written=written)


@dataclass(frozen=True)
class _Densifying:
    purpose: str
    labels = ()

    def apply(self, batch: Batch) -> Batch:
        return batch.dense(self.purpose)


def prepare(rows: Rows, options: Preparing) -> Prepared:
    """Choose and carry out every step. Values that the rows hold and own may be changed in place."""
    work = Prepared.as_read(rows)
    del rows  # each step's input is freed once the next has its own copy
    work = _without_empty(_without_totals(_without_named(work, options), options))
    work = _only_complete(work) if options.complete_rows else work
    treatment, findings = choose_treatment(work.rows.sample, options)
    work = work.noting(*findings)
    for home in catalogue.STEPS.values():
        if decision := pkgutil.resolve_name(home).fit(work.rows, options, treatment):
            work = _enough(work.without(decision.unfit)).noting(*decision.findings)
            work = _after(work, decision.step)
    require_size(work.rows.sample, is_training=True)
    work = _with_every_feature_in_hand(_without_newly_empty(work))
    scale, reason = choose_scale(work.rows.sample, options.scale, logged=treatment.log)
    work = work.noting(*weighed(work.rows.sample, options.scale, logged=treatment.log))
    if len(names := work.rows.sample.feature_names) == 1:
        work = work.noting(Finding("one_feature", {"name": names[0]}, "problem"))
    if aside := work.supplementary:
        read = work.preparation.read
        new = prepare_new(aside if read is None else aside.with_features(read), work.preparation)
        work = replace(work.noting(*new.findings), supplementary=new.rows)
    return replace(work.noting(reason), scale=scale)


def prepare_new(rows: Rows, preparation: Preparation, excluded: Sequence[str] = ()) -> Prepared:
    """The new samples that have a place on a model's axes, after its steps. Their features are the preparation's."""
    work = Prepared(rows=rows, preparation=preparation)
    del rows
    work = work.without(find_named(work.rows, excluded, "--exclude-rows", "rows_excluded"))
    gaps = Gaps(work.rows, needed=preparation.fitted)
    work = _any_left(replace(work.without(gaps.empty), missing_cells=gaps.count))
    for step in preparation.steps:
        work = _any_left(work.without(step.unfit_among(work.rows))).then(step)
    require_size(work.rows.sample, is_training=False)
    return work


def _after(work: Prepared, step: Step) -> Prepared:
    preparation = work.preparation
    # New data need not have the features that are left out, unless an earlier step depends on them.
    if isinstance(step, MostVariable) and all(earlier.treats_features_alike for earlier in preparation.steps):
        return _reading_only(work, step.positions)
    work = replace(work.then(step), preparation=replace(preparation, steps=(*preparation.steps, step)))
    return replace(work, written={**work.written, step.written_as: work.rows}) if step.written_as else work


def _reading_only(work: Prepared, positions: Array) -> Prepared:
    return replace(work, rows=work.rows.with_features(positions), preparation=work.preparation.reading_only(positions))


def _without_named(work: Prepared, options: Preparing) -> Prepared:
    excluded = find_named(work.rows, options.exclude_rows, "--exclude-rows", "rows_excluded")
    option = "--supplementary-rows"
    aside = find_named(work.rows, options.supplementary_rows, option, "rows_supplementary", but_for=excluded.places)
    if len(aside.places):
        work = replace(work, supplementary=work.rows.only(aside.places))
    return _enough(work.without(excluded).without(aside))


def _without_totals(work: Prepared, options: Preparing) -> Prepared:
    for totals in () if options.keep_totals else total_rows(work.rows):
        work = work.without(totals)
    return work


def _only_complete(work: Prepared) -> Prepared:
    incomplete = LeftOut("rows_incomplete", "note")
    for batch in work.rows.batches() if work.with_gaps else ():
        if (missing := batch.missing_cells()) is not None:
            incomplete.add(batch.places, batch.sample_ids, np.any(missing, axis=1))
    if (left := work.rows.count - len(incomplete.places)) < 2:
        raise InputError(
            f"{work.rows.sample.schema.source} has {'only one' if left else 'no'} sample without a missing cell. "
            "Drop --complete-rows, or --ignore the columns that have most of the gaps."
        )
    return replace(work.without(incomplete), with_gaps=frozenset())


def _without_empty(work: Prepared) -> Prepared:
    gaps, names, n = Gaps(work.rows), work.rows.sample.feature_names, work.rows.count
    if not gaps.count:
        return work
    work = _enough(work.without(gaps.empty))
    if (is_empty := gaps.per_feature == n).any():
        work = _reading_only(work.noting(*on_marked("empty_features", names, is_empty)), np.flatnonzero(~is_empty))
    has_gaps = (gaps.per_feature > len(gaps.empty.places)) & ~is_empty
    return replace(work, missing_cells=gaps.count, with_gaps=frozenset(compress(names, has_gaps)))


def _without_newly_empty(work: Prepared) -> Prepared:
    """Without the samples that have values only in features which the steps left out."""
    names, all_names = work.rows.sample.feature_names, work.preparation.columns
    work = replace(work, with_gaps=work.with_gaps.intersection(names))
    if not len(work.with_gaps) == len(names) < len(all_names):
        return work
    return _enough(work.without(Gaps(work.rows, "empty_in_top_samples").empty))


def _with_every_feature_in_hand(work: Prepared) -> Prepared:
    """The model of the missing cells starts from the sample, which must therefore have a value of each feature."""
    if not work.with_gaps or is_in_hand(work.rows):
        return work
    if not len(unseen := np.flatnonzero(np.isnan(work.rows.sample.values).all(axis=0))):
        return work
    places = first_with_values(work.rows, unseen)
    written = {name: rows.sampling(places) for name, rows in work.written.items()}
    return replace(work, rows=work.rows.sampling(places), written=written)


def _enough(work: Prepared) -> Prepared:
    if (count := work.rows.count) < 2:
        raise InputError(
            f"{work.rows.sample.schema.source} has {'only one' if count else 'no'} sample with values to analyse, and "
            "PCA needs at least two. Check --samples-in, and which samples are empty or excluded."
        )
    return work


def _any_left(work: Prepared) -> Prepared:
    if not work.rows.count:
        source = work.rows.sample.schema.source
        raise InputError(f"{source}: none of the samples to project has a value in the model's columns.")
    return work
