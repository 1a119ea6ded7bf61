"""Telling a table that was computed from samples: correlations, covariances or distances, whole or one triangle."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.io.table import Table, made_unique, numbers_in
from eigenlens.options import Reading

Kind = Literal["correlation", "covariance", "distance"]

SMALLEST, CHECKED_ROWS = 3, 200
MOST_EXTRA = 10  # rows or columns beside the matrix, such as means and labels
AGREEING = 0.95  # of the pairs, since a published table may have a misprint
_COEFFICIENT = re.compile(r"Pearson Correlation|Correlation Coefficient|(皮尔逊|Pearson ?)相关性|相关系数")
RELIABLE = 0.6  # the least of the figures that a paper prints on the diagonal of its correlations
_STARS = re.compile(r"[*†]+$")  # of significance
_NOT_A_LETTER = re.compile(r"^\(?\d+[.)]\s+|^X(?=\d)|[\W_]")  # a row's number, and what R changes in a header


class _Layout(NamedTuple):
    """Where each variable is. Without its diagonal, a triangle lacks the first one's row and the last one's column."""

    names: list[str]
    rows: list[int | None]
    columns: list[str | None]
    by_name: bool
    naming: str | None  # the column with the names


@dataclass(frozen=True, eq=False)
class Square:
    table: Table
    names: list[str]
    cells: Array  # with NaN in the gaps
    kind: Kind | None  # None if it is symmetric, but none of these
    others: list[str]  # the columns beside it, where each row is one of its own


class IsMatrix(InputError):
    """An analysis catches it, and decomposes the matrix."""

    def __init__(self, square: Square) -> None:
        super().__init__(f"{square.table.source} is a matrix, not a table of samples.")
        self.square = square


def refuse_matrix(table: Table, options: Reading, asked: str | None) -> None:
    """Unless the table is one of samples. `asked` is --matrix. Saying where the samples are settles it too."""
    if asked == "no" or (asked is None and (options.samples_in or options.pivot or table.samples_in)):
        return
    table = _only_coefficients(table)
    if (layout := _layout(table, SMALLEST if asked is None else 2)) is None:
        if asked:
            raise InputError(
                f"{table.source} has {table.n_rows:,} rows and {len(table.slots):,} columns of numbers, and --matrix "
                "needs as many of each. Give the rows the same names as the columns."
            )
        return
    some = list(range(0, len(layout.names), len(layout.names) // CHECKED_ROWS + 1))
    if asked is None and not is_matrix(_cells(table, layout, some), has_its_names=layout.by_name):
        return
    cells = _cells(table, layout, list(range(len(layout.names))))
    kind: Kind | None = asked or kind_of(cells)  # type: ignore[assignment]
    own = {layout.naming, *layout.columns}
    others = [name for name in table.names if name not in own and None not in layout.rows]
    raise IsMatrix(
        Square(table, made_unique(layout.names)[0], cells, kind, others if len(cells) == table.n_rows else [])
    )


def is_matrix(cells: Array, *, has_its_names: bool = False) -> bool:
    """A table of cohorts by month is a triangle too. A paper may print two groups' correlations in one matrix."""
    if not _is_symmetric(cells):
        return bool((cells.diagonal() == 1).all() and (abs(cells) <= 1).all() and np.mean(cells % 1 > 0) > 0.5)
    is_whole = np.isfinite(cells).mean() > 0.9
    return has_its_names or is_whole or kind_of(cells) is not None or bool(np.nanmax(abs(cells)) <= 1)


def _only_coefficients(table: Table) -> Table:
    """SPSS's table of correlations has rows of p-values and counts between theirs."""
    for cells in table.texts.values() if table.n_rows <= 3 * len(table.names) else ():
        if SMALLEST <= len(rows := np.flatnonzero([bool(_COEFFICIENT.fullmatch(cell)) for cell in cells])) < len(cells):
            return table.take_rows(rows)
    return table


def _is_symmetric(cells: Array) -> bool:
    """Or whether only one triangle is filled."""
    below, above = cells[np.tril_indices(len(cells), -1)], cells.T[np.tril_indices(len(cells), -1)]
    if np.isnan(below).all() or np.isnan(above).all():
        filled = np.fmax(below, above)
        agrees = np.isfinite(filled).mean() >= AGREEING
    else:
        filled, is_known = below, np.isfinite(below) & np.isfinite(above)
        agrees = is_known.mean() > 0.5 and np.isclose(below, above, 1e-3, 0)[is_known].mean() >= AGREEING
    # A mostly empty table agrees with its mirror image too.
    return bool(agrees and np.unique(filled, return_counts=True)[1].max() <= 0.8 * len(filled))


def kind_of(cells: Array) -> Kind | None:
    diagonal, others = cells.diagonal(), cells[~np.eye(len(cells), dtype=bool) & np.isfinite(cells)]
    known = diagonal[np.isfinite(diagonal)]
    are_small = abs(others).max() <= 1
    if not len(known):  # small positive figures could be either
        return (
            "correlation" if are_small and others.min() < 0 else None if are_small or others.min() < 0 else "distance"
        )
    if np.allclose(known, 1, atol=1e-3) and are_small:
        return "correlation"
    if are_small and (abs(known) >= RELIABLE).all() and (abs(known) <= 1).all():
        return None  # variances, or reliabilities beside correlations
    if not known.any():
        return "distance" if others.min() >= 0 and np.mean(others == 0) < 0.1 else None
    with np.errstate(all="ignore"):
        is_bounded = (known >= 0).all() and not (
            abs(cells) > 1.01 * np.sqrt(diagonal) * np.sqrt(diagonal[:, None])
        ).any()
    return "covariance" if is_bounded else None


def _layout(table: Table, smallest: int) -> _Layout | None:
    is_squarish = abs(len(table.names) - table.n_rows) <= MOST_EXTRA
    if not (is_squarish and isinstance(table.numbers, np.ndarray)):
        return None
    layout = _by_name(table) or _by_position(table)
    return layout if layout and len(layout.names) >= smallest else None


def _by_name(table: Table) -> _Layout | None:
    """The names of the rows need not come first. SPSS has a column before them that says what each holds."""
    for naming in dict.fromkeys([table.names[0], *list(table.texts)[:MOST_EXTRA]]):
        written, offered = table.texts_of(naming).tolist(), [name for name in table.names if name != naming]
        by_spelling = {_plain(name): name for name in offered}
        columns = [by_spelling.pop(_plain(name), None) for name in written]
        rows: list[int | None] = [row for row, column in enumerate(columns) if column]
        if len(rows) < max(2, table.n_rows - MOST_EXTRA, table.n_rows / 2):
            continue
        if offered[1:] == columns[:-1] and columns[-1] is None:
            return _Layout(
                [offered[0], *written], [None, *range(table.n_rows)], [*offered, None], by_name=True, naming=naming
            )
        if offered[:-1] == columns[1:] and columns[0] is None:
            return _Layout(
                [*written, offered[-1]], [*range(table.n_rows), None], [None, *offered], by_name=True, naming=naming
            )
        names = [name for name, column in zip(written, columns, strict=True) if column]
        return _Layout(names, rows, [column for column in columns if column], by_name=True, naming=naming)
    return None


def _by_position(table: Table) -> _Layout | None:
    """A paper numbers its columns, and puts means and deviations before them."""
    has_names = table.names[0] in table.texts or len(table.names) == table.n_rows + 1
    offered = table.names[1:] if has_names else table.names
    numbers = [str(number) for number in range(1, table.n_rows + 1)]
    numbered = {_plain(name): name for name in offered}
    columns: list[str | None] = [*offered]
    if has_names and all(number in numbered for number in numbers[:-1]):
        columns = [numbered.get(number) for number in numbers]
    if len(columns) != table.n_rows:
        return None
    names = table.texts_of(table.names[0]).tolist() if has_names else offered
    return _Layout(names, [*range(table.n_rows)], columns, by_name=False, naming=table.names[0] if has_names else None)


def _plain(name: str) -> str:
    return _NOT_A_LETTER.sub("", name).casefold()


def _cells(table: Table, layout: _Layout, chosen: list[int]) -> Array:
    rows = np.array([-1 if (row := layout.rows[i]) is None else row for i in chosen])
    with_text = {cell.column for cell in table.odd_cells} | table.texts.keys()
    cells = np.full((len(chosen), len(chosen)), np.nan)
    for place, name in enumerate(layout.columns[i] for i in chosen):
        if name in with_text:
            cells[:, place] = numbers_in((_STARS.sub("", text) for text in table.texts_of(name)[rows]), table.decimal)
        elif name is not None:
            cells[:, place] = table.numbers[rows, table.slots[name]]
    cells[rows < 0] = np.nan
    for triangle in np.triu_indices(len(cells), 1), np.tril_indices(len(cells), -1):
        if layout.by_name and not np.nan_to_num(cells[triangle]).any():  # some programs fill the other half with 0
            cells[triangle] = np.nan
    return cells
