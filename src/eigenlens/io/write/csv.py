"""CSV that a spreadsheet opens as it was meant: text stays text, and Chinese names stay Chinese."""

import codecs
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from eigenlens.io.write.tables import Column, Columns
from eigenlens.threads import in_parallel, thread_count

CELLS_PER_PIECE = 50_000
MOST_PIECES_IN_HAND = 64
_FORMULA = r"^[=+\-@\t\r]"
_HARMLESS = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)?$"


def write_csv(path: Path, blocks: Iterable[Columns]) -> None:
    """Write one table from consecutive blocks of rows, holding one at a time. NaN and None become empty cells."""
    is_ascii = True
    with path.open("wb+") as file:
        for number, block in enumerate(blocks):
            table = _safe_table(block)
            # Excel reads a file as UTF-8 only after this mark. Plain ASCII goes without, for other tools' sake.
            if is_ascii and not (is_ascii := _is_ascii(table)):
                _mark_as_utf8(file)
            if number == 0:
                file.write(_header(table.column_names))
            rows = max(64, CELLS_PER_PIECE // table.num_columns)
            starts = range(0, table.num_rows, rows)
            for first in range(0, len(starts), step := min(4 * thread_count(), MOST_PIECES_IN_HAND)):
                file.writelines(in_parallel(partial(_lines, table, rows), starts[first : first + step]))


def _mark_as_utf8(file: BinaryIO) -> None:
    """Put the byte order mark before what is already written, and return to the end."""
    carried = codecs.BOM_UTF8
    file.seek(0)
    while piece := file.read(1 << 20):
        file.seek(-len(piece), 1)
        shifted = carried + piece
        file.write(shifted[: len(piece)])
        carried = shifted[len(piece) :]
    file.write(carried)


def _safe_table(columns: Columns) -> pa.Table:
    names = [name or "" for name in _safe_column(list(columns)).to_pylist()]
    return pa.Table.from_arrays([_safe_column(column) for column in columns.values()], names)


def _safe_column(values: Column) -> pa.Array:
    column = arrow_column(values)
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return column
    if not pc.any(suspect := pc.match_substring_regex(column, _FORMULA)).as_py():
        return column
    formula = pc.and_not(suspect, pc.match_substring_regex(column, _HARMLESS))
    return pc.if_else(formula, pc.utf8_replace_slice(column, 0, 0, "'"), column)


def arrow_column(values: Column) -> pa.Array:
    """An Arrow array in which NaN is null."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values.cast(values.type.value_type) if pa.types.is_dictionary(values.type) else values
    if isinstance(values, np.ndarray) and values.dtype.kind in "fiu":
        return _from_numbers(np.ascontiguousarray(values))
    if isinstance(values, np.ndarray) and values.dtype.kind == "b":
        return _from_numbers(values.astype(np.uint8)).cast(pa.bool_())
    return _from_objects(values.tolist() if isinstance(values, np.ndarray) else list(values))


# pa.array would do for both, but it imports pandas where that is installed, which takes half a second.
def _from_numbers(values: np.ndarray) -> pa.Array:
    known = ~np.isnan(values)
    validity = None if known.all() else pa.py_buffer(np.packbits(known, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, pa.py_buffer(values)])


def _from_objects(values: Sequence[object]) -> pa.Array:
    if values and all(type(value) in (int, float) for value in values) and np.asarray(values).dtype.kind != "O":
        return _from_numbers(np.asarray(values))
    cells = [value if type(value) is str else _as_text(value) for value in values]
    text = "".join(cells)
    sized = cells if text.isascii() else (cell.encode(errors="replace") for cell in cells)
    lengths = np.fromiter(map(len, sized), np.int64, len(values))
    buffers = [np.packbits(lengths > 0, bitorder="little"), np.r_[0, lengths.cumsum()], text.encode(errors="replace")]
    return pa.Array.from_buffers(pa.large_string(), len(values), [pa.py_buffer(part) for part in buffers])


def _as_text(value: object) -> str:
    return "" if value is None or value != value else str(value)


def _text_columns(table: pa.Table) -> list[pa.ChunkedArray]:
    return [column for column in table.columns if column.type in (pa.string(), pa.large_string())]


def _is_ascii(table: pa.Table) -> bool:
    return "".join(table.column_names).isascii() and all(
        pc.all(pc.string_is_ascii(column), min_count=0).as_py() for column in _text_columns(table)
    )


def _header(names: list[str]) -> bytes:
    cells = ['"' + name.replace('"', '""') + '"' if set(name) & set(',;"\t\r\n') else name for name in names]
    # Excel takes a file that starts with the letters ID for another format.
    if cells[0].startswith("ID"):
        cells[0] = f'"{cells[0]}"'
    return (",".join(cells) + "\n").encode()


def _lines(table: pa.Table, rows: int, start: int) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    # Arrow reserves room for a whole batch, which in a very wide table would be hundreds of megabytes.
    options = pyarrow.csv.WriteOptions(include_header=False, batch_size=min(rows, 4096))
    pyarrow.csv.write_csv(table.slice(start, rows), sink, options)
    return sink.getvalue()
