"""The last pass over files too large to hold: every row's scores and distances, kept in temporary files."""

import pickle
import tempfile
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from eigenlens.analysis.outcome import Columns
from eigenlens.analysis.statistics.outliers import EXPLAINED_ROWS
from eigenlens.analysis.streamed_source import Steps
from eigenlens.analysis.streamed_survey import Files, Keeper, Rows
from eigenlens.analysis.summary import OutlierPart
from eigenlens.analysis.tables import by_component, named_rows
from eigenlens.arrays import Array
from eigenlens.findings import Language
from eigenlens.model import Decomposition
from eigenlens.stats.outliers import Distances, distances_from_scores

ROWS_WRITTEN_AT_ONCE = 50_000


class Scored:
    """`farthest` holds the rows of largest T2 and of largest SPE, among which the worst lie whatever the limits."""

    def __init__(self, files: Files, steps: Steps, shown: Decomposition, k: int, n_scores: int) -> None:
        self._header = steps.id_name or "id"
        self._blocks, *measures = (self._temporary_file() for _ in range(3))
        self._offsets: list[int] = []
        keepers, kept = [Keeper(EXPLAINED_ROWS) for _ in measures], shown.truncate(k)
        for start, table in files.batches("step_scoring"):
            places = np.arange(start, start + table.n_rows)
            dataset, rows = steps.prepared(table, places), steps.usable(places)
            if not len(rows):
                continue
            scores, norms = scores_with_norms(shown, dataset.values)
            for distance, file, keeper in zip(
                distances_from_scores(kept, scores, norms), measures, keepers, strict=True
            ):
                file.write(distance.tobytes())
                keys = np.full(table.n_rows, np.inf)
                keys[rows] = -distance
                keeper.offer(start, table, keys)
            self._offsets.append(self._blocks.tell())
            pickle.dump((dataset.sample_ids, scores[:, :n_scores]), self._blocks)
        for file in measures:
            file.flush()
        self.distances = Distances(*(np.asarray(np.memmap(file, np.float64, "r")) for file in measures))
        self.farthest: list[Rows] = [keeper.kept() for keeper in keepers]

    def score_table(self) -> Iterator[Columns]:
        for _, ids, scores in self._read():
            yield named_rows(self._header, ids, by_component(scores))

    def outlier_table(self, outliers: OutlierPart, lang: Language) -> Iterator[Columns]:
        """`outliers` is of all the rows."""
        for rows, ids, _ in self._read():
            explanations = [""] * len(ids)
            for worst in outliers.worst:
                if rows.start <= worst.row < rows.stop:
                    explanations[worst.row - rows.start] = "; ".join(part.message(lang) for part in worst.explanation)
            columns = {"t2": outliers.t2[rows], "spe": outliers.spe[rows], "outlier": outliers.flagged[rows]}
            yield named_rows(self._header, ids, {**columns, "explanation": explanations})

    def _read(self) -> Iterator[tuple[slice, list[str], Array]]:
        start, ids, scores = 0, [], []
        for offset in self._offsets:
            self._blocks.seek(offset)
            more_ids, more_scores = pickle.load(self._blocks)  # our own file, which has no name for others to open
            ids += more_ids
            scores.append(more_scores)
            if len(ids) >= ROWS_WRITTEN_AT_ONCE or offset == self._offsets[-1]:
                yield slice(start, start + len(ids)), ids, np.concatenate(scores)
                start, ids, scores = start + len(ids), [], []

    def _temporary_file(self) -> Any:
        file = tempfile.TemporaryFile()  # noqa: SIM115 - the tables are written, or asked for, later
        weakref.finalize(self, file.close)
        return file


def scores_with_norms(model: Decomposition, values: Any) -> tuple[Array, Array]:
    scores, norms = model.transform_with_norms(values)
    scores[:, model.spreads == 0] = 0  # such an axis is arbitrary
    return scores, norms
