"""The table in a JSON document, or in a series of them."""

import json
import re
from pathlib import Path
from typing import Any

from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.formats.decoded import DecodedReader, visible_start
from eigenlens.io.formats.json.columns import as_text, columns_of_records, counts_rows, json_table
from eigenlens.io.formats.json.shapes import Found, tables_in
from eigenlens.io.limits import MAX_JSON_BYTES
from eigenlens.io.raw_cells.grid import Row
from eigenlens.io.raw_cells.layout import find_layout
from eigenlens.io.table import Table, listed

# A CSV header may start with a bracket too, as [0,5) and [Ca] do.
_START = re.compile(
    rb'\{\s*["}]|\[\s*([\[{]\s*[\s"\d\[\]{}ntf-]|\]\s*$|(("[^"\n]*"|-?\d[\d.eE+-]*|null)\s*[,\]]\s*){2})'
)
_SPACE = re.compile(r"\s*")
# Documents whose lists would pass for a table, each told by a key at its top.
_OTHER_DOCUMENTS = {
    "nbformat": "is a Jupyter notebook, not a table. Give the file of data that it reads",
    "matrix_element_type": "is a BIOM file. Make a table of it with biom convert --to-tsv",
}


class JsonReader(DecodedReader):
    kind = "JSON"

    @classmethod
    def recognises(cls, head: bytes, path: Path | None) -> bool:
        return _START.match(visible_start(head)) is not None

    def read(self) -> Table:
        try:
            found, findings = self._chosen(self._document())
            return self._table(found).noting(*self.findings, *findings)
        except RecursionError as error:
            raise InputError(f"{self.source} is JSON that is nested too deeply. Save its table as CSV.") from error

    def _document(self) -> Any:
        """Several values in a row, as in JSON Lines, make a list."""
        text = "".join(self.blocks(MAX_JSON_BYTES))
        decoder, values, end = json.JSONDecoder(strict=False), [], 0
        try:
            while (space := _SPACE.match(text, end)) and space.end() < len(text):
                value, end = decoder.raw_decode(text, space.end())
                values.append(value)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{self.source}, line {error.lineno}, character {error.colno}: this is not valid JSON "
                f"({error.msg.removesuffix(' at').lower()}). Correct it, or, if the file is cut short, copy it again."
            ) from error
        except ValueError as error:
            raise InputError(f"{self.source} has a number with thousands of digits. Correct it.") from error
        return values[0] if len(values) == 1 else values

    def _chosen(self, document: Any) -> tuple[Found, list[Finding]]:
        """The table that --sheet names, or else the largest."""
        for key, problem in _OTHER_DOCUMENTS.items():
            if isinstance(document, dict) and key in document:
                raise InputError(f"{self.source} {problem}.")
        tables = {as_text(found.path): found for found in tables_in(document)}
        if not tables:
            raise InputError(
                f"{self.source} is JSON with no table in it. Save the data as a list with an object for each sample."
            )
        if (wanted := self.options.sheet) and "" not in tables:
            if wanted not in tables:
                raise InputError(
                    f"{self.source} has no table {wanted}, which --sheet names. It has {listed(list(tables))}."
                )
            return tables[wanted], []
        path = max(tables, key=lambda path: tables[path].size)
        others = [other for other in tables if other != path]
        return tables[path], [Finding("read_table", {"name": path, "others": others})] if others else []

    def _table(self, found: Found) -> Table:
        if found.shape == "rows":
            return self._of_rows(found)
        if found.shape == "keyed":
            return self._of_keyed(found.content)
        columns = dict(found.content if found.shape == "columns" else columns_of_records(found.content, self.source))
        index = (found.key, columns.pop(found.key)) if found.key and found.key in columns else None
        return json_table(list(columns.items()), self.source, index)

    def _of_rows(self, found: Found) -> Table:
        rows, header = found.content, found.header
        width = len(rows[0] if header is None else header)
        if uneven := next((number for number, row in enumerate(rows, 1) if len(row) != width), None):
            raise InputError(
                f"{self.source}, row {uneven}: it has {len(rows[uneven - 1]):,} values, but the table has {width:,} "
                "columns. Write null for each missing value."
            )
        if header is None and any(isinstance(cell, str) for cell in rows[0]):
            cells = [Row(number, list(map(as_text, row))) for number, row in enumerate(rows, 1)]
            layout, data = find_layout(cells, self.source, self.options, delimiter=None, is_whole=True)
            return layout.convert(data, is_last=True).noting(*layout.findings)
        names = [""] * width if header is None else list(map(as_text, header))
        index = ("", found.row_names) if found.row_names and len(found.row_names) == len(rows) else None
        return json_table(list(zip(names, zip(*rows, strict=True), strict=True)), self.source, index)

    def _of_keyed(self, parts: dict[str, dict[str, Any]]) -> Table:
        """An object of objects: pandas writes its columns so, and its rows too."""
        outer, inner = list(parts), columns_of_records(list(parts.values()), self.source)
        keys = [key for key, _ in inner]
        are_rows = _outer_keys_are_rows(parts, keys)
        if are_rows or (are_rows is None and len(outer) > len(keys)):
            table = json_table(inner, self.source, ("", outer))
        else:
            table = json_table([(name, list(map(parts[name].get, keys))) for name in outer], self.source, ("", keys))
        return table.noting(Finding("read_longer_side", {"rows": table.n_rows})) if are_rows is None else table


def _outer_keys_are_rows(parts: dict[str, dict[str, Any]], inner_keys: list[str]) -> bool | None:
    """None if nothing tells. A column holds one kind of value, and rows are often just counted."""
    kinds = [{isinstance(cell, int | float) for cell in part.values() if cell is not None} for part in parts.values()]
    if len(set().union(*kinds)) > 1:
        return 2 * sum(len(own) > 1 for own in kinds) > len(kinds)
    outer_count, inner_count = counts_rows(list(parts)), counts_rows(inner_keys)
    return None if outer_count == inner_count else outer_count
