"""Choosing the steps for training rows, and carrying them out."""

import pkgutil
from dataclasses import replace

import numpy as np

from eigenlens import catalogue
from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.census import first_with_values
from eigenlens.data.rows import HeldRows, Rows, is_in_hand
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare import leaving_out
from eigenlens.prepare.cell_checks import require_size
from eigenlens.prepare.doubts import compared_rows, level_of_doubt, picture, weighed
from eigenlens.prepare.prepared import Prepared, prepare_new
from eigenlens.prepare.quality import FEWEST_CONTROLS, are_controls, control_places
from eigenlens.prepare.recipes.choice import choose_treatment
from eigenlens.prepare.scaling import choose_scale
from eigenlens.prepare.step import Step
from eigenlens.prepare.steps.selection.base import Selection
from eigenlens.prepare.treatment import Treatment

LAST_WITH_GAPS = "enough_values"  # --complete-rows follows this step, so that seldom seen features cost no sample


def prepare(rows: Rows, options: Preparing) -> Prepared:
    """Choose and carry out every step. Values that the rows hold and own may be changed in place."""
    work = Prepared.as_read(rows)
    as_read = rows.sample if options.exclude_rows or options.supplementary_rows else None
    del rows  # each step's input is freed once the next has its own copy
    work = leaving_out.without_totals(leaving_out.without_named(work, options), options)
    work = leaving_out.without_empty(work)
    treatment, findings, likely = choose_treatment(work.rows.sample, options, as_read)
    work = work.noting(*findings)
    if likely:
        work = work.noting(*_on_likely(work.rows.sample, options, treatment, likely))
    work = _with_quality(work, treatment)
    if (
        as_read
        and treatment.has_controls
        and not len(work.quality.controls)
        and are_controls(as_read).sum() >= FEWEST_CONTROLS
    ):
        work = work.noting(Finding("controls_left_out"))
    del as_read
    for name, home in catalogue.STEPS.items():
        work = _after_fitting(work, pkgutil.resolve_name(home), options, treatment)
        if options.complete_rows and name == LAST_WITH_GAPS:
            work = leaving_out.only_complete(work)
    require_size(work.rows.sample, is_training=True)
    work = _with_every_feature_in_hand(work)
    scale, reason = choose_scale(work.rows.sample, options.asked_scale, treatment)
    reason = Finding("scale_composite") if options.composite else reason
    work = work.noting(*weighed(work.rows.sample, options.asked_scale, treatment))
    if len(names := work.rows.sample.feature_names) == 1:
        work = work.noting(Finding("one_feature", {"name": names[0]}, "problem"))
    if aside := work.supplementary:
        read = work.preparation.read
        new = prepare_new(aside if read is None else aside.with_features(read), work.preparation)
        work = replace(work.noting(*new.findings), supplementary=new.rows)
    return replace(work.noting(reason), scale=scale, recipe=treatment.recipe)


def _with_quality(work: Prepared, treatment: Treatment) -> Prepared:
    if treatment.has_controls:
        work = replace(work, quality=replace(work.quality, controls=control_places(work.rows)))
    if treatment.has_depths:
        quality, findings = work.quality.with_depths(work.rows)
        work = replace(work.noting(*findings), quality=quality)
    return work


def _after_fitting(work: Prepared, kind: type[Step], options: Preparing, treatment: Treatment) -> Prepared:
    if not (decision := kind.fit(work.rows, options, treatment)):
        return work
    work, step = leaving_out.enough(work.without(decision.unfit)).noting(*decision.findings), decision.step
    if step is None:
        return work
    work = leaving_out.enough(_after(work, step))
    if step.changes_gaps:
        work = leaving_out.with_gaps_counted_again(work)
    return leaving_out.without_newly_empty(work) if isinstance(step, Selection) else work


def _after(work: Prepared, step: Step) -> Prepared:
    earlier = work.preparation.steps
    # New data need not have the features that are left out, unless a step depends on them.
    if isinstance(step, Selection) and not step.reads_the_others and all(one.treats_features_alike for one in earlier):
        return work.reading_only(step.positions)
    work = replace(work.after(step, is_training=True), preparation=replace(work.preparation, steps=(*earlier, step)))
    return replace(work, written={**work.written, step.written_as: work.rows}) if step.written_as else work


def _on_likely(sample: Batch, options: Preparing, taken: Treatment, likely: Treatment) -> list[Finding]:
    """A question if the recipe would change the plot, and nothing if it cannot be applied."""
    some, only_scale = replace(compared_rows(sample), owns_values=False), Preparing(scale=options.asked_scale)

    def picture_after(treatment: Treatment) -> Array:
        work = leaving_out.without_empty(Prepared.as_read(HeldRows(some)))
        for home in catalogue.STEPS.values():
            work = _after_fitting(work, pkgutil.resolve_name(home), only_scale, treatment)
        return picture(work.rows.sample, options.asked_scale, treatment)

    try:
        level = level_of_doubt(picture_after(taken), picture_after(likely))
    except InputError:
        return []
    return [Finding(f"recipe_{likely.recipe.replace('-', '_')}_likely", level=level)]


def _with_every_feature_in_hand(work: Prepared) -> Prepared:
    """The model of the missing cells starts from the sample, which must therefore have a value of each feature."""
    if not work.with_gaps or is_in_hand(work.rows):
        return work
    if not len(unseen := np.flatnonzero(np.isnan(work.rows.sample.values).all(axis=0))):
        return work
    places = first_with_values(work.rows, unseen)
    written = {name: rows.sampling(places) for name, rows in work.written.items()}
    return replace(work, rows=work.rows.sampling(places), written=written)
