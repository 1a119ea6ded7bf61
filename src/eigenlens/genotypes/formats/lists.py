"""PLINK's lists of people and of variants, whose columns are parted by any white space."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from eigenlens.errors import InputError
from eigenlens.genotypes.panel import ID
from eigenlens.genotypes.variants import Variants
from eigenlens.io.file import open_bytes
from eigenlens.io.limits import MAX_LINE_BYTES

_FAM = "FID", ID, "PAT", "MAT", "SEX", "PHENOTYPE"
_BIM = "CHROM", "ID", "CM", "POS", "ALT", "REF"
_BYTES_AT_ONCE = 2**20


def read_people(path: Path) -> dict[str, list[str]]:
    """The columns of a .fam or .psam file."""
    columns = _columns(path, _FAM, None)
    _require(columns, [ID], path)
    return {"PHENOTYPE" if name == "PHENO1" else name: cells for name, cells in columns.items()}


def read_variants(path: Path) -> Variants:
    """A .bim or .pvar file."""
    wanted = [name for name in _BIM if name != "CM"]
    columns = _columns(path, _BIM, wanted)
    _require(columns, wanted, path)
    try:
        positions = np.fromiter(map(int, columns["POS"]), np.int64, len(columns["POS"]))
    except (ValueError, OverflowError):
        positions = np.array(
            [_position(cell, name, path) for cell, name in zip(columns["POS"], columns["ID"], strict=True)]
        )
    return Variants.of(columns["ID"], columns["CHROM"], positions, columns["ALT"], columns["REF"])


def _position(cell: str, name: str, path: Path) -> int:
    """R writes 100000 as 1e+05."""
    try:
        return int(np.int64(int(float(cell))))
    except (ValueError, OverflowError):
        raise InputError(
            f"{path}: the position of variant {name} is {cell[:40]!r}, not a number. Correct it."
        ) from None


def _require(columns: dict[str, list[str]], names: Sequence[str], path: Path) -> None:
    if absent := [name for name in names if name not in columns]:
        raise InputError(f"{path} has no column {absent[0]}. Write the files again with PLINK.")
    if not columns[names[0]]:
        raise InputError(f"{path} is empty. Copy it again, or write the files again with PLINK.")


def _columns(path: Path, usual: Sequence[str], wanted: Sequence[str] | None) -> dict[str, list[str]]:
    """A line that starts with one # names the columns. Without it they are the `usual` ones."""
    names, columns, lines_before = list(usual), dict[str, list[str]](), 0
    for text in _runs_of_lines(path):
        lines = text.splitlines()
        while lines and not columns and lines[0].startswith("#"):
            names = names if lines[0].startswith("##") else lines[0][1:].split()
            lines, lines_before = lines[1:], lines_before + 1
            text = "\n".join(lines)
        cells = text.split()
        if len(cells) != len(names) * len(lines):
            cells = _cells_by_line(lines, len(names), path, lines_before)
        for place, name in enumerate(names if cells else ()):
            if wanted is None or name in wanted:
                columns.setdefault(name, []).extend(cells[place :: len(names)])
        lines_before += len(lines)
    return columns or {name: [] for name in names}


def _cells_by_line(lines: list[str], width: int, path: Path, lines_before: int) -> list[str]:
    """For empty lines, and for cells with spaces in them, as the INFO of a .pvar file may have."""
    cells = []
    for number, line in enumerate(lines, lines_before + 1):
        own = line.split("\t") if line.count("\t") == width - 1 else line.split()
        if own and len(own) < width:
            raise InputError(
                f"{path}, line {number}: it has {len(own)} columns in place of {width}. "
                "If the file is cut short, copy it again."
            )
        cells += own[:width]
    return cells


def _runs_of_lines(path: Path) -> Iterator[str]:
    with open_bytes(path) as stream:
        while data := stream.read(_BYTES_AT_ONCE):
            yield (data + stream.readline(MAX_LINE_BYTES)).decode("utf-8-sig", "replace")
