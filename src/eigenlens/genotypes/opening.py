"""The panel of whatever the user has, with its sample sheet."""

import pkgutil
from dataclasses import replace

from eigenlens.data.census import LeftOut, find_named
from eigenlens.data.held import read_rows
from eigenlens.data.joining import with_sheet, without_labels
from eigenlens.data.rows import HeldRows
from eigenlens.errors import InputError
from eigenlens.genotypes.formats.choice import genotype_file, reader_home
from eigenlens.genotypes.formats.tables import panel_of_batch
from eigenlens.genotypes.panel import Panel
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
    people, findings = (panel.people, []) if options.samples is None else with_sheet(panel.people, options.samples)
    return replace(panel, people=without_labels(people, options.ignore)).noting(*findings)


def named_people(panel: Panel, options: Options) -> tuple[LeftOut, LeftOut]:
    """Those who are excluded, and those who are supplementary."""
    rows = HeldRows(panel.people)
    excluded = find_named(rows, options.exclude_rows, "--exclude-rows", "rows_excluded")
    option = "--supplementary-rows"
    return excluded, find_named(rows, options.supplementary_rows, option, "rows_supplementary", but_for=excluded.places)
