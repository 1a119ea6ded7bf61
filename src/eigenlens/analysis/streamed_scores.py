"""The last pass over files too large to hold: every row's scores and distances, kept in temporary files."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from eigenlens.analysis.incomplete import estimated_zeros
from eigenlens.analysis.outcome import AnalysisModel
from eigenlens.analysis.parts.outliers import OutlierPart
from eigenlens.analysis.statistics.outliers import EXPLAINED_ROWS
from eigenlens.analysis.streamed_survey import Keeper, Rows
from eigenlens.analysis.streamed_table import StreamedTable, kept_rows
from eigenlens.data.census import Gaps
from eigenlens.data.dataset import Dataset
from eigenlens.findings import Language
from eigenlens.io.scratch import ScratchFile, Stored
from eigenlens.io.write.tables import Columns, by_component, named_rows
from eigenlens.prepare.preparation import Prepared
from eigenlens.stats.outliers.measures import Distances

ROWS_WRITTEN_AT_ONCE = 50_000


class Scored:
    """`farthest` holds the rows of largest T2 and of largest SPE, among which the worst lie whatever the limits.

    The rows are `seen` if the model was fitted to them.
    """

    def __init__(self, table: StreamedTable, work: Prepared, model: AnalysisModel, *, seen: bool = True) -> None:
        self.model, self.gaps = model, Gaps(len(work.dataset.feature_names))
        self.zeros = np.zeros(len(work.dataset.feature_names), np.int64)
        self._header = work.dataset.id_name or "id"
        self._blocks, *measures = (ScratchFile("The rows' scores") for _ in range(3 if model.limits else 1))
        self._stored: list[Stored] = []
        keepers = [Keeper(EXPLAINED_ROWS) for _ in measures]
        for start, batch in table.files.batches("step_scoring"):
            places = np.arange(start, start + batch.n_rows)
            if not len(rows := kept_rows(work, places)):
                continue
            dataset = table.prepared(work, batch, places)
            self.gaps.add(places[rows], dataset)
            dataset = model.completed(dataset)
            self.zeros += estimated_zeros(dataset)
            tables, distances = _measured(model, dataset, seen=seen)
            for distance, file, keeper in zip(distances, measures, keepers, strict=True):
                file.append(distance)
                keys = np.full(batch.n_rows, np.inf)
                keys[rows] = -distance
                keeper.offer(start, batch, keys)
            self._stored.append(self._blocks.store((dataset.sample_ids, tables)))
        self.table_names = list(tables)
        mapped = [file.mapped(np.float64) for file in measures]
        self.distances = Distances(*mapped) if mapped else None
        self.farthest: list[Rows] = [keeper.kept() for keeper in keepers]

    def table(self, name: str) -> Iterator[Columns]:
        for _, ids, parts in self._read(name):
            yield named_rows(self._header, ids, {key: _joined([part[key] for part in parts]) for key in parts[0]})

    def outlier_table(self, outliers: OutlierPart, lang: Language) -> Iterator[Columns]:
        """`outliers` is of all the rows."""
        for rows, ids, _ in self._read("scores"):
            explanations = [""] * len(ids)
            for worst in outliers.worst:
                if rows.start <= worst.row < rows.stop:
                    explanations[worst.row - rows.start] = "; ".join(part.message(lang) for part in worst.explanation)
            columns = {"t2": outliers.t2[rows], "spe": outliers.spe[rows], "outlier": outliers.flagged[rows]}
            yield named_rows(self._header, ids, {**columns, "explanation": explanations})

    def _read(self, name: str) -> Iterator[tuple[slice, list[str], list[Columns]]]:
        start, ids, parts = 0, [], []
        for stored in self._stored:
            more_ids, tables = self._blocks.load(stored)
            ids += more_ids
            parts.append(tables[name])
            if len(ids) >= ROWS_WRITTEN_AT_ONCE or stored == self._stored[-1]:
                yield slice(start, start + len(ids)), ids, parts
                start, ids, parts = start + len(ids), [], []


def _measured(model: AnalysisModel, dataset: Dataset, *, seen: bool) -> tuple[dict[str, Columns], tuple[Any, ...]]:
    """The rows' tables by name, and their distances if the model has limits for them."""
    scores, distances = model.measured(dataset, seen=seen)
    tables = {"scores": by_component(scores[:, : model.n_scores or None], model.prefix)}
    if hasattr(model.projector, "predictions"):
        tables["predictions"] = model.projector.predictions(dataset.values)
    return tables, distances or ()


def _joined(parts: list[Any]) -> Any:
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else list(chain.from_iterable(parts))
