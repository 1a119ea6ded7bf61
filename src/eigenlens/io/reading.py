"""Any supported file or object as a Table. A file's format is told from its first bytes, not from its name."""

import hashlib
import io
import os
import sys
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from eigenlens.errors import InputError
from eigenlens.io.byte_stream import STANDARD_INPUT, ByteStream, Progress, damage_reported, open_bytes
from eigenlens.io.formats.excel import read_workbook
from eigenlens.io.formats.frames import frame_table
from eigenlens.io.formats.matrices import matrix_table, read_npy, read_npz
from eigenlens.io.formats.single_cell import anndata_table, matrix_in, read_h5ad, read_matrix_market
from eigenlens.io.formats.text.delimited import DelimitedText
from eigenlens.io.limits import check_memory
from eigenlens.io.retyping import retyped
from eigenlens.io.table import Table, no_rows
from eigenlens.options import FileOptions
from eigenlens.sources.host import host_array

_NPY, _PARQUET, _HDF5, _ZIP, _XLS = b"\x93NUMPY", b"PAR1", b"\x89HDF", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_NOT_READ = {
    (
        b"BZh9",
        b"\xfd7zXZ",
        b"\x28\xb5\x2f\xfd",
        b"7z\xbc\xaf",
        b"Rar!\x1a",
    ): "is packed with something other than gzip. Unpack it first",
    (b"%PDF-",): "is a PDF document. Save its table as CSV or xlsx",
    (b"RDX2", b"RDX3", b"X\n\0\0"): "is R data. In R, save the table with write.csv",
    (
        b"<!DOCTYPE",
        b"<!doctype",
        b"<html",
        b"<?xml",
    ): "is a web page or XML, not a table. Save the table as CSV or xlsx",
    (b'{"', b"{\n", b"{\r", b"[{", b"[[", b"[\n", b"[\r"): "is JSON, not a table. Save it as CSV or Parquet",
    (b"version https://git-lfs",): "is a Git LFS pointer, not the data. Fetch the data with git lfs pull",
}


def read_table(
    data: Any, options: FileOptions | None = None, progress: Progress | None = None, *, name: str = "the data"
) -> Table:
    """`data` is a path, "-" for standard input, or a frame, array or AnnData, which messages call `name`."""
    options = options or FileOptions()
    is_path = isinstance(data, str | os.PathLike)
    table = _read_file(data, options, progress) if is_path else _table_of_object(data, name, options)
    if not table.n_rows or not table.names:
        raise no_rows(table.source)
    return retyped(table)


def _table_of_object(data: Any, name: str, options: FileOptions) -> Table:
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
    return matrix_table(matrix, name, owned=False)


def _is_labelled_matrix(data: Any) -> bool:
    """Whether it is a 2D xarray DataArray with coordinates that name its rows or columns."""
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(data, xarray.DataArray) and data.ndim == 2 and bool(data.indexes)


def _read_file(given: str | os.PathLike[str], options: FileOptions, progress: Progress | None) -> Table:
    path = None if given == STANDARD_INPUT else Path(os.path.expanduser(given))
    if path and os.path.isdir(path):
        path = matrix_in(path)
    with open_bytes(path or STANDARD_INPUT, progress) as stream:
        for starts, problem in _NOT_READ.items():
            if stream.start.startswith(starts):
                raise InputError(f"{stream.source} {problem}.")
        if stream.start.lower().startswith(b"%%matrixmarket"):
            table = read_matrix_market(stream, path)
        elif stream.start.startswith((_NPY, _PARQUET + b"\x15", _HDF5, _ZIP, _XLS)):
            with _seekable(stream, path) as file:
                table = _read_binary(file, stream, options)
                file.seek(0)
                is_copy = isinstance(file, io.BytesIO)
                table = replace(
                    table, sha256=stream.sha256 if is_copy else hashlib.file_digest(file, "sha256").hexdigest()
                )
        else:
            table = replace(DelimitedText(stream, options).table(), sha256=stream.sha256)
    return replace(table, paths=(path, *table.paths)) if path else table


def _seekable(stream: ByteStream, path: Path | None) -> Any:
    if path and path.is_file() and not stream.is_packed:
        return path.open("rb")
    copy = io.BytesIO()
    for chunk in stream.chunks():
        check_memory(copy.tell(), stream.source)
        copy.write(chunk)
    copy.seek(0)
    return copy


def _read_binary(file: IO[bytes], stream: ByteStream, options: FileOptions) -> Table:
    source = stream.source
    if stream.start.startswith(_NPY):
        with damage_reported(source, "a NumPy array"):
            return read_npy(file, source)
    if stream.start.startswith(_PARQUET):
        from eigenlens.io.formats.arrow import read_parquet

        with damage_reported(source, "Parquet"):
            return read_parquet(file, source)
    if stream.start.startswith(_HDF5):
        return read_h5ad(file, source, options.sheet)
    members = []
    if stream.start.startswith(_ZIP):
        with damage_reported(source, "a workbook or an .npz archive"), zipfile.ZipFile(file) as archive:
            members = archive.namelist()
            if members and all(member.endswith(".npy") for member in members):
                return read_npz(file, source, options.sheet)
        if not any(member == "content.xml" or member.startswith("xl/") for member in members):
            raise InputError(f"{source} is a zip archive, not a table. Unpack it, and name the file to read.")
    return read_workbook(file, source, options, is_ods="content.xml" in members)
