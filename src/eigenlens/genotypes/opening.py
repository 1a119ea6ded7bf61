"""The panel of whatever the user has, with its sample sheet."""

import pkgutil
from dataclasses import replace

import numpy as np

from eigenlens.data.census import LeftOut, find_named
from eigenlens.data.held import read_rows
from eigenlens.data.labels import spelling_findings
from eigenlens.data.rows import HeldRows
from eigenlens.data.sample_sheet import joined_labels, match_sheet, read_sheet
from eigenlens.errors import InputError
from eigenlens.genotypes.formats.choice import genotype_file, reader_home
from eigenlens.genotypes.formats.tables import panel_of_batch
from eigenlens.genotypes.panel import ID, Panel
from eigenlens.io.names import split_names
from eigenlens.io.table import Table, listed, text_array
from eigenlens.options import Options, Reading, flag
from eigenlens.progress import Progress
from eigenlens.sources.capacity import byte_count, memory_budget

_OF_ANY_FORMAT = "samples", "ignore"


def budget_of(options: Options) -> int:
    return byte_count(options.memory, "--memory") or memory_budget()


def open_panel(data: object, options: Options, progress: Progress) -> Panel:
    progress("step_reading")
    if (file := genotype_file(data)) is None:
        rows = read_rows(data, options)
        return panel_of_batch(rows.sample, rows.findings, budget_of(options))
    if unused := [name for name in options.chosen() if name in Reading.declarations() and name not in _OF_ANY_FORMAT]:
        raise InputError(
            f"{flag(unused[0])} is for tables, and the format of {file.source} settles how it is read. Drop it."
        )
    panel: Panel = pkgutil.resolve_name(reader_home(file))(file, budget_of(options))
    return _without_labels(panel if options.samples is None else _with_sheet(panel, options.samples), options)


def named_people(panel: Panel, options: Options) -> tuple[LeftOut, LeftOut]:
    """Those who are excluded, and those who are supplementary."""
    rows = HeldRows(panel.people)
    excluded = find_named(rows, options.exclude_rows, "--exclude-rows", "rows_excluded")
    option = "--supplementary-rows"
    return excluded, find_named(rows, options.supplementary_rows, option, "rows_supplementary", but_for=excluded.places)


def _with_sheet(panel: Panel, samples: object) -> Panel:
    people = panel.people
    ids = Table(panel.source, [ID], np.empty((len(people), 0)), {ID: text_array(people.sample_ids)})
    sheet = read_sheet(samples, ids)
    labels, findings = joined_labels(sheet, match_sheet(sheet, ids, ID, "rows"), people.sample_ids, panel.source)
    schema = replace(people.schema, paths=(*people.schema.paths, *sheet.paths))
    people = replace(people, labels={**people.labels, **labels}, schema=schema)
    return replace(panel, people=people).noting(*findings, *spelling_findings(labels.values()))


def _without_labels(panel: Panel, options: Options) -> Panel:
    labels = panel.people.labels
    ignored = {name for typed in options.ignore for name in split_names(typed, labels.__contains__)}
    if unknown := sorted(ignored - labels.keys()):
        raise InputError(
            f"--ignore names {unknown[0]}, which is no label of {panel.source}. "
            f"Its labels are {listed(list(labels)) or 'none'}."
        )
    kept = {name: label for name, label in labels.items() if name not in ignored}
    return replace(panel, people=replace(panel.people, labels=kept))
