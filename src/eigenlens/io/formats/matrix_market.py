"""Matrix Market files, by themselves or with the barcodes and features of a 10x run beside them."""

import hashlib
import io
import re
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Matrix
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.convert.matrices import matrix_table, with_names
from eigenlens.io.file import damage_reported, open_bytes
from eigenlens.io.reader import WholeReader
from eigenlens.io.table import Table, about, listed

_MATRIX_FILE = re.compile(r"(.*?)(matrix)?\.mtx(\.gz)?", re.IGNORECASE)
_GENES = "Gene Expression"


class MatrixMarketReader(WholeReader):
    kind = "Matrix Market"

    @classmethod
    def recognises(cls, head: bytes, path: Path | None) -> bool:
        return head.lower().startswith(b"%%matrixmarket")

    def read(self) -> Table:
        matrix = self._matrix()
        barcodes, features = self._sibling("barcodes"), self._sibling("features") or self._sibling("genes")
        if barcodes and features:
            return self._tenx_table(matrix, barcodes, features)
        if barcodes or features:
            absent = "features.tsv" if barcodes else "barcodes.tsv"
            raise InputError(
                f"{self.source} is a 10x matrix, but {absent} is not beside it. Copy all three files to one folder."
            )
        return replace(matrix_table(matrix, self.source, owned=True), format="matrix market")

    def _matrix(self) -> Matrix:
        from scipy.io import mminfo, mmread

        with self.file.stream() as stream:
            text = stream.remainder(ending=b"\n")
        with damage_reported(self.source, self.kind):
            if b"\0" in text:
                raise ValueError("it holds binary data")
            _, _, entries, *_ = mminfo(io.BytesIO(text))
            if entries >= len(text):
                raise ValueError(f"it promises {entries:,} entries in {len(text) - 1:,} bytes")
            return mmread(io.BytesIO(text), spmatrix=False)

    def _sibling(self, kind: str) -> Path | None:
        """GEO puts a sample's name before each of the three file names."""
        path = Path(self.source)
        if not (match := _MATRIX_FILE.fullmatch(path.name)):
            return None
        siblings = (path.with_name(f"{match[1]}{kind}.tsv{ending}") for ending in (".gz", ""))
        return next(filter(Path.is_file, siblings), None)

    def _tenx_table(self, matrix: Matrix, barcodes: Path, features: Path) -> Table:
        """The matrix has genes in rows and cells in columns."""
        genes = _read_list(features, matrix.shape[0], "rows")
        cells = _read_list(barcodes, matrix.shape[1], "columns")
        matrix, kept, findings = _only_genes(matrix, genes.lines)
        table = matrix_table(matrix.T, str(features.parent), owned=True)
        table = with_names(table, "barcode", [cell[0] for cell in cells.lines], [gene[0] for gene in kept])
        symbols = (gene[1] if len(gene) > 1 else gene[0] for gene in kept)
        return replace(
            table,
            format="10x",
            hint="expression",
            display_names=dict(zip(table.slots, symbols, strict=True)),
            is_transposed=True,
            paths=(barcodes, features),
            sha256=hashlib.sha256((self.file.digest() + genes.sha256 + cells.sha256).encode()).hexdigest(),
        ).noting(Finding("orientation_format", {"format": "10x"}), *findings)


def matrix_in(folder: Path) -> Path:
    """The matrix file of a 10x folder."""
    shown = (path for path in folder.iterdir() if not path.name.startswith("._"))
    found = sorted(path for path in shown if _MATRIX_FILE.fullmatch(path.name))
    if len({_MATRIX_FILE.sub(r"\1", path.name) for path in found}) != 1:
        holds = f"several matrices: {listed([path.name for path in found])}" if found else "no matrix.mtx from 10x"
        raise InputError(f"{folder} is a folder with {holds}. Name the file to read.")
    return found[0]


class _List(NamedTuple):
    lines: list[list[str]]
    sha256: str


def _read_list(path: Path, expected: int, direction: str) -> _List:
    with open_bytes(path) as stream:
        lines = stream.remainder().decode("utf-8-sig", "replace").strip().splitlines()
    if len(lines) != expected:
        raise InputError(
            f"{path} has {len(lines):,} lines, but the matrix has {expected:,} {direction}. "
            "Use the three files of one 10x run."
        )
    return _List([line.split("\t") for line in lines], stream.sha256)


def _only_genes(matrix: Matrix, features: list[list[str]]) -> tuple[Matrix, list[list[str]], list[Finding]]:
    """Without antibodies and other kinds of feature, unless there is nothing else."""
    from scipy.sparse import csr_array

    kinds = [feature[2] if len(feature) > 2 else _GENES for feature in features]
    is_gene = np.array([kind == _GENES for kind in kinds])
    if is_gene.all() or not is_gene.any():
        return matrix, features, []
    finding = Finding("read_other_features", about(sorted(set(kinds) - {_GENES}), features=int((~is_gene).sum())))
    return csr_array(matrix)[is_gene], list(compress(features, is_gene)), [finding]
