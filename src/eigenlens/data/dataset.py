"""From whatever the user has to numbers with samples in rows, with their ids, names and labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.cells import OddCells, coded_columns, finite_values, without_codes
from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.known_features import locate_features, row_names
from eigenlens.data.infer.orientation import find_orientation
from eigenlens.data.infer.overrides import Overrides, resolve_overrides
from eigenlens.data.infer.roles import Role, Roles, assign_roles, feature_roles
from eigenlens.data.infer.table_kind import feature_rows, kind_of_data
from eigenlens.data.labels import cells_label, column_label, spelling_findings
from eigenlens.data.sample_sheet import Match, joined_labels, match_sheet, read_sheet
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.byte_stream import Progress
from eigenlens.io.reading import read_table
from eigenlens.io.retyping import Spelling, as_numbers
from eigenlens.io.table import Hint, SamplesIn, Table, about, listed, made_unique
from eigenlens.options import Reading
from eigenlens.stats.labels import Label

Join = Callable[[Match], tuple[dict[str, Label], list[Finding]]]

_OTHER_WAY: dict[SamplesIn, SamplesIn] = {"rows": "columns", "columns": "rows"}


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Reading):
    """Overrides for what is otherwise worked out from the data. `features` are a saved model's, to be found by name."""

    features: Sequence[str] | None = None
    design: Sequence[str] = ()  # those of `label` that --batch and --keep named


@dataclass(frozen=True)
class Dataset:
    """`values` has samples in rows: a float32 or float64 array with NaN for missing cells, or a CSR array.

    It may be changed in place only if `owns_values`. `supplementary` has the numeric columns that were set aside,
    each of which is a label too. `id_name` is None where the samples are merely numbered, or are columns.
    """

    values: Any
    sample_ids: list[str]
    feature_names: list[str]
    display_names: list[str] | None = None
    labels: Mapping[str, Label] = field(default_factory=dict)
    supplementary: Mapping[str, Array] = field(default_factory=dict)
    roles: Mapping[str, Role] = field(default_factory=dict)
    samples_in: SamplesIn = "rows"
    id_name: str | None = None
    feature_id_name: str | None = None
    source: str = "the data"
    paths: tuple[Path, ...] = ()
    sha256: str | None = None
    format: str = "array"
    hint: Hint | None = None
    frame_library: str | None = None
    owns_values: bool = False
    row_totals: Array | None = None  # as read, once the samples have been scaled to equal totals
    estimated: Array | None = None  # True where a missing cell now holds an estimate; None if none does
    findings: tuple[Finding, ...] = ()


def load_dataset(data: Any, options: ReadOptions | None = None, progress: Progress | None = None) -> Dataset:
    """`data` is a path, "-" for standard input, a frame, an array, a sparse array or AnnData."""
    options = options or ReadOptions()
    table = read_table(data, options, progress)
    return dataset_of(table, options, None if options.samples is None else read_sheet(options.samples, table))


def dataset_of(table: Table, options: ReadOptions, sheet: Table | None = None, join: Join | None = None) -> Dataset:
    """The table is used up: its array may become the dataset's. `join` serves where it is a sample of the rows."""
    given = resolve_overrides(
        table, sheet, options, optional_labels=options.design, all_labels_optional=options.features is not None
    )
    chosen = dict(given.columns)
    table = as_numbers(table, dict.fromkeys(given.named("measurement"), Spelling()))
    samples_in = _OTHER_WAY[options.samples_in] if options.samples_in and table.is_transposed else options.samples_in
    roles = match = None
    if options.features is not None:
        table, samples_in, roles = locate_features(table, options.features, chosen, samples_in)
    if sheet is not None:
        match = match_sheet(sheet, table, next(iter(given.named("id")), None), samples_in or table.samples_in)
        if match.data_column:
            chosen[match.data_column] = "id"
            ids = table.texts_of(match.data_column).tolist()
        if samples_in is None and not table.is_matrix:
            table = table.noting(Finding(f"orientation_sheet_{match.samples_in}"))
        samples_in = match.samples_in
    if samples_in is None:
        samples_in, finding = find_orientation(table, chosen)
        table = table.noting(*filter(None, [finding]))

    if samples_in == "rows":
        given.require_no_rows(table)
        dataset = _from_rows(table, roles or assign_roles(table, chosen), options.features)
    else:
        listed_samples = set(sheet.texts_of(match.key).tolist()) if sheet and match else set()
        dataset = _from_columns(table, roles or feature_roles(table, chosen, listed_samples), given, options.features)
        ids = dataset.sample_ids
    if sheet and match:
        dataset = _with_labels(dataset, *join(match) if join else joined_labels(sheet, match.key, ids, table.source))
        dataset = replace(dataset, paths=(*dataset.paths, *sheet.paths))
    dataset = _checked(dataset, table, given)
    return replace(dataset, samples_in=_OTHER_WAY[samples_in] if table.is_transposed else samples_in)


def _from_rows(table: Table, roles: Roles, features: Sequence[str] | None) -> Dataset:
    names = list(features or roles.named("measurement"))
    _require_measurements(table, names, roles)
    findings = list(roles.findings)
    if roles.id is None:
        ids = list(map(str, range(1, table.n_rows + 1)))
    else:
        written = table.texts_of(roles.id).tolist()
        if not all(written):
            written = [cell or str(row) for row, cell in enumerate(written, 1)]
        ids, repeated = made_unique(written)
        findings += [Finding("role_repeated_ids", about(repeated), "problem")] if repeated else []
    kinds = dict.fromkeys(roles.categories, True) | dict.fromkeys(roles.quantities, False)
    labels = {name: column_label(table, name, is_category=kinds.get(name)) for name in roles.named("label")}
    amounts = [name for name, label in labels.items() if not label.is_category and name not in roles.categories]
    supplementary = {name: labels[name].values for name in amounts}
    odd = OddCells()
    table = odd.read(table, names)
    findings += odd.findings
    findings += [Finding("read_row_skipped", {"name": name}) for name in table.column_facts]

    values, owned = table.take_numbers(names)
    shown = [table.display_names[name] for name in names] if table.display_names else None
    dataset = Dataset(values, ids, names, shown, labels, supplementary, id_name=roles.id, owns_values=owned)
    dataset = _described(dataset, table, roles, findings)
    if facts := table.row_facts:
        dataset = _with_labels(dataset, {name: column_label(facts, name) for name in facts.names}, [])
    return dataset


def _from_columns(table: Table, roles: Roles, given: Overrides, features: Sequence[str] | None) -> Dataset:
    samples = roles.named("measurement")
    _require_measurements(table, samples, roles)
    table, facts, findings = feature_rows(table, roles.id, given.rows)
    labels = {
        name: cells_label(name, [cells.get(sample, "") for sample in samples], table.decimal)
        for name, cells in facts.items()
    }
    findings = [*roles.findings, *findings, *([Finding("role_label_rows", about(list(labels)))] if labels else [])]
    names = row_names(table, roles.id)
    if roles.id and (repeated := made_unique(table.texts_of(roles.id).tolist())[1]):
        findings.append(Finding("read_repeated_names", about(repeated), "problem"))
    symbols = [name for name in table.texts if name != roles.id and said.SYMBOL.fullmatch(said.words(name))]
    shown = [cell or name for cell, name in zip(table.texts[symbols[0]], names, strict=True)] if symbols else None
    odd = OddCells()
    table = odd.read(table, samples)
    findings += odd.findings

    numbers, owned = table.take_numbers(samples)
    if features is not None and list(features) != names:
        row_of = {name: row for row, name in enumerate(names)}
        if absent := [name for name in features if name not in row_of]:
            raise InputError(f"The model needs {listed(absent)}, which the options leave out of {table.source}.")
        rows = [row_of[name] for name in features]
        numbers, owned, names, shown = numbers[rows], True, list(features), shown and [shown[row] for row in rows]
    values = numbers.T if isinstance(numbers, np.ndarray) else numbers.T.tocsr()
    dataset = Dataset(values, samples, names, shown, labels, feature_id_name=roles.id, owns_values=owned)
    return _described(dataset, table, roles, findings)


def _described(dataset: Dataset, table: Table, roles: Roles, findings: list[Finding]) -> Dataset:
    return replace(
        dataset,
        roles=roles.of,
        source=table.source,
        paths=table.paths,
        sha256=table.sha256,
        format=table.format,
        frame_library=table.frame_library,
        findings=(*table.findings, *findings),
    )


def _with_labels(dataset: Dataset, labels: dict[str, Label], findings: list[Finding]) -> Dataset:
    """Where the data has a label of the same name, the new one replaces it."""
    if replaced := [name for name in labels if name in dataset.labels]:
        findings = [*findings, Finding("sheet_replaces", about(replaced))]
    supplementary = {name: values for name, values in dataset.supplementary.items() if name not in labels}
    merged = {**dataset.labels, **labels}
    return replace(dataset, labels=merged, supplementary=supplementary, findings=(*dataset.findings, *findings))


def _checked(dataset: Dataset, table: Table, given: Overrides) -> Dataset:
    names, ids = dataset.feature_names, dataset.sample_ids
    values, owned, findings = finite_values(dataset.values, dataset.owns_values, ids, names, table.source)
    if not table.is_matrix:
        coded, on_codes = coded_columns(values, names, given.named("measurement"))
        values, owned = without_codes(values, owned, coded)
        findings += on_codes
    labels = {name: label for name, label in dataset.labels.items() if name not in given.ignored_labels}
    findings += spelling_findings(labels.values())
    return replace(
        dataset,
        values=values,
        owns_values=owned,
        labels=labels,
        hint=kind_of_data(table, values, names, dataset.feature_id_name),
        findings=(*dataset.findings, *findings),
    )


def _require_measurements(table: Table, names: list[str], roles: Roles) -> None:
    if names:
        return
    if aside := [name for name in table.slots if roles.of[name] == "label"]:
        way_out = f"{listed(aside)} seem to be ids, codes or dates: name the measurements with --measure."
    elif len(table.names) == 1:
        way_out = (
            f"It has one column, {table.names[0][:80]}. If it should have more, name the delimiter with --delimiter."
        )
    else:
        way_out = (
            f"Its columns are {listed([name[:40] for name in table.names])}. Check that this is the right file, "
            "and write answers such as Agree as numbers."
        )
    raise InputError(f"{table.source} has no column of measurements. {way_out}")
