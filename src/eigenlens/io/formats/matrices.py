"""Bare matrices: arrays, sparse arrays, and .npy and .npz files."""

import math
import zipfile
from dataclasses import replace
from typing import IO, Any

import numpy as np

from eigenlens.blocks.base import result_dtype
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.cells import clean_text
from eigenlens.io.limits import check_columns, check_memory, checked_archive_size
from eigenlens.io.table import Table, listed, no_rows, text_array


def matrix_table(matrix: Any, source: str, *, owned: bool) -> Table:
    """Samples in rows and every column a measurement. Each image of a stack becomes one row."""
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{source} holds values of type {matrix.dtype}, not real numbers. Convert it to floats.")
    if matrix.shape[:1] == (0,):
        raise no_rows(source)
    if matrix.ndim < 2 or 0 in matrix.shape:
        raise InputError(
            f"{source} has shape {matrix.shape}. Give one row for each sample and a column for each feature."
        )
    n_rows, n_columns = matrix.shape[0], math.prod(matrix.shape[1:])
    check_columns(n_columns, source)
    kind = result_dtype(matrix.dtype)
    if isinstance(matrix, np.ndarray):
        if matrix.dtype != kind:
            check_memory(matrix.size * np.dtype(kind).itemsize, source)
        numbers = matrix.astype(kind, copy=False).reshape(n_rows, n_columns)
        owned = owned or matrix.dtype != kind
    else:
        from scipy.sparse import csr_array

        check_memory(n_rows * 64, source)  # Even an empty row gets an id.
        numbers = csr_array(matrix, dtype=kind)
        if not numbers.has_canonical_format:
            numbers = numbers if owned else numbers.copy()
            numbers.sum_duplicates()
    names = [f"V{number}" for number in range(1, n_columns + 1)]
    table = Table(source, names, numbers, unnamed=frozenset(names), format="array", is_matrix=True, owns_numbers=owned)
    if matrix.ndim == 2:
        return table
    shape = " × ".join(map(str, matrix.shape[1:]))
    return replace(table, hint="pixels").noting(Finding("read_flattened", {"shape": shape, "features": n_columns}))


def read_npy(file: IO[bytes], source: str) -> Table:
    return replace(matrix_table(_array(file, source), source, owned=True), format="numpy")


def read_npz(file: IO[bytes], source: str, wanted: str | None) -> Table:
    """The named or the largest array. Vectors with one entry for each of its rows become labels."""
    with zipfile.ZipFile(file) as archive:
        check_memory(checked_archive_size(archive, source), source)
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        if {"format", "shape", "data"} <= members.keys():
            return _sparse_npz(file, source)
        if wanted is not None and wanted not in members:
            raise InputError(f"{source} has no array {wanted}, which --sheet names. It has {listed(list(members))}.")
        shapes = {name: npy_header(archive.open(member)) for name, member in members.items()}
        matrices = [name for name, (shape, _, dtype) in shapes.items() if len(shape) > 1 and dtype.kind in "biuf"]
        chosen = wanted or max(matrices or members, key=lambda name: math.prod(shapes[name][0]))
        table = matrix_table(_array(archive.open(members[chosen]), source), source, owned=True)
        vectors = {
            name: _array(archive.open(members[name]), source)
            for name, (shape, _, dtype) in shapes.items()
            if shape == (table.n_rows,) and dtype.kind in "biufUS"
        }
    if others := [name for name in members if name != chosen and name not in vectors]:
        table = table.noting(Finding("read_array", {"name": chosen, "others": others}))
    return replace(table, format="numpy", row_facts=_facts(vectors, source) if vectors else None)


def _sparse_npz(file: IO[bytes], source: str) -> Table:
    from scipy.sparse import load_npz

    file.seek(0)
    matrix = load_npz(file)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return replace(matrix_table(matrix, source, owned=True), format="numpy")


def npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """The shape, whether it is stored by column, and the dtype."""
    is_first_version = np.lib.format.read_magic(file) == (1, 0)
    return (np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0)(file)


def _array(file: IO[bytes], source: str) -> Any:
    file.seek(0)
    shape, _, dtype = npy_header(file)
    if dtype.hasobject:
        raise InputError(f"{source} holds pickled Python objects, which are not safe to load. Save it as floats.")
    check_memory(math.prod(shape) * dtype.itemsize, source)
    file.seek(0)
    return np.lib.format.read_array(file, allow_pickle=False)


def _facts(vectors: dict[str, Any], source: str) -> Table:
    texts = {
        name: text_array(map(clean_text, vector.astype(str).tolist()))
        for name, vector in vectors.items()
        if vector.dtype.kind in "bUS"
    }
    numbers = [vector for name, vector in vectors.items() if name not in texts]
    n_rows = len(next(iter(vectors.values())))
    return Table(source, list(vectors), np.array(numbers, np.float64).reshape(len(numbers), n_rows).T, texts)
