"""The preparation of files too large to hold, chosen from all their rows."""

from dataclasses import replace
from functools import partial

import numpy as np

from eigenlens.analysis import counts
from eigenlens.analysis.dataset import Dataset
from eigenlens.analysis.missing_cells import without_missing_codes
from eigenlens.analysis.options import Options
from eigenlens.analysis.preparation import Preparation, Prepared
from eigenlens.analysis.scaling import choose_scale
from eigenlens.analysis.selection import take_columns, take_rows
from eigenlens.analysis.streamed_inspection import inspect_rows
from eigenlens.analysis.streamed_source import PreparedScan, Steps, refusal
from eigenlens.analysis.streamed_survey import Files, Survey
from eigenlens.blocks.moments import Moments
from eigenlens.findings import Finding
from eigenlens.io.table import listed
from eigenlens.solvers.scaling import check_sample_count
from eigenlens.sources.stream import Workers


def prepare_stream(
    files: Files, found: Survey, sample: Dataset, options: Options, workers: Workers | None
) -> tuple[Prepared, Steps, PreparedScan]:
    """The decisions of `preparation.prepare`, with the sample prepared by them and all the rows as a source."""
    normalize, log, in_reads, reasons = counts.choose_treatment(sample, options.normalize, options.log)
    slots = _slots(files, found, sample, options)
    steps = Steps(sample.source, sample.id_name, Preparation(columns=tuple(sample.feature_names)), np.zeros(0, int))
    findings, missing_cells, recipe = list(reasons), 0, steps.recipe
    if log or normalize or options.exclude_rows or not 1 / counts.LARGEST < found.sizes[slots].max() < counts.LARGEST:
        seen = inspect_rows(files, steps, found.n, options.exclude_rows, normalize=normalize, log=log)
        steps, findings, missing_cells = (
            replace(steps, dropped=seen.dropped),
            seen.findings + findings,
            seen.missing_cells,
        )
        recipe = replace(recipe, read=seen.filled)
        if normalize:
            total, finding = counts.choose_total(replace(sample, values=seen.totals[:, None]))
            recipe, findings = replace(recipe, total=total), [*findings, finding]
        if log:
            smallest = np.array([seen.smallest * (recipe.total or 1), *[0.0] * seen.has_zeros])
            unit, finding = counts.choose_log_unit(replace(sample, values=smallest[None]), in_reads=in_reads)
            recipe, findings = replace(recipe, log_unit=unit), [*findings, finding]
    steps = replace(steps, recipe=recipe)
    source = PreparedScan(files, steps, found.n, workers)
    if options.top_variable is not None and options.top_variable < source.width:
        findings.append(Finding("top_variable", {"count": options.top_variable, "total": source.width}))
        steps = replace(steps, recipe=_most_variable_only(source, options.top_variable))
        source = PreparedScan(files, steps, found.n, workers)

    places, table = found.sample
    rows = steps.usable(places)
    check_sample_count(len(rows))
    prepared = steps.prepared(table, places)
    position = {name: at for at, name in enumerate(sample.feature_names)}
    sample = take_columns(take_rows(sample, rows), np.array([position[name] for name in prepared.feature_names]))
    sample = replace(
        sample, values=prepared.values, sample_ids=list(prepared.sample_ids), row_totals=prepared.row_totals
    )
    scale, reason = choose_scale(sample, options.scale, logged=log)
    return Prepared(sample, steps.recipe, scale, (*findings, reason), places[rows], missing_cells), steps, source


def _slots(files: Files, found: Survey, sample: Dataset, options: Options) -> list[int]:
    """Where the measurements are among the files' numeric columns."""
    blank, names = files.parts[0].blank, sample.feature_names
    if written := [name for name in names if name not in blank.slots]:
        raise refusal(sample.source, f"reading the text in {listed(written)} as numbers", "Store plain numbers there")
    slots = [blank.slots[name] for name in names]
    if not blank.is_matrix:
        for coded in without_missing_codes(found.lows[:, slots], False, names, options.measure)[2]:
            where = f"{coded.params['code']} in {listed(coded.params['names'])}"
            raise refusal(sample.source, f"estimating missing cells ({where})", "If it is a reading, add --measure")
    return slots


def _most_variable_only(source: PreparedScan, count: int) -> Preparation:
    moments = source.fold(partial(Moments.of, scatter=False), Moments.merge)
    top, recipe = np.sort(np.argsort(-moments.spreads(1), kind="stable")[:count]), source.steps.recipe
    if recipe.total is not None:
        return replace(recipe, fitted=top)
    return replace(recipe, read=top if recipe.read is None else recipe.read[top])
