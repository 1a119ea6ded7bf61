"""Tables that were read once, kept for the next analysis."""

import copy
from dataclasses import replace
from pathlib import Path

import numpy as np

from eigenlens.io.file import Progress
from eigenlens.io.reading import read_file
from eigenlens.io.table import Table
from eigenlens.options import FileOptions
from eigenlens.sources.capacity import memory_budget

MOST_TABLES = 4  # the data, a sample sheet read in two ways, and a table of names
BUDGET_SHARE = 0.25  # the rest is for the analysis, which works on a copy


class Shelf:
    def __init__(self) -> None:
        self._tables: dict[tuple[object, ...], Table] = {}  # the longest unused comes first

    def read(self, path: Path, options: FileOptions, progress: Progress | None) -> Table:
        """A table of the caller's own, since an analysis uses its table up."""
        try:
            key = _key(path, options)
        except OSError:  # reading says what is wrong
            return read_file(path, options, progress)
        table = self._tables.pop(key, None) or read_file(path, options, progress)
        room = BUDGET_SHARE * memory_budget()
        if _bytes(table) > room:
            return table
        self._tables[key] = table
        while len(self._tables) > MOST_TABLES or sum(map(_bytes, self._tables.values())) > room:
            del self._tables[next(iter(self._tables))]
        return _copied(table)


def _key(path: Path, options: FileOptions) -> tuple[object, ...]:
    """A file that was saved anew is read again."""
    status = path.stat()
    how = (getattr(options, name) for name in FileOptions.declarations())
    return (path, status.st_ino, status.st_mtime_ns, status.st_size, *how)


def _bytes(table: Table) -> int:
    numbers = table.numbers
    return numbers.nbytes if isinstance(numbers, np.ndarray) else numbers.data.nbytes + 4 * numbers.nnz


def _copied(table: Table) -> Table:
    return replace(
        table,
        names=list(table.names),
        numbers=copy.deepcopy(table.numbers),  # in the same order in memory, on which the last bits depend
        texts={name: cells.copy() for name, cells in table.texts.items()},
        integers={name: cells.copy() for name, cells in table.integers.items()},
        row_facts=table.row_facts and _copied(table.row_facts),
    )
