"""Embeddings from whatever the caller has: files of any size, or data in memory."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.held import rows_of_table
from eigenlens.data.interpretation import Needs
from eigenlens.data.rows import HeldRows
from eigenlens.errors import InputError
from eigenlens.io.formats.npy import NpyReader, read_header
from eigenlens.io.opening import find_files, open_file, open_files
from eigenlens.io.reading import read_table
from eigenlens.io.scan import Scan
from eigenlens.io.scratch import ScratchFile
from eigenlens.io.table import Table, listed
from eigenlens.io.write.outputs import PathLike
from eigenlens.options import FileOptions, Reading
from eigenlens.tools.compress.vectors import Vectors

MAPPED_BYTES = 32_000_000
HEAD_BYTES = 16_000_000  # of a table, from which the columns' roles are judged


def read_vectors(data: object, name: str, columns: list[str] | None = None) -> Vectors:
    """`name` serves in errors where the data has none. `columns` are picked where the data has names."""
    if isinstance(data, Scan):
        return _copied(data.with_columns(columns) if columns and data.names else data)
    if isinstance(data, PathLike):
        return _from_files(find_files(data), columns)
    if isinstance(data, Iterable) and getattr(data, "ndim", 0) == 1 and str(getattr(data, "dtype", "")) == "object":
        data = list(data)  # a pandas column of vectors
    return Vectors.of(data, name, columns)


def _from_files(paths: list[Path], columns: list[str] | None) -> Vectors:
    if len(paths) == 1:
        reader = open_file(paths[0], FileOptions(cube=False))
        if not reader.can_stream:
            whole = _measurements(read_table(paths[0], FileOptions(cube=False)), columns)
            return replace(
                Vectors.of(whole.sample.values, reader.path.name), paths=(reader.path,), findings=whole.findings
            )
        if isinstance(reader, NpyReader):
            return _in_place(reader)
    readers = open_files(paths, FileOptions(cube=False))
    files = Scan(readers, readers[0].default_columns)
    if files.names is None:
        return _copied(files)
    if columns is None and readers[0].blank.format == "parquet" and (entries := _vector_column(files)):
        return _copied(files.with_columns(entries))
    head = _measurements(next(readers[0].batches(HEAD_BYTES)), columns)
    return replace(_copied(files.with_columns(head.sample.feature_names)), findings=head.findings)


def _measurements(table: Table, columns: list[str] | None) -> HeldRows:
    """The table without its ids and labels, with a vector in each row."""
    return rows_of_table(table, Reading(samples_in="rows"), Needs(features=columns))


def _vector_column(files: Scan) -> list[str]:
    """A column of lists is read as NAME_0, NAME_1 and so on. Whatever stands beside it is no part of the vectors."""
    names = set(files.names or ())
    stems = sorted(name[:-2] for name in names if name.endswith("_0") and f"{name[:-2]}_1" in names)
    if len(stems) > 1:
        raise InputError(
            f"{files.files[0].source} has several columns of vectors: {listed(stems)}. Save one by itself."
        )
    return list(takewhile(names.__contains__, (f"{stems[0]}_{i}" for i in count()))) if stems else []


def _in_place(reader: NpyReader) -> Vectors:
    with reader.open() as file:
        header = read_header(file)
    if len(header.shape) != 2 or 0 in header.shape or header.dtype.kind not in "biuf":
        raise InputError(
            f"{reader.source} holds {header.dtype} of shape {header.shape}. "
            "Give real numbers, with one vector in each row."
        )
    shape = reader.extent.rows, header.shape[1]  # the reader refuses a file that is cut short

    def mapped() -> Array:
        reader.require_unchanged()
        return np.memmap(reader.path, header.dtype, "r", header.length, shape, "F" if header.is_by_column else "C")

    return _from_mapping(mapped, shape, header.dtype, (reader.path,))


def _copied(files: Scan) -> Vectors:
    """A search needs rows by their number, so the files are read once into a temporary one that allows it."""
    copy = ScratchFile("A copy of the vectors", other_way="One .npy file needs none, as it is read in place.")
    for block in files.results(lambda block: np.ascontiguousarray(block.read(slice(None)), files.dtype)):
        copy.append(block)
    shape, dtype = files.shape, files.dtype
    paths = tuple(file.path for file in files.files)
    return replace(_from_mapping(lambda: copy.mapped(dtype).reshape(shape), shape, dtype, paths), columns=files.names)


def _from_mapping(
    mapped: Callable[[], Array], shape: tuple[int, int], dtype: np.dtype, paths: tuple[Path, ...]
) -> Vectors:
    """Each read maps the file anew, since pages that stay mapped would count as the process's memory."""
    height = max(1, MAPPED_BYTES // (shape[1] * dtype.itemsize))

    def fetch(rows: slice | Array) -> Array:
        if isinstance(rows, slice):
            return np.array(mapped()[rows], order="C")
        return np.concatenate([mapped()[part] for part in np.split(rows, np.flatnonzero(np.diff(rows // height)) + 1)])

    return Vectors(fetch, shape, dtype, paths[0].name if len(paths) == 1 else "The data", paths=paths)
