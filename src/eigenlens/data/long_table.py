"""A long table has one row for each sample and feature. It is recognised, and made wide."""

from collections import Counter
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.evidence.of_keys import codes_of, joint_codes
from eigenlens.data.infer.keys import KEY_SEPARATOR
from eigenlens.data.infer.roles import assign_roles
from eigenlens.data.interpretation import Needs
from eigenlens.data.labels import however_typed
from eigenlens.data.worded.questionnaire import FEWEST_WORDED_ITEMS
from eigenlens.data.worded.scales import worded_columns
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.limits import check_columns, check_memory
from eigenlens.io.names import split_names
from eigenlens.io.retyping import Spelling, as_numbers
from eigenlens.io.table import Table, about, listed, made_unique, text_array
from eigenlens.options import Reading
from eigenlens.options.pasting import to_paste

_MOST_COLUMNS, _MOST_LABELS, _LONGEST_KEY = 30, 8, 4
_FEWEST_SAMPLES, _LEAST_FILL = 3, 0.05


class Pivot(NamedTuple):
    samples: tuple[str, ...]
    feature: str
    value: str
    is_clear: bool = True

    @property
    def option(self) -> str:
        return to_paste("--pivot", self.names)

    @property
    def names(self) -> tuple[str, ...]:
        return *self.samples, self.feature, self.value

    def on_the_wide_table(self, options: Reading) -> Reading:
        """The options, as they apply once the value's column has become every feature."""
        labels = [name for name in options.label if name not in self.samples]
        missing = [code.removeprefix(f"{self.value}=") for code in options.missing]
        return replace(options, samples_in="rows", id=options.id or self.samples, label=labels, missing=missing)


def find_pivot(table: Table, options: Reading, n_rows: int, needs: Needs) -> Pivot | None:
    """As --pivot says, or a saved model, or else the table's columns. It may be a sample of `n_rows`."""
    if options.pivot:
        names = [name for text in options.pivot for name in table.find_all(text, "--pivot")]
        if len(set(names)) < max(len(names), 3):
            raise InputError(f"--pivot names {listed(names)}. Give three different columns: SAMPLE,FEATURE,VALUE.")
        return Pivot(tuple(names[:-2]), names[-2], names[-1])
    if needs.pivot and set(needs.pivot) <= set(table.names):
        return Pivot(tuple(needs.pivot[:-2]), needs.pivot[-2], needs.pivot[-1])
    if needs.features is not None and set(needs.features) <= set(table.names):
        return None
    is_settled = options.id or options.measure or options.samples_in or table.samples_in or table.is_matrix
    if is_settled or len(table.names) > _MOST_COLUMNS or not _may_be_long(table):
        return None
    # In a short table, a few answers or categories tell the rows apart by chance.
    if needs.categorical is not None or (needs.scales != "no" and len(worded_columns(table)) >= FEWEST_WORDED_ITEMS):
        return None
    roles = assign_roles(table, {}, n_rows)
    measured, labels = roles.named("measurement"), roles.named("label")[:_MOST_LABELS]
    values = measured if len(measured) == 1 else [name for name in measured if said.is_named(name, said.VALUE)]
    pivot = _by_its_key(table, labels, values[0], n_rows) if len(values) == 1 else None
    named = {name for text in (*options.label, *options.ignore) for name in split_names(text)}
    if pivot is None or named & {pivot.feature, pivot.value}:
        return None
    # With further measurements in each row, it is a wide table of repeated samples.
    rows = _in_order_of_appearance(table, pivot.samples)
    others = (table.texts_of(name) for name in measured if name != pivot.value)
    return pivot if all(_is_constant(cells, rows) for cells in others) else None


def _may_be_long(table: Table) -> bool:
    """At most one column has decimals, unless one is called Value. This spares other tables the full question."""
    with_decimals = int((np.floor(table.numbers[:200]) < table.numbers[:200]).any(axis=0).sum())
    return len(table.names) >= 3 and (with_decimals <= 1 or any(said.is_named(n, said.VALUE) for n in table.slots))


def _by_its_key(table: Table, labels: list[str], value: str, n_rows: int) -> Pivot | None:
    """The fewest labels that tell the rows apart. One of them names the features, and the others the samples."""
    codes = {name: codes_of(table.texts_of(name)) for name in labels}
    names = [name for name in labels if 0 < codes[name].max() < table.n_rows - 1]
    headings = said.FEATURE_HEADER, said.GENE_HEADER, said.MEASURED
    for size in range(2, _LONGEST_KEY + 1):
        for key in combinations(names, size):
            if joint_codes([codes[name] for name in key]).max() + 1 < table.n_rows:
                continue
            named = [name for name in key if said.is_named(name, *headings)]
            feature = named[-1] if named else key[-1]
            samples = tuple(name for name in key if name != feature)
            n, p = joint_codes([codes[name] for name in samples]).max() + 1, codes[feature].max() + 1
            if n >= _FEWEST_SAMPLES and n_rows >= max(_LEAST_FILL * n * p, 1.5 * n):
                return Pivot(samples, feature, value, is_clear=len(named) == 1)
    return None


def pivoted(table: Table, pivot: Pivot) -> Table:
    """Columns that are the same all through each sample stay, as its labels. The others are left out."""
    table = as_numbers(table, {pivot.value: Spelling()})
    for name in (pivot.feature, *pivot.samples):
        table = _spelt_alike(table, name, pivot)
    features = table.texts_of(pivot.feature)
    rows, columns = _in_order_of_appearance(table, pivot.samples), codes_of(features)
    first_rows, first_of_column = np.unique(rows, return_index=True)[1], np.unique(columns, return_index=True)[1]
    n, p = len(first_rows), len(first_of_column)
    check_columns(p, table.source)
    check_memory(8 * n * p, table.source)
    _require_one_value_each(table, pivot, rows * p + columns)

    values = table.numbers_of(pivot.value)
    # A list of what was counted leaves out what was not there.
    are_counts = said.is_named(pivot.value, said.COUNT) and not (values == 0).any()
    wide = np.full((n, p), 0.0 if are_counts else np.nan)
    wide[rows, columns] = values
    others = [name for name in table.names if name not in (pivot.feature, pivot.value)]
    kept = {name: cells[first_rows] for name in others if _is_constant(cells := table.texts_of(name), rows)}
    written = [name or f"V{number}" for number, name in enumerate(features[first_of_column].tolist(), 1)]
    for name in others:
        if said.is_named(name, said.UNIT_HEADER) and name not in kept and _is_constant(table.texts_of(name), columns):
            units = table.texts_of(name)[first_of_column]
            written = [f"{feature} ({unit})" if unit else feature for feature, unit in zip(written, units, strict=True)]
    names = made_unique([*kept, *written])[0]
    odd_cells = [
        cell._replace(row=int(rows[cell.row]), column=names[len(kept) + columns[cell.row]])
        for cell in table.odd_cells
        if cell.column == pivot.value
    ]
    findings = _findings(pivot, [name for name in others if name not in kept], n * p - table.n_rows, are_counts)
    blank = Table(table.source, names, wide, kept, odd_cells, decimal=table.decimal, format=table.format)
    return replace(blank, paths=table.paths, sha256=table.sha256, findings=(*table.findings, *findings))


def _spelt_alike(table: Table, column: str, pivot: Pivot) -> Table:
    """Names that differ only in typing become the commonest of them, unless that puts two values in one cell."""
    counts, usual = Counter(table.texts[column].tolist() if column in table.texts else ()), dict[str, str]()
    meant = {name: usual.setdefault(however_typed(name), name) for name, _ in counts.most_common()}
    if len(usual) == len(meant):
        return table
    merged = replace(table, texts={**table.texts, column: text_array(map(meant.__getitem__, table.texts[column]))})
    if _in_order_of_appearance(merged, (*pivot.samples, pivot.feature)).max() + 1 < table.n_rows:
        return table
    written = next(name for name in meant if meant[name] != name)
    return merged.noting(Finding("pivot_spellings", {"column": column, "written": written, "meant": meant[written]}))


def _in_order_of_appearance(table: Table, names: tuple[str, ...]) -> Array:
    cells = table.texts_of(names[0])
    for name in names[1:]:
        cells = cells + KEY_SEPARATOR + table.texts_of(name)
    return codes_of(cells)


def _is_constant(cells: Array, groups: Array) -> bool:
    return bool((cells == cells[np.unique(groups, return_index=True)[1]][groups]).all())


def _require_one_value_each(table: Table, pivot: Pivot, cells: Array) -> None:
    _, first, counts = np.unique(cells, return_index=True, return_counts=True)
    if (counts > 1).any():
        row = first[counts.argmax()]
        place = ", ".join(f"{name} {table.texts_of(name)[row]}" for name in (*pivot.samples, pivot.feature))
        raise InputError(
            f"{table.source} has {counts.max():,} rows for {place}, and a wide table has room for one. Put the column "
            f"that tells them apart among the samples' in {pivot.option}, before {pivot.feature}."
        )


def _findings(pivot: Pivot, left_out: list[str], absent: int, are_counts: bool) -> list[Finding]:
    params = {"samples": list(pivot.samples), "feature": pivot.feature, "value": pivot.value}
    findings = [Finding("pivoted", params)]
    if not pivot.is_clear:
        other = Pivot((*pivot.samples[:-1], pivot.feature), pivot.samples[-1], pivot.value)
        findings = [Finding("pivoted_unsure", params | {"other": pivot.samples[-1], "option": other.option}, "problem")]
    if absent:
        findings.append(Finding("pivot_zeros" if are_counts else "pivot_gaps", {"cells": absent}))
    return [*findings, Finding("pivot_left_out", about(left_out))] if left_out else findings
