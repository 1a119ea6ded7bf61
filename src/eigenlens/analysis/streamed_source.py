"""The rows of files too large to hold, prepared anew on each pass."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from eigenlens.analysis.dataset import Dataset
from eigenlens.analysis.preparation import Preparation
from eigenlens.analysis.selection import take_rows
from eigenlens.analysis.streamed_survey import Files
from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.io.scan import Scan
from eigenlens.io.table import Table
from eigenlens.sources.stream import Piece, StreamSource, Workers


class RowNumbers(Sequence[str]):
    """The ids of rows that have none of their own, made only when asked for."""

    def __init__(self, places: Array) -> None:
        self.places = places

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, row: Any) -> Any:
        return str(self.places[row] + 1)

    def __iter__(self) -> Iterator[str]:
        return map(str, (self.places + 1).tolist())


@dataclass(frozen=True)
class Steps:
    """From raw rows to prepared ones."""

    source: str
    id_name: str | None
    recipe: Preparation
    dropped: Array  # rising places of the rows that hold nothing to analyse

    def raw(self, table: Table, places: Array) -> Dataset:
        """The columns that the recipe reads, in some rows of the files."""
        ids: Any = RowNumbers(places)
        if self.id_name is not None:
            ids = [cell or ids[row] for row, cell in enumerate(table.texts_of(self.id_name).tolist())]
        names = list(self.recipe.features)
        values, owned = replace(table, owns_numbers=False).take_numbers(names)
        return Dataset(values, ids, names, source=table.source, id_name=self.id_name, owns_values=owned)

    def usable(self, places: Array) -> Array:
        """Positions of the rows, at these rising places, that are not dropped."""
        nearby = slice(*np.searchsorted(self.dropped, [places[0], places[-1] + 1]))
        return np.flatnonzero(~np.isin(places, self.dropped[nearby]))

    def prepared(self, table: Table, places: Array) -> Dataset:
        dataset = take_rows(self.raw(table, places), self.usable(places))
        return self.recipe.apply(dataset) if len(dataset.sample_ids) else dataset


class PreparedScan(StreamSource):
    """The prepared rows as a source. Each piece is prepared in the thread or worker that sweeps it."""

    def __init__(self, files: Files, steps: Steps, n: int, workers: Workers | None) -> None:
        self.files, self.steps, self.workers, self.memory = files, steps, workers, files.budget
        recipe = steps.recipe
        self.scan = Scan(files.parts, recipe.features, files.budget)
        p = self.scan.width if recipe.fitted is None else len(recipe.fitted)
        dtype = np.dtype(float) if recipe.changes_values else np.result_type(*{part.dtype for part in files.parts})
        super().__init__(n - len(steps.dropped), p, dtype, n * p)
        self.entries, self.scan.workers = self.scan.entries, workers

    def pieces(self) -> Iterator[Piece]:
        start, total = 0, self.scan.shape[0]
        recipe = self.steps.recipe if self.steps.recipe.changes_values else None
        for piece in self.scan.pieces():
            self.files.progress("step_fitting", start, total)
            if piece.rows:
                rows = self.steps.usable(np.arange(start, start + piece.rows))
                kept = rows if len(rows) < piece.rows else None
                yield Piece(len(rows), partial(_prepared_piece, piece.load, kept, recipe))
            start += piece.rows

    def require_unchanged(self) -> None:
        self.scan.require_unchanged()


def _prepared_piece(load: Callable[[], Any], kept: Array | None, recipe: Preparation | None) -> Any:
    values = load() if kept is None else load()[kept]
    if recipe is None:
        return values
    values = values if hasattr(values, "ndim") else values[:]
    ids: Any = RowNumbers(np.arange(values.shape[0]))
    return recipe.apply(Dataset(values, ids, list(recipe.features))).values


def refusal(source: str, what: str, way_out: str) -> InputError:
    return InputError(
        f"{source} is read in pieces, and {what} needs all the rows at once. {way_out}, or give one file and a "
        "--memory large enough to hold it."
    )
