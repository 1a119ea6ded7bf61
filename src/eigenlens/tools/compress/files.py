"""Embeddings from whatever the caller has: files of any size, or data in memory."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.dataset import ReadOptions, dataset_of, load_dataset
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.opening import find_files, open_file, open_files
from eigenlens.io.scan import Scan
from eigenlens.io.scratch import ScratchFile
from eigenlens.io.table import listed
from eigenlens.io.write.outputs import PathLike
from eigenlens.options import FileOptions
from eigenlens.sources.inputs import as_source
from eigenlens.tools.compress.vectors import Vectors

MAPPED_BYTES = 32_000_000
HEAD_BYTES = 16_000_000  # of a table, from which the columns' roles are judged


class Reading(NamedTuple):
    vectors: Vectors
    paths: tuple[Path, ...] = ()
    findings: tuple[Finding, ...] = ()


def read_vectors(data: Any, name: str, columns: list[str] | None = None) -> Reading:
    """`name` serves in errors where the data has none. `columns` are picked where the data has names."""
    if isinstance(data, Scan):
        return _copied(as_source(data, columns))  # type: ignore[arg-type]
    if not isinstance(data, PathLike):
        if getattr(data, "ndim", 0) == 1 and str(data.dtype) == "object":  # a pandas column of vectors
            data = list(data)
        return Reading(Vectors.of(data, name, columns))
    paths, options = find_files(data), ReadOptions(samples_in="rows", features=columns)
    if len(paths) == 1 and paths[0].suffix.lower() == ".npy":
        return Reading(_npy(paths[0]), (paths[0].absolute(),))
    if len(paths) == 1 and not open_file(paths[0], FileOptions()).can_stream:
        dataset = load_dataset(paths[0], options)
        return Reading(Vectors.of(dataset.values, paths[0].name), (paths[0].absolute(),), dataset.findings)
    parts = open_files(paths, FileOptions())
    files = Scan(parts, parts[0].default_columns)
    if files.names is None:
        return _copied(files)
    if columns is None and files.files[0].blank.format == "parquet" and (entries := _vector_column(files)):
        return _copied(files.with_columns(entries))
    head = dataset_of(next(files.files[0].batches(HEAD_BYTES)), options)
    return _copied(files.with_columns(head.feature_names))._replace(findings=head.findings)


def _vector_column(files: Scan) -> list[str]:
    """A column of lists is read as NAME_0, NAME_1 and so on. Whatever stands beside it is no part of the vectors."""
    names = set(files.names or ())
    stems = sorted(name[:-2] for name in names if name.endswith("_0") and f"{name[:-2]}_1" in names)
    if len(stems) > 1:
        raise InputError(
            f"{files.files[0].source} has several columns of vectors: {listed(stems)}. Save one by itself."
        )
    return list(takewhile(names.__contains__, (f"{stems[0]}_{i}" for i in count()))) if stems else []


def _npy(path: Path) -> Vectors:
    try:
        layout = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}. Check its permissions.") from error
    except (ValueError, EOFError) as error:
        raise InputError(
            f"{path} is cut short, or is not an array of numbers ({error}). Save it again with numpy.save."
        ) from error
    if layout.ndim != 2 or 0 in layout.shape or layout.dtype.kind not in "biuf":
        raise InputError(
            f"{path} holds {layout.dtype} of shape {layout.shape}. Give real numbers, with one vector in each row."
        )
    n, p = layout.shape
    return _mapped(path.absolute(), (n, p), layout.dtype, layout.offset, "F" if np.isfortran(layout) else "C")


def _copied(files: Scan) -> Reading:
    """A search needs rows by their number, so the files are read once into a temporary one that allows it."""
    copy = ScratchFile("A copy of the vectors", other_way="One .npy file needs none, as it is read in place.")
    for block in files.results(lambda block: np.ascontiguousarray(block.read(slice(None)), files.dtype)):
        copy.append(block)
    shape, dtype = files.shape, files.dtype
    paths = tuple(file.path.absolute() for file in files.files)
    name = paths[0].name if len(paths) == 1 else "The data"
    vectors = _from_mapping(lambda: copy.mapped(dtype).reshape(shape), shape, dtype, name)
    return Reading(replace(vectors, columns=files.names), paths)


def _mapped(path: Path, shape: tuple[int, int], dtype: np.dtype, offset: int, order: Literal["C", "F"]) -> Vectors:
    version = _version(path)

    def mapped() -> Array:
        if _version(path) != version:
            raise InputError(
                f"{path} has changed since it was first read. Let it be written in full, then start again."
            )
        return np.memmap(path, dtype, "r", offset, shape, order)

    return _from_mapping(mapped, shape, dtype, path.name)


def _from_mapping(mapped: Callable[[], Array], shape: tuple[int, int], dtype: np.dtype, name: str) -> Vectors:
    """Each read maps the file anew, since pages that stay mapped would count as the process's memory."""
    height = max(1, MAPPED_BYTES // (shape[1] * dtype.itemsize))

    def fetch(rows: slice | Array) -> Array:
        if isinstance(rows, slice):
            return np.array(mapped()[rows], order="C")
        return np.concatenate([mapped()[part] for part in np.split(rows, np.flatnonzero(np.diff(rows // height)) + 1)])

    return Vectors(fetch, shape, dtype, name)


def _version(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None
