"""Whether files are too large to hold, and their samples if they are."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from eigenlens.data.held import rows_of_table
from eigenlens.data.interpretation import Needs, interpret
from eigenlens.data.long_table import find_pivot
from eigenlens.data.rows import Rows
from eigenlens.data.sample_sheet import listed_rows_finder, read_sheet
from eigenlens.data.streaming.column_feed import stream_columns
from eigenlens.data.streaming.files import Files
from eigenlens.data.streaming.row_feed import stream_rows
from eigenlens.data.streaming.survey import Survey
from eigenlens.errors import InputError
from eigenlens.io.cells import clean_text
from eigenlens.io.names import range_ends, split_names
from eigenlens.io.opening import find_files, open_file, open_files
from eigenlens.io.retyping import retyped
from eigenlens.io.scan import Scan
from eigenlens.io.table import Table, concatenate
from eigenlens.options import Options
from eigenlens.progress import Progress
from eigenlens.sources.stream import Workers


def files_to_stream(
    data: object, options: Options, budget: int, progress: Progress, workers: Workers | None
) -> Files | None:
    """None for one file that fits in the budget, or that can only be read whole."""
    files_of = partial(Files, budget=budget, progress=progress, workers=workers)
    if isinstance(data, Scan):
        own_budget = None if options.memory else data.memory
        return files_of(name=data.files[0].source, parts=data.files, budget=own_budget or budget)
    if not isinstance(data, str | os.PathLike):
        return None
    if not (path := Path(data).expanduser()).is_file():
        return files_of(name=os.fspath(data), parts=open_files(find_files(data), options))
    if not (reader := open_file(path, options)).can_stream:
        return None
    try:
        files = files_of(name=os.fspath(data), parts=[reader])
        return files if workers or not files.fit_in_memory else None
    except InputError:
        # Reading it whole takes more kinds of file, and words the refusal of the others.
        if workers or path.stat().st_size > budget:
            raise
        return None


def rows_of_files(files: Files, data: object, options: Options, needs: Needs) -> Rows:
    """Streamed, unless the run needs them all at once and they fit."""
    if needs.all_rows_for and files.fit_in_memory and not files.workers:
        return _held(files, data, options, needs)
    # The most variable features alone may still fit.
    if needs.all_rows_for and (files.workers or options.top_variable is None):
        raise files.refusal(needs.all_rows_for)
    header = set(files.parts[0].blank.names)  # what it lacks is a row, where the samples are in columns
    survey = Survey(files, _names_given(options, needs) - header, set(needs.features or ()) - header)
    sheet = None if options.samples is None else read_sheet(options.samples, survey.sample.table)
    if sheet is not None:
        survey.include_some(listed_rows_finder(sheet))  # it is matched on the sample
    table = retyped(survey.sample.table)
    if pivot := find_pivot(table, options, survey.n_rows, needs):
        if not files.fit_in_memory or files.workers:
            raise files.refusal(f"making its long table wide ({pivot.option})")
        return _held(files, data, options, needs)
    understood = interpret(table, survey.n_rows, _within_scan(data, table, options, needs), sheet, needs)
    return (stream_rows if understood.samples_in == "rows" else stream_columns)(files, survey, understood)


def _held(files: Files, data: object, options: Options, needs: Needs) -> Rows:
    table = files.stamped(concatenate(table for _, table in files.tables("step_reading")))
    table = retyped(replace(table, source=files.name))
    return rows_of_table(table, _within_scan(data, table, options, needs), needs)


def _within_scan(data: object, table: Table, options: Options, needs: Needs) -> Options:
    """Ignoring the columns of numbers that a scan leaves out, unless the run names them."""
    if not isinstance(data, Scan):
        return options
    named = {*options.label, *needs.labels, *(needs.features or ()), *options.id}
    wanted = {*data.picked, *data.ids, *data.files[0].row_names, *named}
    return replace(options, ignore=(*options.ignore, *(name for name in table.slots if name not in wanted)))


def _names_given(options: Options, needs: Needs) -> set[str]:
    given = (*options.label, *options.ignore, *options.measure, *needs.labels)
    parts = {part for text in given for part in (clean_text(text), *split_names(text))}
    return parts | {end for part in parts for ends in range_ends(part) for end in ends}
