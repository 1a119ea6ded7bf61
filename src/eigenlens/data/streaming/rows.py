"""Samples that are read anew on each pass, with a random sample of them in hand."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.base import result_dtype
from eigenlens.data.batch import Batch, RowNumbers, Schema, items_at, join_batches, positions_not_in
from eigenlens.data.rows import Change, HeldRows, Rows, is_in_hand
from eigenlens.data.streaming.files import BYTES_PER_ROW, COPIES, Files
from eigenlens.findings import Finding
from eigenlens.sources.stream import Piece, StreamSource
from eigenlens.stats.labels import Label
from eigenlens.stats.tables import sample_indices


class Feed(ABC):
    """Every sample as it was read, before any is dropped or changed. `features` are positions among `names`."""

    files: Files
    count: int
    names: Sequence[str]  # of the features
    may_have_gaps: bool

    @property
    @abstractmethod
    def findings(self) -> list[Finding]: ...

    @abstractmethod
    def batches(self, features: Array, activity: str) -> Iterator[Batch]: ...

    @abstractmethod
    def pieces(self, features: Array) -> Iterator[Piece]:
        """The values alone, which the engine's threads or workers load."""

    @abstractmethod
    def labels(self, names: Sequence[str]) -> dict[str, Label]: ...


@dataclass(frozen=True, eq=False)
class StreamedRows:
    """The methods are those of `Rows`."""

    feed: Feed
    sample: Batch
    features: Array  # those of the feed that are read
    sample_size: int  # to draw anew, when under half of the sample is left
    steps: tuple[Change, ...] = ()
    dropped: Array = field(default_factory=lambda: np.zeros(0, np.intp))  # rising places

    @property
    def count(self) -> int:
        return self.feed.count - len(self.dropped)

    @property
    def may_have_gaps(self) -> bool:
        return self.feed.may_have_gaps or bool(self.steps)  # a step may make some

    @property
    def findings(self) -> tuple[Finding, ...]:
        return *self.feed.findings, self.feed.files.reason

    def batches(self, activity: str = "step_preparing") -> Iterator[Batch]:
        for batch in self.feed.batches(self.features, activity):
            if len(batch := batch.without(self.dropped)):
                for step in self.steps:
                    batch = step.apply(batch)
                yield replace(batch, schema=self.sample.schema, display_names=self.sample.display_names)

    def labels(self, names: Sequence[str]) -> dict[str, Label]:
        labels = self.feed.labels(names)
        if not len(self.dropped):
            return labels
        kept = positions_not_in(np.arange(self.feed.count), self.dropped)
        return {name: label.take(kept).without_empty_levels() for name, label in labels.items()}

    def positions(self, places: Array) -> Array:
        return places - np.searchsorted(self.dropped, places)

    def source(self) -> StreamSource:
        return _Source(self)

    def then(self, step: Change) -> "StreamedRows":
        return replace(self, sample=step.apply(self.sample), steps=(*self.steps, step))

    def without(self, places: Array) -> "StreamedRows":
        sample = self.sample.without(places).without_empty_levels()
        rows = replace(self, sample=sample, dropped=np.union1d(self.dropped, places))
        if len(sample) >= min(rows.count, self.sample_size / 2):
            return rows
        left = np.delete(np.arange(self.feed.count), rows.dropped)
        return rows.sampling(left[sample_indices(len(left), self.sample_size)])

    def sampling(self, places: Array) -> "StreamedRows":
        wanted = np.setdiff1d(places, self.sample.places)
        more = (batch.take(np.flatnonzero(np.isin(batch.places, wanted))) for batch in self.batches())
        both = join_batches([self.sample, *filter(len, more)])
        return replace(self, sample=both.take(np.argsort(both.places)).without_empty_levels())

    def only(self, places: Array) -> Rows:
        rows = self.without(np.delete(np.arange(self.feed.count), places))
        return HeldRows(rows.sample) if is_in_hand(rows) else rows

    def with_features(self, columns: Array) -> "StreamedRows":
        return replace(self, sample=self.sample.take_features(columns), features=self.features[columns])

    def held(self, purpose: str) -> HeldRows:
        row_bytes = COPIES * self.sample.stored_cells.nbytes / len(self.sample) + BYTES_PER_ROW
        if row_bytes * self.count > self.feed.files.budget:
            raise self.feed.files.refusal(purpose)
        self.feed.labels(list(self.sample.labels))  # from here on every batch has all the levels, in their order
        # A label that is not yet made keeps alive all that was read with its batch.
        batches = [replace(batch, labels=dict(batch.labels)) for batch in self.batches()]
        return HeldRows(join_batches(batches).without_empty_levels(), self.findings)


class _Source(StreamSource):
    """Each piece goes through the steps in the thread or worker that sweeps it."""

    def __init__(self, rows: StreamedRows) -> None:
        files, width = rows.feed.files, len(rows.sample.feature_names)
        dtype = np.result_type(rows.sample.values.dtype, *{part.dtype for part in files.parts})
        super().__init__(rows.count, width, dtype, rows.feed.count * width)
        self._rows, self.workers, self.memory = rows, files.workers, files.budget
        if rows.sample.is_sparse:
            self.entries = sum(part.extent.entries or part.extent.cells for part in files.parts)

    def pieces(self) -> Iterator[Piece]:
        rows, feed, start = self._rows, self._rows.feed, 0
        labels = feed.labels([name for step in rows.steps for name in step.labels])
        through_steps = partial(_through_steps, rows.steps, items_at(feed.names, rows.features), feed.files.name)
        for piece in feed.pieces(rows.features):
            feed.files.progress("step_fitting", start, feed.count)
            kept = positions_not_in(np.arange(start, start + piece.rows), rows.dropped)
            load = piece.load if len(kept) == piece.rows else partial(_some_rows, piece.load, kept)
            if rows.steps:
                own_labels = {name: label.take(start + kept) for name, label in labels.items()}
                load = partial(through_steps, load, start + kept, own_labels)
            yield Piece(len(kept), load)
            start += piece.rows

    def require_unchanged(self) -> None:
        for part in self._rows.feed.files.parts:
            part.require_unchanged()


def _some_rows(load: Callable[[], Matrix], rows: Array) -> Matrix:
    return load()[rows]


def _through_steps(
    steps: Sequence[Change],
    names: Sequence[str],
    source: str,
    load: Callable[[], Matrix],
    places: Array,
    labels: Mapping[str, Label],
) -> Matrix:
    values = load()
    values = values if hasattr(values, "ndim") else values[:]  # separate columns become one array
    batch = Batch(
        values=values.astype(result_dtype(values.dtype), copy=False),
        places=places,
        sample_ids=RowNumbers(places),
        feature_names=names,
        labels=labels,
        schema=Schema(source=source),
    )
    for step in steps:
        batch = step.apply(batch)
    return batch.values
