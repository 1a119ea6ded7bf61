"""The rows of files too large to hold, prepared anew on each pass of a fit."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from eigenlens.analysis.streamed_table import RowNumbers, StreamedTable, kept_rows
from eigenlens.arrays import Array
from eigenlens.data.dataset import Dataset
from eigenlens.io.pieces import gathered
from eigenlens.io.scan import Scan
from eigenlens.pca.missing.components import filled_at_random
from eigenlens.pca.missing.model import ProbabilisticModel
from eigenlens.prepare.preparation import Preparation, Prepared
from eigenlens.sources.stream import Piece, StreamSource, Workers, piece_bytes


class PreparedScan(StreamSource):
    """Each piece is prepared in the thread or worker that sweeps it."""

    def __init__(
        self, table: StreamedTable, work: Prepared, imputer: ProbabilisticModel | None, workers: Workers | None
    ) -> None:
        self.table, self.work, self.imputer = table, work, imputer
        self.workers, self.memory = workers, table.files.budget
        p = len(work.dataset.feature_names)
        stored = np.result_type(*{part.dtype for part in table.files.parts})
        super().__init__(
            table.n - len(work.dropped), p, np.dtype(float) if work.recipe.changes_values else stored, table.n * p
        )
        self.scan = None
        if not table.may_have_gaps:
            self.scan = Scan(table.files.parts, work.recipe.features, self.memory)
            self.entries, self.scan.workers = self.scan.entries, workers

    def pieces(self) -> Iterator[Piece]:
        start, recipe = 0, self.work.recipe
        needed = recipe if recipe.changes_values or not self.table.is_in_range else None
        for piece in self._raw_pieces():
            self.table.files.progress("step_fitting", start, self.table.n)
            if piece.rows:
                rows = kept_rows(self.work, np.arange(start, start + piece.rows))
                kept = rows if len(rows) < piece.rows else None
                yield Piece(len(rows), partial(_prepared_piece, piece.load, start, kept, needed, self.imputer))
            start += piece.rows

    def require_unchanged(self) -> None:
        for part in self.table.files.parts:
            part.require_unchanged()

    def _raw_pieces(self) -> Iterator[Piece]:
        if self.scan:
            return self.scan.pieces()
        names, files = self.work.recipe.features, self.table.files
        parts = (
            self.table.raw(batch, np.arange(start, start + batch.n_rows), names).values
            for start, batch in files.batches("step_fitting")
        )
        return gathered(parts, piece_bytes(len(names), files.budget))


def _prepared_piece(
    load: Callable[[], Any],
    start: int,
    kept: Array | None,
    recipe: Preparation | None,
    imputer: ProbabilisticModel | None,
) -> Any:
    values = load() if kept is None else load()[kept]
    if recipe is not None:
        values = values if hasattr(values, "ndim") else values[:]
        ids: Any = RowNumbers(start + (np.arange(values.shape[0]) if kept is None else kept))
        values = recipe.apply(Dataset(values, ids, list(recipe.features))).values
    return values if imputer is None else filled_at_random(values, imputer, seed=start)
