"""Files as a source: `PCA(10).fit(scan("x.parquet"))`."""

import os
import warnings
from collections.abc import Iterable, Sequence

import numpy as np

from eigenlens.data.infer import vocabulary as column_words
from eigenlens.data.infer.roles import numeric_ids
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.opening import find_files, open_files
from eigenlens.io.reader import Reader
from eigenlens.io.scan import Scan
from eigenlens.io.table import Table, about, listed
from eigenlens.language import language
from eigenlens.options import FileOptions
from eigenlens.sources.capacity import byte_count

PathLike = str | os.PathLike[str]


def scan(
    path: PathLike | Iterable[PathLike],
    *,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    memory: int | str | None = None,
    layer: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
) -> Scan:
    r"""CSV, Parquet, .npy or .h5ad files as one table with samples in rows, read in pieces on each pass.

    Only the first rows are read here. Memory does not grow with the files, which must not change meanwhile.

    Parameters
    ----------
    path : path or list of paths
        A file, a pattern such as "part-*.parquet", a folder of Parquet files, or a list of those.
    columns : list of str, optional
        The columns to use, by name or by number from 1. By default all that hold or spell numbers, except a row
        index and ids.
    ignore : list of str, optional
        The columns to leave out.
    memory : int or str, optional
        What a fit may use, in bytes or as text such as "2GB". By default half of the machine's or container's.
    layer : str, optional
        The layer of an .h5ad file, in place of ``X``.
    delimiter, decimal, encoding : str, optional
        For text, where they cannot be worked out.
    header : int, optional
        For text, the line of the column names from 1, or 0 for none.

    Returns
    -------
    Scan
        A source that estimators, `analyze`, `project` and `compress` take in place of an array. Its ``names`` are
        those of the columns used. Asking for its ``shape`` costs a pass over text files, unless one has been made.

    Raises
    ------
    InputError
        If a file is missing or damaged, lacks a column, or can only be loaded whole, as a workbook can.

    Warns
    -----
    UserWarning
        If a column of ids is left out, or text is read as numbers, without `columns` having asked for it.

    Examples
    --------
    >>> from pathlib import Path
    >>> import eigenlens
    >>> _ = Path("part-1.csv").write_text("site,depth,area\nnorth,1.5,20\nsouth,4.5,12\n")
    >>> _ = Path("part-2.csv").write_text("site,depth,area\nnorth,3.0,35\nsouth,7.0,17\n")
    >>> source = eigenlens.scan("part-*.csv")
    >>> source.names
    ['depth', 'area']
    >>> eigenlens.PCA(1).fit(source).mean_.tolist()
    [4.0, 21.0]
    """
    options = FileOptions(
        sheet=layer, delimiter=delimiter, decimal=decimal, encoding=encoding, header=header, cube=False
    )
    files, budget = open_files(find_files(path), options), byte_count(memory, "memory")
    ignored = {name for text in _as_list(ignore) for name in _find_in_any(files, text)}
    if columns is None:
        return _scan_of_measurements(files, ignored, budget)
    named = [name for text in _as_list(columns) for name in files[0].blank.find_all(text, "columns")]
    return Scan(files, [name for name in named if name not in ignored], budget)


def _as_list(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _find_in_any(files: list[Reader], ignored: str) -> list[str]:
    return next((file for file in files if ignored in file.blank.names), files[0]).blank.find_all(ignored, "ignore")


def _scan_of_measurements(files: list[Reader], ignored: set[str], budget: int | None) -> Scan:
    """With a warning for each guess."""
    first = files[0]
    usable = {*first.numeric, *first.spellings} - first.row_names - ignored
    source = Scan(files, [name for name in first.blank.names if name in usable], budget)
    _require_no_others(files, {*source.picked, *ignored})
    ids = _ids_among(first, source.picked)
    if 0 < len(ids) < source.width:
        _warn("scan_ids", ids)
        source = source.with_columns([name for name in source.picked if name not in ids])
        source.ids = ids
    if spelt := [name for name in source.picked if name in first.spellings]:
        _warn("scan_text", spelt)
    return source


def _warn(code: str, names: list[str]) -> None:
    """From the line that called `scan`."""
    warnings.warn(Finding(code, about(names)).message(language(None)), UserWarning, stacklevel=4)


def _require_no_others(files: list[Reader], known: set[str]) -> None:
    for file in files[1:]:
        if others := [name for name in file.default_columns if name not in known]:
            raise InputError(
                f"{file.source} has numbers in a column named {listed(others)}, and {files[0].source} does not. "
                "Every file needs the same numeric columns: correct it, or leave the column out with ignore=[...]."
            )


def _ids_among(file: Reader, names: list[str]) -> list[str]:
    """Only likely columns are read, as each costs a Parquet reader a page and a dictionary."""
    if file.blank.is_matrix:
        return []
    likely = [name for at, name in enumerate(names) if at < 2 or column_words.ID.fullmatch(column_words.words(name))]
    try:
        numbers = file.first_numbers(likely).astype(np.float64)
    except (InputError, StopIteration):
        return []  # the first pass says what is wrong
    return numeric_ids(Table(file.source, likely, numbers, unnamed=file.blank.unnamed), names)
