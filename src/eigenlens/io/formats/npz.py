"""NumPy's .npz archives, and SciPy's sparse matrices in them."""

import math
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.cells import clean_text
from eigenlens.io.convert.cubes import array_table
from eigenlens.io.convert.matrices import matrix_table
from eigenlens.io.formats.archives import ARCHIVE, first_member, not_a_table
from eigenlens.io.formats.npy import Header, read_header
from eigenlens.io.limits import check_memory, checked_archive_size
from eigenlens.io.reader import WholeReader
from eigenlens.io.table import Table, listed, text_array


class NpzReader(WholeReader):
    """The named or the largest array. Vectors with one entry for each of its rows become labels."""

    kind = ARCHIVE

    @classmethod
    def recognises(cls, head: bytes, path: Path | None) -> bool:
        return first_member(head).endswith(b".npy")

    def read(self) -> Table:
        with self.open() as file, zipfile.ZipFile(file) as archive:
            if not all(member.endswith(".npy") for member in archive.namelist()):
                raise not_a_table(self.source)
            check_memory(checked_archive_size(archive, self.source), self.source)
            if {"format.npy", "shape.npy", "data.npy"}.issubset(archive.namelist()):
                table = matrix_table(_sparse_matrix(file), self.source, owned=True)
            else:
                table = self._dense_table(archive)
        return replace(table, format="numpy")

    def _dense_table(self, archive: zipfile.ZipFile) -> Table:
        headers = {member.removesuffix(".npy"): read_header(archive.open(member)) for member in archive.namelist()}

        def load(name: str) -> Array:
            headers[name].check_loadable(self.source)
            return np.lib.format.read_array(archive.open(f"{name}.npy"), allow_pickle=False)

        chosen = self._chosen(headers)
        shape = headers[chosen].shape
        # A vector as long as the last axis too could be a cube's wavelengths.
        has_labels = shape[:1] != shape[-1:] and any(header.shape == shape[:1] for header in headers.values())
        table = array_table(load(chosen), self.source, cube=self.options.cube, owned=True, has_labels=has_labels)
        is_cube = len(shape) > 2 and table.n_rows != shape[0]
        label_shapes = {(table.n_rows,), shape[:-1]} if is_cube else {(table.n_rows,)}
        vectors = {
            name: load(name).ravel()
            for name, header in headers.items()
            if header.shape in label_shapes and header.dtype.kind in "biufUS"
        }
        if others := [name for name in headers if name != chosen and name not in vectors]:
            table = table.noting(Finding("read_array", {"name": chosen, "others": others}))
        return replace(table, row_facts=_facts(vectors, self.source) if vectors else None)

    def _chosen(self, headers: dict[str, Header]) -> str:
        wanted = self.options.sheet
        if wanted is not None and wanted not in headers:
            raise InputError(
                f"{self.source} has no array {wanted}, which --sheet names. It has {listed(list(headers))}."
            )
        matrices = [name for name, header in headers.items() if len(header.shape) > 1 and header.dtype.kind in "biuf"]
        return wanted or max(matrices or headers, key=lambda name: math.prod(headers[name].shape))


def _sparse_matrix(file: IO[bytes]) -> Matrix:
    from scipy.sparse import load_npz

    file.seek(0)
    matrix = load_npz(file)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix


def _facts(vectors: dict[str, Array], source: str) -> Table:
    texts = {
        name: text_array(map(clean_text, vector.astype(str).tolist()))
        for name, vector in vectors.items()
        if vector.dtype.kind in "bUS"
    }
    numbers = [vector for name, vector in vectors.items() if name not in texts]
    n_rows = len(next(iter(vectors.values())))
    return Table(source, list(vectors), np.array(numbers, np.float64).reshape(len(numbers), n_rows).T, texts)
