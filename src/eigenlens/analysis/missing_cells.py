"""Cells that look filled but hold no reading: text among numbers, infinities and codes such as -999."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.table import OddCell, about

_REPORTED_COLUMNS = 5
_CHECKED_CELLS = 2**17
_MISSING_CODES = (-999, -9999)


def odd_cell_findings(cells: Sequence[OddCell]) -> list[Finding]:
    by_column = defaultdict(list)
    for cell in cells:
        by_column[cell.column].append(cell)
    findings = []
    for column, found in list(by_column.items())[:_REPORTED_COLUMNS]:
        places = [cell.line or cell.row + 1 for cell in found]
        params = about(places, column=column, texts=list(dict.fromkeys(cell.text[:40] for cell in found))[:5])
        findings.append(Finding("cells_on_lines" if found[0].line else "cells_in_rows", params, "problem"))
    if others := list(by_column)[_REPORTED_COLUMNS:]:
        count = sum(len(by_column[column]) for column in others)
        findings.append(Finding("cells_elsewhere", about(others, cells=count), "problem"))
    return findings


def finite_values(
    values: Any, owned: bool, ids: list[str], names: list[str], source: str
) -> tuple[Any, bool, list[Finding]]:
    """Infinities become missing cells, as they do in a text file."""
    if not isinstance(values, np.ndarray):
        if not np.isfinite(values.data).all():
            entry = int(np.argmin(np.isfinite(values.data)))
            row = int(np.searchsorted(values.indptr, entry, "right")) - 1
            raise InputError(
                f"{source}: {names[values.indices[entry]]} of sample {ids[row]} is {values.data[entry]}. "
                "A sparse matrix cannot have missing cells: replace them, or give a dense table."
            )
        return values, owned, []
    stored = values.T if values.flags.f_contiguous else values
    step = max(1, _CHECKED_CELLS // stored.shape[1])
    if not any(np.isinf(stored[start : start + step]).any() for start in range(0, len(stored), step)):
        return values, owned, []
    rows, columns = np.nonzero(np.isinf(values))
    values = values if owned else values.copy()
    values[rows, columns] = np.nan
    params = {"count": len(rows), "column": names[columns[0]], "sample": ids[rows[0]]}
    return values, True, [Finding("cells_infinite", params, "problem")]


def without_missing_codes(
    values: Array, owned: bool, names: list[str], kept: Sequence[str]
) -> tuple[Array, bool, list[Finding]]:
    """-999 is a missing cell in a column whose other values come nowhere near it."""
    lowest = np.fmin.reduce(values, axis=0)
    coded = []
    for column in np.flatnonzero(np.isin(lowest, _MISSING_CODES)):
        is_code = np.isin(values[:, column], _MISSING_CODES)
        if names[column] not in kept and not is_code.all() and not (values[~is_code, column] < -100).any():
            values, owned = values if owned else values.copy(), True
            values[is_code, column] = np.nan
            coded.append(column)
    if not coded:
        return values, owned, []
    params = about([names[column] for column in coded], code=int(lowest[coded[0]]))
    return values, owned, [Finding("cells_coded", params, "problem")]
