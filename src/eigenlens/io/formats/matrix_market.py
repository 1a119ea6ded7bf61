"""Matrix Market files, by themselves or with the barcodes and features of a 10x run beside them."""

import hashlib
import io
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from eigenlens.arrays import Matrix
from eigenlens.errors import InputError
from eigenlens.io.convert.matrices import matrix_table
from eigenlens.io.convert.tenx import GENES, Features, tenx_table
from eigenlens.io.file import damage_reported, open_bytes
from eigenlens.io.reader import WholeReader
from eigenlens.io.table import Table, listed

_MATRIX_FILE = re.compile(r"(.*?)(matrix)?\.mtx(\.gz)?", re.IGNORECASE)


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
        from scipy.sparse import csr_array

        genes = _read_list(features, matrix.shape[0], "rows")
        cells = _read_list(barcodes, matrix.shape[1], "columns")
        described = Features(
            ids=[line[0] for line in genes.lines],
            symbols=[line[1] if len(line) > 1 else line[0] for line in genes.lines],
            kinds=[line[2] if len(line) > 2 else GENES for line in genes.lines],
        )
        values = described.only_genes(csr_array(matrix.T))
        table = tenx_table(values, [cell[0] for cell in cells.lines], described, str(features.parent))
        sha256 = hashlib.sha256((self.file.digest() + genes.sha256 + cells.sha256).encode()).hexdigest()
        return replace(table, paths=(barcodes, features), sha256=sha256)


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
