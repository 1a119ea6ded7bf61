"""Files too large to hold as a data set: a sample of their rows in hand, and all of them in batches."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.analysis.run import read_options
from eigenlens.analysis.streamed import budget_of, bytes_in_memory
from eigenlens.analysis.streamed_survey import Files, Rows, survey, with_lows
from eigenlens.arrays import Array
from eigenlens.data.cells import OddCells, coded_columns, finite_values, without_codes
from eigenlens.data.census import Batches
from eigenlens.data.dataset import Dataset, ReadOptions, dataset_of
from eigenlens.data.infer.overrides import resolve_overrides
from eigenlens.data.labels import column_label
from eigenlens.data.sample_sheet import Match, joined_labels, listed_rows_finder, read_sheet
from eigenlens.data.selection import take_rows
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.opening import find_files, open_files
from eigenlens.io.retyping import Spelling, as_numbers, find_spellings, retyped
from eigenlens.io.scan import Scan
from eigenlens.io.table import Table
from eigenlens.options import Options
from eigenlens.prepare import counts
from eigenlens.prepare.preparation import EveryRow, Prepared
from eigenlens.progress import Progress
from eigenlens.stats.labels import Label


class RowNumbers(Sequence[str]):
    """The ids of rows that have none of their own, made only when asked for."""

    def __init__(self, places: Array) -> None:
        self.places = places

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, row: Any) -> Any:
        return str(self.places[row] + 1)

    def __iter__(self) -> Iterator[str]:
        return map(str, (self.places + 1).tolist())


class StreamedTable(EveryRow):
    """Making one only opens the files. `sampled` reads them, and settles how each batch is to be read."""

    def __init__(self, data: Any, options: Options, progress: Progress) -> None:
        self._options, self._scan = options, data if isinstance(data, Scan) else None
        parts = self._scan.files if self._scan else open_files(find_files(data), read_options(options))
        budget = (self._scan and not options.memory and self._scan.memory) or budget_of(options)
        self.files, self.name = Files(parts, budget, progress), parts[0].source if self._scan else os.fspath(data)
        self._from_sheet: dict[str, Label] = {}
        self._coded: set[str] = set()
        self._on_cells: list[Finding] = []

    def sampled(self, features: Sequence[str] | None = None) -> Dataset:
        """`features` are a saved model's."""
        found = survey(self.files)
        sheet = None if self._options.samples is None else read_sheet(self._options.samples, found.sample.table)
        self.n, self.sample = found.n, found.sample if sheet is None else self._with_listed_rows(found.sample, sheet)
        self.places, table = self.sample.places, retyped(self.sample.table)
        dataset = self._with_roles(table, sheet, features)
        if dataset.samples_in == "columns":
            raise self.refusal("a table with samples in columns", "Save it with its samples in rows")
        # Columns that were matched to a model's by position have taken its names.
        self._stored_as = dict(zip(dataset.roles, table.names, strict=True))
        self._id_name, self._labels, names = dataset.id_name, dataset.labels, dataset.feature_names
        blank, stored = self.files.parts[0].blank, self.stored_names(names)
        self._spellings = {name: Spelling() for name in stored if name in blank.texts}
        self._spellings |= find_spellings(self.sample.table)

        slots = [blank.slots[name] for name in stored if name in blank.slots]
        self.may_have_gaps = len(slots) < len(names) or not np.isfinite(found.sizes[slots]).all()
        self.is_in_range = not (found.sizes[slots] > counts.LARGEST).any()
        if not blank.is_matrix:
            lows = found.lows[:, slots] if len(slots) == len(names) else self._lows(names)
            measured = resolve_overrides(table, None, ReadOptions(measure=self._options.measure)).named("measurement")
            coded, self._on_cells = coded_columns(lows, names, measured)
            self._coded = {names[column] for column in coded}
            self.may_have_gaps |= bool(coded)
        self._is_accounted = not self.may_have_gaps

        raw = self.raw(self.sample.table, self.sample.places, names)
        findings = [
            replace(finding, code="streamed_repeated_ids") if finding.code == "role_repeated_ids" else finding
            for finding in dataset.findings
            if not finding.code.startswith("cells_")
        ]
        return replace(
            dataset,
            values=raw.values,
            owns_values=raw.owns_values,
            sample_ids=list(raw.sample_ids),
            source=self.name,
            findings=tuple(findings),
        )

    def batches(self, work: Prepared) -> Batches:
        odd, infinite = OddCells(), list[Finding]()
        for start, table in self.files.batches("step_preparing"):
            places = np.arange(start, start + table.n_rows)
            dataset = self.raw(table, places, work.recipe.features, odd)
            infinite += dataset.findings
            if len(rows := kept_rows(work, places)):
                dataset = take_rows(dataset, rows)
                yield places[rows], work.recipe.apply(dataset) if work.recipe.changes_values else dataset
        if not self._is_accounted:
            count = sum(finding.params["count"] for finding in infinite)
            infinite = [replace(finding, params={**finding.params, "count": count}) for finding in infinite[:1]]
            self._on_cells, self._is_accounted = [*odd.findings, *infinite, *self._on_cells], True

    def explained(self, work: Prepared, reason: str | None = None) -> Prepared:
        """With what the passes found in the cells, and why the files were not loaded."""
        parts, budget = self.files.parts, self.files.budget
        sizes = {"size": bytes_in_memory(parts) / 1e6, "budget": budget / 1e6, "count": len(parts)}
        reason = reason or ("streamed" if sizes["size"] > sizes["budget"] else "streamed_files")
        return work._replace(findings=(*self._on_cells, *work.findings, Finding(reason, sizes)))

    def raw(self, table: Table, places: Array, names: Sequence[str], odd: OddCells | None = None) -> Dataset:
        """Some features in some rows of the files, with NaN for each cell that is missing."""
        table, stored = as_numbers(replace(table, owns_numbers=False), self._spellings), self.stored_names(names)
        ids: Any = RowNumbers(places)
        if self._id_name is not None:
            cells = table.texts_of(self._stored_as[self._id_name]).tolist()
            ids = cells if all(cells) else [cell or ids[row] for row, cell in enumerate(cells)]
        values, owned = (odd or OddCells()).read(table, stored, int(places[0])).take_numbers(stored)
        findings: list[Finding] = []
        if self.may_have_gaps:
            values, owned, findings = finite_values(values, owned, ids, names, table.source)
            values, owned = without_codes(values, owned, [at for at, name in enumerate(names) if name in self._coded])
        return Dataset(
            values,
            ids,
            list(names),
            source=table.source,
            id_name=self._id_name,
            owns_values=owned,
            findings=tuple(findings),
        )

    def prepared(self, work: Prepared, table: Table, places: Array, labels: Sequence[str] = ()) -> Dataset:
        """Those of these rows that are kept, which must be one at least. A batch correction adds its own labels."""
        dataset = self.raw(table, places, work.recipe.features)
        needed = {name.casefold() for name in (*labels, *work.recipe.labels)}
        if wanted := [label for name, label in self._labels.items() if name.casefold() in needed]:
            table = as_numbers(table, self._spellings)
            dataset = replace(dataset, labels={label.name: self._label(label, table, places) for label in wanted})
        return work.recipe.apply(take_rows(dataset, kept_rows(work, places)))

    def stored_names(self, names: Sequence[str]) -> list[str]:
        return [self._stored_as[name] for name in names]

    def refusal(self, what: str, way_out: str) -> InputError:
        return InputError(
            f"{self.name} is read in pieces, and {what} needs all the rows at once. {way_out}, or give one file and a "
            "--memory large enough to hold it."
        )

    def _with_listed_rows(self, sample: Rows, sheet: Table) -> Rows:
        """A sheet is matched on the sample, which may have missed the few rows that it lists."""
        listed = listed_rows_finder(sheet)
        for start, table in () if listed(sample.table) else self.files.batches("step_surveying"):
            if rows := listed(table)[: len(sample.places)]:
                return Rows.merge([sample, Rows(np.arange(start, start + table.n_rows), table).take(np.array(rows))])
        return sample

    def _with_roles(self, table: Table, sheet: Table | None, features: Sequence[str] | None) -> Dataset:
        reading = read_options(self._options, features)
        if scan := self._scan:
            wanted = {*scan.picked, *scan.ids, *scan.files[0].row_names, *(features or ()), *reading.label, reading.id}
            reading = replace(reading, ignore=(*reading.ignore, *(name for name in table.slots if name not in wanted)))

        def join(match: Match) -> tuple[dict[str, Label], list[Finding]]:
            assert sheet is not None
            if match.data_column is None:
                return {}, []
            ids: list[str] = []
            for _, batch in self.files.batches("step_surveying"):
                ids += batch.texts_of(match.data_column).tolist()
            self._from_sheet, findings = joined_labels(sheet, match.key, ids, self.name)
            return {name: label.take(self.sample.places) for name, label in self._from_sheet.items()}, findings

        return dataset_of(replace(table, owns_numbers=False), reading, sheet, join)

    def _lows(self, names: Sequence[str]) -> Array:
        """`Survey.lows`, where some of the numbers are stored as text."""
        lows = np.full((1, len(names)), np.inf)
        for start, table in self.files.batches("step_surveying"):
            values = self.raw(table, np.arange(start, start + table.n_rows), names).values
            lows = with_lows(lows, values, np.fmin.reduce(values))
        return lows

    def _label(self, like: Label, table: Table, places: Array) -> Label:
        """A label of the sample, in other rows."""
        if like.name in self._from_sheet:
            return self._from_sheet[like.name].take(places)
        if table.row_facts and like.name in table.row_facts.names:
            return column_label(table.row_facts, like.name, is_category=like.is_category)
        return replace(column_label(table, self._stored_as[like.name], is_category=like.is_category), name=like.name)


def kept_rows(work: Prepared, places: Array) -> Array:
    """Positions of the rows, at these rising places, that are not dropped."""
    nearby = slice(*np.searchsorted(work.dropped, [places[0], places[-1] + 1]))
    return np.flatnonzero(~np.isin(places, work.dropped[nearby]))
