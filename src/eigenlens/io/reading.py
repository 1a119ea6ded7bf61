"""A file or an object as one Table."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.errors import InputError
from eigenlens.io.convert.cubes import array_table
from eigenlens.io.convert.frames import frame_table
from eigenlens.io.convert.matrices import anndata_table, matrix_table
from eigenlens.io.file import STANDARD_INPUT, Progress
from eigenlens.io.formats.cells.zarr_store import zarr_mark
from eigenlens.io.formats.matrix_market import matrix_in
from eigenlens.io.formats.parquet.folders import is_parquet_folder
from eigenlens.io.opening import find_files, open_files, opened
from eigenlens.io.parts import read_parts
from eigenlens.io.retyping import retyped
from eigenlens.io.table import Table, no_rows
from eigenlens.options import FileOptions
from eigenlens.sources.host import host_array

FileReading = Callable[[Path, FileOptions, Progress | None], Table]

_in_place_of_reading: ContextVar[FileReading | None] = ContextVar("in_place_of_reading", default=None)


@contextmanager
def reading_files_with(read: FileReading) -> Iterator[None]:
    """Meanwhile every file's table comes from `read`, which may have kept it from an earlier `read_file`."""
    earlier = _in_place_of_reading.set(read)
    try:
        yield
    finally:
        _in_place_of_reading.reset(earlier)


def read_table(
    data: object, options: FileOptions | None = None, progress: Progress | None = None, *, name: str = "the data"
) -> Table:
    """`data` is a path, "-" for standard input, or a frame, array or AnnData, which messages call `name`."""
    options = options or FileOptions()
    if isinstance(data, str | os.PathLike):
        read = _in_place_of_reading.get() or read_file
        return read(Path(os.path.expanduser(data)), options, progress)
    return _finished(_object_table(data, name, options))


def read_file(path: Path, options: FileOptions, progress: Progress | None) -> Table:
    return _finished(_file_table(path, options, progress))


def _finished(table: Table) -> Table:
    if not table.n_rows or not table.names:
        raise no_rows(table.source)
    return retyped(table)


def _file_table(path: Path, options: FileOptions, progress: Progress | None) -> Table:
    if str(path) != STANDARD_INPUT and os.path.isdir(path):
        if is_parquet_folder(path):
            return replace(read_parts(open_files(find_files(path), options)), source=str(path))
        path = zarr_mark(path) or matrix_in(path)
    with opened(path, options, progress) as reader:
        table = reader.read()
        paths = table.paths if reader.file.is_standard_input else (path, *table.paths)
        return replace(table, paths=paths, sha256=table.sha256 or reader.digest())


def _object_table(data: Any, name: str, options: FileOptions) -> Table:
    """`data` is a frame, an array or AnnData, which messages call `name`."""
    data = host_array(data, name)
    if _is_labelled_matrix(data):
        data = data.to_pandas()
    if hasattr(type(data), "obs_names") and hasattr(type(data), "layers"):
        return anndata_table(data, name, options.sheet)
    if type(data).__module__.startswith("scipy.sparse"):
        return matrix_table(data, name, owned=False)
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    if not isinstance(data, np.ndarray | list | tuple) and (table := frame_table(data, name)):
        return table
    try:
        matrix = np.asarray(data)
        matrix = matrix.astype(np.float64) if matrix.dtype.kind == "O" else matrix
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} is a {type(data).__name__} that does not form a matrix of numbers ({error}). "
            "Give a path, a data frame, an array, a sparse matrix or AnnData."
        ) from error
    return array_table(matrix, name, cube=options.cube, owned=False)


def _is_labelled_matrix(data: object) -> bool:
    """Whether it is a 2D xarray DataArray with coordinates that name its rows or columns."""
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(data, xarray.DataArray) and data.ndim == 2 and bool(data.indexes)
