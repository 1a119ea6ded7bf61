"""Some samples, with their values, ids and labels. A table in memory is one batch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Self, overload

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.data.infer.guess import Doubt
from eigenlens.data.infer.roles import Role
from eigenlens.data.worded.wording import Wording
from eigenlens.errors import InputError
from eigenlens.io.table import Hint, SamplesIn
from eigenlens.stats.labels import Label
from eigenlens.stats.tables import stacked, take_columns

MOST_DENSE_CELLS = 500_000_000


@dataclass(frozen=True, kw_only=True)
class Schema:
    """What is true of every batch of a table."""

    source: str = "the data"
    paths: tuple[Path, ...] = ()
    sha256: str | None = None
    format: str = "array"
    samples_in: SamplesIn = "rows"
    roles: Mapping[str, Role] = field(default_factory=dict)  # of the table's columns
    id_name: str | None = None  # None where the samples are merely numbered, or are columns
    key: tuple[str, ...] = ()  # the columns that each sample's id was joined from, if it is no single one's
    pivot: tuple[str, ...] = ()  # as --pivot would name them, the columns of a long table that was made wide
    feature_id_name: str | None = None
    is_matrix: bool = True  # every cell is a measurement, by the format
    doubts: tuple[Doubt, ...] = ()
    codes: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # by feature: what stood for a missing cell
    wordings: Mapping[str, Wording] = field(default_factory=dict)  # by feature: the numbers for its words
    is_questionnaire: bool = False  # most of its measurements were answers in words
    categories: tuple[str, ...] = ()  # the labels that the user did not name, and that group the rows
    hint: Hint | None = None  # the kind of data
    variable_genes: frozenset[str] = frozenset()  # the features that the data itself marks as such
    directions: Mapping[str, str] = field(default_factory=dict)  # by feature: its cell in a row such as + and -
    negated: frozenset[str] = frozenset()  # the features that a step has reversed
    room: int | None = None  # bytes that a batch of a stream may take when it is made dense

    @property
    def file_name(self) -> str:
        """Empty for data in memory."""
        return Path(self.source).name if self.format not in ("array", "frame") and self.source != "the data" else ""


@dataclass(frozen=True, eq=False, kw_only=True)
class Batch:
    """`values` has samples in rows: a float32 or float64 array with NaN for missing cells, or a CSR array."""

    values: Matrix
    places: Array  # where the samples are in the table as it was read, rising
    sample_ids: Sequence[str]
    feature_names: Sequence[str]
    display_names: Sequence[str] | None = None
    labels: Mapping[str, Label] = field(default_factory=dict)
    schema: Schema = Schema()
    owns_values: bool = False  # only then may they be changed in place
    estimated: Array | None = None  # True where a missing cell now holds an estimate; None if none does
    # What steps keep of the samples, such as their totals: one value for each row, or one for each cell.
    traces: Mapping[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.places)

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.values, np.ndarray)

    @property
    def stored_cells(self) -> Array:
        """All the cells of a dense batch, and those of a sparse one that are not zero."""
        return self.values if isinstance(self.values, np.ndarray) else self.values.data

    def missing_cells(self) -> Array | None:
        """True where a cell is missing, or None if none is."""
        # The maximum is NaN if any cell is, and needs no array of its own.
        has_gaps = not self.is_sparse and self.values.size and np.isnan(self.values.max())
        return np.isnan(self.values) if has_gaps else None

    def first_cell(self, marked: Array) -> str:
        """For an error: the place and value of the first of the `stored_cells` that is marked."""
        first = int(marked.argmax())
        if isinstance(self.values, np.ndarray):
            row, column = divmod(first, self.values.shape[1])
        else:
            row, column = int(np.searchsorted(self.values.indptr, first, "right")) - 1, self.values.indices[first]
        place = f"{self.feature_names[column]} of sample {self.sample_ids[row]}"
        return f"{self.schema.source}: {place} is {self.values[row, column]:g}"

    def with_values(self, values: Matrix) -> Self:
        """With new values, which nothing else holds."""
        return replace(self, values=values, owns_values=True)

    def writable(self) -> Self:
        """With values to change in place. Float64 keeps the scores the same whichever type a file stored."""
        is_free = self.owns_values and self.stored_cells.flags.writeable
        return self.with_values(self.values.astype(np.float64, copy=not is_free))

    def dense(self, purpose: str) -> Self:
        """With every cell stored."""
        if isinstance(self.values, np.ndarray):
            return self
        n, p = self.values.shape
        most = MOST_DENSE_CELLS if self.schema.room is None else min(MOST_DENSE_CELLS, self.schema.room // 8)
        if n * p > most:
            raise InputError(
                f"{self.schema.source} is sparse, and {purpose} needs all {n:,} x {p:,} cells, over the limit of "
                f"{most:,}. Keep fewer features, for example with --top-variable 2000."
            )
        return self.with_values(self.values.toarray())

    def take(self, rows: Array) -> Self:
        """The samples at these positions."""
        if _is_all(rows, len(self)):
            return self
        return replace(
            self.with_values(self.values[rows]),
            places=self.places[rows],
            sample_ids=items_at(self.sample_ids, rows),
            labels={name: label.take(rows) for name, label in self.labels.items()},
            estimated=None if self.estimated is None else self.estimated[rows],
            traces={name: trace[rows] for name, trace in self.traces.items()},
        )

    def without(self, places: Array) -> Self:
        """Without the samples at these rising places of the table."""
        return self.take(positions_not_in(self.places, places)) if len(places) else self

    def without_empty_levels(self) -> Self:
        """With only the levels of its labels that some of its samples have."""
        return replace(self, labels={name: label.without_empty_levels() for name, label in self.labels.items()})

    def take_features(self, columns: Array) -> Self:
        """The features at these positions."""
        if _is_all(columns, len(self.feature_names)):
            return self
        return replace(
            self.with_values(take_columns(self.values, columns)),
            feature_names=items_at(self.feature_names, columns),
            display_names=self.display_names and items_at(self.display_names, columns),
            estimated=None if self.estimated is None else self.estimated[:, columns],
            traces={name: trace[:, columns] if trace.ndim == 2 else trace for name, trace in self.traces.items()},
        )


def join_batches(batches: Sequence[Batch]) -> Batch:
    """Their samples one after another, under the first one's schema and names."""
    first = batches[0]
    estimated = None
    if any(batch.estimated is not None for batch in batches):
        masks = (np.zeros(b.values.shape, bool) if b.estimated is None else b.estimated for b in batches)
        estimated = np.concatenate(list(masks))
    return replace(
        first.with_values(stacked([batch.values for batch in batches])),
        places=np.concatenate([batch.places for batch in batches]),
        sample_ids=[name for batch in batches for name in batch.sample_ids],
        labels={name: Label.joined([batch.labels[name] for batch in batches]) for name in first.labels},
        estimated=estimated,
        traces={name: np.concatenate([batch.traces[name] for batch in batches]) for name in first.traces},
    )


class LazyLabels(Mapping[str, Label]):
    """Most passes read no label, and making one costs about as much as reading a few columns."""

    def __init__(self, names: list[str], make: Callable[[str], Label]) -> None:
        self._names, self._make = names, cache(make)

    def __getitem__(self, name: str) -> Label:
        if name not in self._names:
            raise KeyError(name)
        return self._make(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def with_labels(labels: Mapping[str, Label], changed: Sequence[Label]) -> Mapping[str, Label]:
    """With some of the labels replaced. The others are still made only when they are read."""
    by_name = {label.name: label for label in changed}
    if isinstance(labels, LazyLabels):
        return LazyLabels(list(labels), lambda name: by_name.get(name) or labels[name])
    return {**labels, **by_name}


class RowNumbers(Sequence[str]):
    """The ids of samples that have none of their own, made only when asked for."""

    def __init__(self, places: Array) -> None:
        self._places = places

    def __len__(self) -> int:
        return len(self._places)

    @overload
    def __getitem__(self, row: int) -> str: ...
    @overload
    def __getitem__(self, row: slice) -> Sequence[str]: ...
    def __getitem__(self, row: int | slice) -> str | Sequence[str]:
        return RowNumbers(self._places[row]) if isinstance(row, slice) else str(self._places[row] + 1)

    def __iter__(self) -> Iterator[str]:
        return map(str, (self._places + 1).tolist())


def items_at(items: Sequence[str], positions: Array) -> list[str]:
    return [items[position] for position in positions.tolist()]


def positions_not_in(places: Array, dropped: Array) -> Array:
    """The positions of those `places` that are not dropped. Both are rising."""
    start, stop = np.searchsorted(dropped, [places[0], places[-1] + 1]) if len(places) else (0, 0)
    return np.flatnonzero(~np.isin(places, dropped[start:stop]))


def _is_all(positions: Array, count: int) -> bool:
    return len(positions) == count and np.array_equal(positions, np.arange(count))
