"""SPSS, Stata and SAS files, which pyreadstat parses."""

import io
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, ClassVar, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.cells import clean_text
from eigenlens.io.formats.columns import table_of_columns
from eigenlens.io.formats.labelled import dates
from eigenlens.io.formats.labelled.labels import categories, display_names
from eigenlens.io.formats.text.garbling import on_garbling
from eigenlens.io.limits import check_columns, check_memory
from eigenlens.io.raw_cells.layout import cleaned_texts
from eigenlens.io.reader import WholeReader
from eigenlens.io.table import Table, about

# pyreadstat gives a list of Python floats for each column.
CELL_BYTES = 40
_TRANSPORT_RECORD_BYTES = 80


class _Variable(NamedTuple):
    cells: Array
    value_labels: dict[float, str]
    n_coded: int = 0  # of its cells that held a code for a missing value


class _LabelledReader(WholeReader):
    start: ClassVar[bytes]  # a pattern for the first bytes
    format: ClassVar[str]
    function: ClassVar[str]  # pyreadstat's
    clocks: ClassVar[tuple[dates.Clock, ...]]
    keywords: ClassVar[dict[str, bool]] = {"user_missing": True}  # The codes are asked for so that they can be counted.

    @classmethod
    def recognises(cls, head: bytes, path: Path | None) -> bool:
        return re.match(cls.start, head, re.DOTALL) is not None

    def read(self) -> Table:
        with self.open() as file:
            size = file.seek(0, io.SEEK_END)
            self._check_size(size)
            _, outline = self._parsed(file, metadataonly=True)
            check_columns(outline.number_columns, self.source)
            n_cells = (outline.number_rows or 0) * outline.number_columns or size // 8
            check_memory(n_cells * CELL_BYTES, self.source)
            table = self._table(*self._parsed(file, metadataonly=False))
        return table.noting(*self._on_garbling(table))

    def _on_garbling(self, table: Table) -> list[Finding]:
        """Older versions write the system's own encoding, and call it Windows-1252."""
        texts = [
            *table.names,
            *(table.display_names or {}).values(),
            *(c for t in table.texts.values() for c in t[:50]),
        ]
        written = " ".join(texts).encode("cp1252", "ignore")
        finding = None if self.options.encoding else on_garbling(written, "cp1252")
        return [finding] if finding else []

    def _check_size(self, size: int) -> None:
        """For a format that would not otherwise show that it is cut short."""

    def _parsed(self, file: IO[bytes], *, metadataonly: bool) -> tuple[dict[str, list[Any]], Any]:
        import pyreadstat

        file.seek(0)
        try:
            with warnings.catch_warnings(action="ignore"):
                return getattr(pyreadstat, self.function)(
                    file,
                    metadataonly=metadataonly,
                    encoding=self.options.encoding,
                    output_format="dict",
                    disable_datetime_conversion=True,  # It knows few of the formats, and fails on a date out of range.
                    **self.keywords,
                )
        except (pyreadstat.ReadstatError, UnicodeError) as error:
            if isinstance(error, UnicodeError) or re.search("encoding|character set", str(error)):
                raise InputError(
                    f"{self.source} has text that is not {self.options.encoding or 'in the encoding that it states'}. "
                    "Name its encoding with --encoding, such as gb18030 or cp1252. If it is damaged, copy it again."
                ) from error
            raise

    def _table(self, data: dict[str, list[Any]], meta: Any) -> Table:
        stored = meta.column_names
        variables = [self._variable(data.pop(name), name, meta) for name in stored]
        table = table_of_columns(stored, [variable.cells for variable in variables], self.source, self.format)
        named = dict(zip(table.names, variables, strict=True))
        table = replace(
            table,
            display_names=display_names(dict(zip(table.names, meta.column_labels, strict=True))),
            value_labels={name: variable.value_labels for name, variable in named.items() if variable.value_labels},
        )
        levels = dict(zip(table.names, map(meta.variable_measure.get, stored), strict=True))
        if coded := {name: variable.n_coded for name, variable in named.items() if variable.n_coded}:
            table = table.noting(Finding("read_missing_codes", about(list(coded), cells=sum(coded.values()))))
        return replace(table, categories=categories(table, levels))

    def _variable(self, cells: list[Any], name: str, meta: Any) -> _Variable:
        ranges = [(codes["lo"], codes["hi"]) for codes in meta.missing_ranges.get(name, ())]
        if meta.readstat_variable_types[name] == "string":
            codes = {code for code, _ in ranges if code}
            texts = cleaned_texts(["" if cell is None or cell in codes else cell for cell in cells])
            return _Variable(texts, {}, sum(cell in codes for cell in cells))
        n_tagged = 0
        if name in meta.missing_user_values:  # Stata's .a to .z and SAS's .A to .Z come as letters.
            n_tagged = sum(isinstance(cell, str) for cell in cells)
            cells = [None if isinstance(cell, str) else cell for cell in cells]
        values = np.array(cells, np.float64)
        is_coded = _lie_within(values, ranges)
        values[is_coded] = np.nan
        n_coded = n_tagged + int(is_coded.sum())
        if clock := dates.clock_of(meta.original_variable_types[name], self.clocks):
            return _Variable(dates.date_texts(values, clock), {}, n_coded)
        labels = {
            float(code): clean_text(label)
            for code, label in meta.variable_value_labels.get(name, {}).items()
            if isinstance(code, int | float) and not _lie_within(np.array(code), ranges)
        }
        return _Variable(values, labels, n_coded)


def _lie_within(values: Array, ranges: list[tuple[float, float]]) -> Array:
    within = np.zeros(values.shape, bool)
    for low, high in ranges:
        # SPSS's LOWEST and HIGHEST may come as NaN.
        within |= ~((values < low) | (values > high) | np.isnan(values))
    return within


class SpssReader(_LabelledReader):
    kind, format, function, clocks = "an SPSS file", "spss", "read_sav", dates.SPSS_CLOCKS
    start = rb"\$FL[23]"


class StataReader(_LabelledReader):
    kind, format, function, clocks = "a Stata file", "stata", "read_dta", dates.STATA_CLOCKS
    # Up to Stata 12: the version, the byte order, and a one.
    start = rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01"

    def read(self) -> Table:
        """Before Stata 14, a file did not state its encoding."""
        table = super().read()
        if self.options.encoding or re.match(rb"<stata_dta><header><release>(?!117)", self.file.head):
            return table
        labels = [(table.display_names or {}).values(), *(words.values() for words in table.value_labels.values())]
        if all("".join(texts).isascii() for texts in (table.names, *labels, *table.texts.values())):
            return table
        return table.noting(Finding("read_encoding", {"encoding": "CP1252"}))


class SasReader(_LabelledReader):
    kind, format, function, clocks = "a SAS file", "sas", "read_sas7bdat", dates.SAS_CLOCKS
    start = rb"\0{12}\xc2\xea\x81\x60"


class SasTransportReader(_LabelledReader):
    kind, format, function, clocks = "a SAS transport file", "sas", "read_xport", dates.SAS_CLOCKS
    start = rb"HEADER RECORD\*{7}LIB(RARY|V8)"
    keywords: ClassVar[dict[str, bool]] = {}

    def _check_size(self, size: int) -> None:
        if size % _TRANSPORT_RECORD_BYTES:
            raise ValueError("it ends in the middle of a record")
