"""An analysis of a matrix. It saves no model, since a matrix does not say how to place a new sample."""

from dataclasses import replace

import numpy as np

from eigenlens.analysis.method import Outcome
from eigenlens.arrays import Array
from eigenlens.data.matrix import AGREEING, IsMatrix, Square
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.table import about, listed
from eigenlens.matrices.coordinates import principal_coordinates
from eigenlens.matrices.covariances import components_of
from eigenlens.options import FileOptions, Options, flag

MOST_ROWS = 20_000  # whose decomposition takes a quarter of an hour, and 13 GB
LARGEST = 1e70  # whose square can be squared again
_OF_ANY = {"k", "matrix", "memory", "xlsx", "lang", *FileOptions.declarations()}
_OF_DISTANCES = {"samples", "label", "ignore", "exclude_rows"}
_OF_COVARIANCES = {"n_samples", "scale", "ignore", "varimax", "promax", "oblimin"}


def run(found: IsMatrix, options: Options, command: str) -> Outcome:
    square = found.square
    _check(square, options)
    cells, findings = _symmetric(square)
    findings.insert(0, Finding(f"matrix_{square.kind}" + ("_asked" if options.matrix else "")))
    summarise = principal_coordinates if square.kind == "distance" else components_of
    return Outcome(summarise(replace(square, cells=cells), options, command, findings), None)


def _check(square: Square, options: Options) -> None:
    source = square.table.source
    if square.kind is None:
        raise InputError(
            f"{source} is a symmetric matrix, not a table of samples, and its values do not show of what. Say so with "
            "--matrix correlation, covariance or distance. To take its rows as samples, use --matrix no."
        )
    taken = _OF_ANY | (_OF_DISTANCES if square.kind == "distance" else _OF_COVARIANCES)
    if others := [name for name in options.chosen() if name not in taken]:
        raise InputError(
            f"{source} is a {square.kind} matrix, for which {flag(others[0])} has no meaning. Drop it, or take the "
            "rows as samples with --matrix no."
        )
    if len(square.names) > MOST_ROWS:
        raise InputError(
            f"{source} has {len(square.names):,} rows, and a matrix may have {MOST_ROWS:,}. Take a sample."
        )


def _symmetric(square: Square) -> tuple[Array, list[Finding]]:
    """With each gap filled from its mirror image, and the mean of the two where they differ."""
    cells, source = np.where(np.isnan(square.cells), square.cells.T, square.cells), square.table.source
    findings = []
    if square.kind == "correlation" and (is_other := abs(cells.diagonal()) < 1 - 1e-3).any():
        findings.append(Finding("matrix_diagonal_replaced"))
        cells[is_other, is_other] = 1
    if square.kind != "covariance":
        np.fill_diagonal(cells, np.nan_to_num(cells.diagonal(), nan=1 if square.kind == "correlation" else 0))

    def pairs(marks: Array) -> list[str]:
        return [f"{square.names[i]} × {square.names[j]}" for i, j in np.argwhere(np.tril(marks))[:1000].tolist()]

    if gaps := pairs(~(abs(cells) < LARGEST)):
        raise InputError(f"{source} has no usable number for {listed(gaps)}. A matrix needs one for every pair.")
    if wrong := pairs(_out_of_range(cells, square.kind)):
        raise InputError(f"{source} has values that no {square.kind} matrix has, for {listed(wrong)}. Check --matrix.")
    differ = ~np.isclose(cells, cells.T, 1e-3, 1e-9 * abs(cells).max())
    if differ.mean() > 2 * (1 - AGREEING):
        raise InputError(f"{source} is not symmetric, as for {listed(pairs(differ))}. Keep one triangle of it.")
    findings += [Finding("matrix_uneven", about(pairs(differ)), "problem")] if differ.any() else []
    return (cells + cells.T) / 2, findings


def _out_of_range(cells: Array, kind: str | None) -> Array:
    is_diagonal = np.eye(len(cells), dtype=bool)
    if kind == "correlation":
        return np.where(is_diagonal, abs(cells - 1), abs(cells) - 1) > 1e-3
    rounding = 1e-6 * abs(cells).max()
    return (
        (cells < -rounding) | (is_diagonal & (cells > rounding)) if kind == "distance" else is_diagonal & (cells <= 0)
    )
