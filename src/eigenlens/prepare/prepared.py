"""Rows after their preparation, and repeating a model's preparation on new ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.census import Gaps, LeftOut, find_named
from eigenlens.data.rows import Change, Rows
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.prepare.cell_checks import require_size
from eigenlens.prepare.preparation import Preparation
from eigenlens.prepare.quality import Quality
from eigenlens.prepare.step import Step
from eigenlens.prepare.steps.changes import Changes
from eigenlens.solvers.scaling import Scale
from eigenlens.stats.labels import Label


@dataclass(frozen=True, eq=False, kw_only=True)
class Prepared:
    """The rows to fit or project, and how they came about."""

    rows: Rows
    preparation: Preparation
    scale: Scale = "none"
    recipe: str = "none"
    quality: Quality = field(default_factory=Quality)
    findings: tuple[Finding, ...] = ()  # on the preparation; the rows have those on the reading
    missing_cells: int = 0  # as read, those of empty rows and columns included
    with_gaps: frozenset[str] = frozenset()  # the features that still have missing cells
    written: Mapping[str, Rows] = field(default_factory=dict)  # the same samples after each step that is `written_as`
    supplementary: Rows | None = None  # as read, and not for the fit
    excluded: Rows | None = None  # as read; kept only where a step looks at a sample's neighbours

    @classmethod
    def as_read(cls, rows: Rows) -> Self:
        names, schema = tuple(rows.sample.feature_names), rows.sample.schema
        preparation = Preparation(columns=names, codes=schema.codes, key=schema.key, pivot=schema.pivot)
        return cls(rows=rows, preparation=preparation)

    def noting(self, *findings: Finding) -> Self:
        return replace(self, findings=(*self.findings, *findings))

    def then(self, change: Change) -> Self:
        return replace(self, rows=self.rows.then(change))

    def after(self, step: Step, *, is_training: bool) -> Self:
        """Without the samples to which the step gives no result."""
        binding = step.bind(self.rows, self.excluded, is_training=is_training)
        work = self.noting(*binding.findings)
        for unfit in binding.unfit:
            work = work.without(unfit)
        return work.then(binding.change)

    def excluding(self, named: LeftOut, *, remembers: bool) -> Self:
        """Without the samples that the user named."""
        excluded = self.rows.only(named.places) if remembers and len(named.places) else None
        return replace(self.without(named), excluded=excluded)

    def without(self, left_out: LeftOut | None) -> Self:
        if left_out is None or not len(places := left_out.places):
            return self
        written = {name: rows.without(places) for name, rows in self.written.items()}
        return replace(self.noting(*left_out.findings), rows=self.rows.without(places), written=written)

    def reading_only(self, positions: Array) -> Self:
        """With only these features, and without new data needing the others."""
        rows, preparation = self.rows.with_features(positions), self.preparation.reading_only(positions)
        return replace(self, rows=rows, preparation=preparation)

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


def prepare_new(rows: Rows, preparation: Preparation, excluded: Sequence[str] = ()) -> Prepared:
    """The new samples that have a place on a model's axes, after its steps. Their features are the preparation's."""
    work = Prepared(rows=rows, preparation=preparation)
    del rows
    named = find_named(work.rows, excluded, "--exclude-rows", "rows_excluded")
    work = work.excluding(named, remembers=any(isinstance(step, Changes) for step in preparation.steps))
    gaps = Gaps(work.rows, needed=preparation.fitted)
    work = _any_left(replace(work.without(gaps.empty), missing_cells=gaps.count))
    for step in preparation.steps:
        work = _any_left(work.without(step.unfit_among(work.rows))).after(step, is_training=False)
    require_size(work.rows.sample, is_training=False)
    return work


def _any_left(work: Prepared) -> Prepared:
    if not work.rows.count:
        source = work.rows.sample.schema.source
        raise InputError(f"{source}: none of the samples to project has a value in the model's columns.")
    return work
