"""Streaming files whose columns are the samples. One pass turns them into a temporary file, which the others read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64, row_ranges
from eigenlens.data.batch import Batch, Schema, items_at
from eigenlens.data.cells import LARGEST
from eigenlens.data.interpretation import Interpretation, Joined
from eigenlens.data.samples_in_columns import SamplesInColumns
from eigenlens.data.streaming.files import Files
from eigenlens.data.streaming.rows import Feed, StreamedRows
from eigenlens.data.streaming.survey import Survey, sample_size
from eigenlens.findings import Finding
from eigenlens.io.pieces import held
from eigenlens.io.turned_copy import TurnedCopy
from eigenlens.sources.stream import PIECE_BYTES, Piece, piece_bytes
from eigenlens.stats.labels import Label
from eigenlens.stats.tables import sample_indices


def stream_columns(files: Files, survey: Survey, understood: Interpretation) -> StreamedRows:
    if not isinstance(understood.table.numbers, np.ndarray):
        raise files.refusal("--samples-in columns of a sparse table")
    turner, has_gaps = SamplesInColumns(understood), False
    is_too_large = np.zeros(len(turner.samples), bool)  # such a sample must be in hand, where sizes are checked
    joined = understood.join_sheet(turner.samples, files.name) if understood.match else Joined()

    def blocks() -> Iterator[Array]:
        nonlocal has_gaps
        tables = (table for _, table in survey.retyped_tables(turner.samples, understood.as_understood)("step_turning"))
        for block in turner.blocks(tables, survey.n_rows):
            has_gaps = has_gaps or block.missing_cells() is not None
            is_too_large[(abs(block.values) > LARGEST).any(axis=1)] = True
            yield block.values

    # Exact integers beside float32 columns need float64.
    copy = TurnedCopy(blocks(), FLOAT64 if understood.table.integers else understood.table.numbers.dtype)
    size = sample_size(8 * copy.shape[1], files.budget)
    places = np.union1d(sample_indices(copy.shape[0], size), np.flatnonzero(is_too_large)[:size])
    sample, on_table = turner.sample(copy.rows(places), places, owns_values=True)
    sample, on_labels = understood.describe(sample, joined)
    sample = replace(sample, schema=replace(sample.schema, source=files.name))
    every_label = {**turner.labels(), **joined.labels}
    feed = _ColumnFeed(
        files=files,
        count=copy.shape[0],
        names=sample.feature_names,
        may_have_gaps=has_gaps,
        on_reading=[*on_table, *on_labels],
        copy=copy,
        ids=turner.samples,
        whole_labels={name: every_label[name] for name in sample.labels},
    )
    return StreamedRows(feed, sample, np.arange(copy.shape[1]), size).with_features(turner.wanted_features(sample))


@dataclass(kw_only=True)
class _ColumnFeed(Feed):
    files: Files
    count: int
    names: Sequence[str]
    may_have_gaps: bool
    on_reading: list[Finding]
    copy: TurnedCopy
    ids: Sequence[str]
    whole_labels: Mapping[str, Label]

    @property
    def findings(self) -> list[Finding]:
        return self.on_reading

    def batches(self, features: Array, activity: str) -> Iterator[Batch]:
        names = items_at(self.names, features)
        for rows, values in self._read(features):
            yield Batch(
                values=values,
                places=np.arange(rows.start, rows.stop),
                sample_ids=self.ids[rows],
                feature_names=names,
                labels={name: label.take(rows) for name, label in self.whole_labels.items()},
                schema=Schema(source=self.files.name),
                owns_values=True,
            )
            self.files.progress(activity, rows.stop, self.count)

    def pieces(self, features: Array) -> Iterator[Piece]:
        return (held(values) for _, values in self._read(features))

    def labels(self, names: Sequence[str]) -> dict[str, Label]:
        return {name: self.whole_labels[name] for name in names}

    def _read(self, features: Array) -> Iterator[tuple[slice, Array]]:
        width = len(self.names)
        columns = slice(None) if np.array_equal(features, np.arange(width)) else features
        size = min(piece_bytes(width, self.files.budget), 2 * PIECE_BYTES)
        for rows in row_ranges(self.count, max(size // (8 * width), 1)):
            yield rows, self.copy.rows(rows)[:, columns]
