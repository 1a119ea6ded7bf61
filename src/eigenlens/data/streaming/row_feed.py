"""Streaming files whose rows are the samples."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch, LazyLabels, items_at
from eigenlens.data.cells import Cells
from eigenlens.data.codes import Codes
from eigenlens.data.interpretation import Interpretation, Joined
from eigenlens.data.samples_in_rows import SamplesInRows, label_like, whole_label
from eigenlens.data.streaming.files import Files
from eigenlens.data.streaming.rows import Feed, StreamedRows
from eigenlens.data.streaming.survey import SAMPLE_BYTES, Excerpt, Survey, with_extremes
from eigenlens.findings import Finding
from eigenlens.io.pieces import gathered
from eigenlens.io.scan import Scan
from eigenlens.sources.stream import Piece, piece_bytes
from eigenlens.stats.labels import Label


def stream_rows(files: Files, survey: Survey, understood: Interpretation) -> StreamedRows:
    joined = Joined()
    if understood.match and (column := understood.match.data_column):
        ids = [cell for _, table in files.tables("step_surveying") for cell in table.texts_of(column).tolist()]
        joined = understood.join_sheet(ids, files.name)
    feed = _RowFeed(files, survey, understood)
    sample, on_table = feed.reader.sample(survey.sample.places, Cells(), renames_repeats=False)
    feed.find_codes(sample.values)
    sample, on_labels = understood.describe(feed.codes.blanked(sample), joined)
    feed.on_table, feed.on_labels = on_table, on_labels
    feed.sample_labels, feed.whole_labels = sample.labels, dict(joined.labels)
    sample = replace(sample, schema=replace(sample.schema, source=files.name, room=max(files.budget, SAMPLE_BYTES)))
    return StreamedRows(feed, sample, np.arange(len(feed.names)), len(sample))


class _RowFeed(Feed):
    on_table: list[Finding]
    on_labels: list[Finding]
    sample_labels: Mapping[str, Label]  # which show what labels there are, and of what kind
    whole_labels: dict[str, Label]  # those that are known for every sample

    def __init__(self, files: Files, survey: Survey, understood: Interpretation) -> None:
        self.reader, self._columns = SamplesInRows(understood), understood.columns
        self.files, self.count, self.names = files, survey.n_rows, self.reader.features
        self._excerpts = survey.retyped_tables(self._columns, understood.blanked, understood.in_numbers)
        self._on_cells: list[Finding] | None = None
        stored = survey.sample.table.slots
        slots = [stored[name] for name in self._columns if name in stored]
        has_text = len(slots) < len(self._columns) or bool(understood.wordings)
        self._extremes = None if has_text else survey.extremes[:, slots]
        self.codes = Codes()
        self.may_have_gaps = has_text or bool(understood.given.missing) or bool(survey.has_gaps[slots].any())

    def find_codes(self, in_hand: Array) -> None:
        extremes = self._extremes_of_a_pass() if self._extremes is None else self._extremes
        self.codes = self.reader.understood.codes(in_hand, self.names, extremes)
        self.may_have_gaps |= bool(self.codes.of)

    @property
    def findings(self) -> list[Finding]:
        return [*self.on_table, *(self._on_cells or ()), *self.codes.findings, *self.on_labels]

    def batches(self, features: Array, activity: str) -> Iterator[Batch]:
        cells = Cells() if self.may_have_gaps else None
        for excerpt in self._excerpts(activity):
            batch = self.codes.blanked(self.reader.batch(excerpt.table, excerpt.places, cells, features))
            yield replace(batch, labels=LazyLabels(list(self.sample_labels), partial(self._label, excerpt)))
        if cells and self._on_cells is None:
            self._on_cells = cells.findings

    def pieces(self, features: Array) -> Iterator[Piece]:
        if self.may_have_gaps:
            values = (batch.values for batch in self.batches(features, "step_fitting"))
            return gathered(values, piece_bytes(len(features), self.files.budget))
        scan = Scan(self.files.parts, items_at(self._columns, features), self.files.budget)
        scan.workers = self.files.workers
        return scan.pieces()

    def labels(self, names: Sequence[str]) -> dict[str, Label]:
        parts: dict[str, list[Label]] = {name: [] for name in names if name not in self.whole_labels}
        for excerpt in self._excerpts("step_preparing") if parts else ():
            for name, own in parts.items():
                own.append(self._label(excerpt, name))
        self.whole_labels |= {name: whole_label(own, self.reader.understood.table) for name, own in parts.items()}
        return {name: self.whole_labels[name] for name in names}

    def _label(self, excerpt: Excerpt, name: str) -> Label:
        if name in self.whole_labels:
            return self.whole_labels[name].take(excerpt.places)
        return label_like(self.sample_labels[name], excerpt.table)

    def _extremes_of_a_pass(self) -> Array:
        """`Survey.extremes`, where some of the numbers are stored as text."""
        extremes = np.full((1, len(self.names)), np.nan)
        for places, table in self._excerpts("step_surveying"):
            values = self.reader.batch(table, places, Cells()).values
            extremes = with_extremes(extremes, values, np.fmin.reduce(values), np.fmax.reduce(values))
        return extremes
