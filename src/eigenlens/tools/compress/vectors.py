"""Vectors that are read a few rows at a time, and the linear map that shortens them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.sources.host import on_host
from eigenlens.sources.inputs import as_source
from eigenlens.sources.memory import SparseSource
from eigenlens.threads import matmul

Metric = Literal["cosine", "dot", "l2"]

BLOCK_ROWS = 2048
BLOCK_CELLS = 4_000_000
LARGEST = 1e15  # its square, summed over a row, stays within float32


@dataclass(frozen=True, eq=False)
class Vectors:
    """Rows in memory or in a file. `fetch` takes a slice, or rising row numbers."""

    fetch: Callable[[slice | Array], Array]
    shape: tuple[int, int]
    stored: np.dtype
    name: str
    columns: list[str] | None = None

    @classmethod
    def of(cls, data: Any, name: str = "The data", columns: list[str] | None = None) -> "Vectors":
        """An array, memory map, frame or sparse matrix, not copied. A frame's `columns` are picked by name."""
        source = on_host(as_source(data, columns))
        if isinstance(source, SparseSource):
            return cls(source.whole.read, source.shape, source.dtype, name)
        return cls(source.values.__getitem__, source.shape, source.values.dtype, name, source.names)

    @property
    def block_rows(self) -> int:
        return min(BLOCK_ROWS, max(1, BLOCK_CELLS // self.shape[1]))

    def read(self, rows: slice | Array) -> Array:
        """One block, as float32 or float64, with every cell checked."""
        values = self.fetch(rows)
        values = values.astype(np.float32 if self.stored.itemsize <= 4 else np.float64, copy=False)
        if not -LARGEST <= values.min() <= values.max() <= LARGEST:
            row, column = np.argwhere(~(np.abs(values) <= LARGEST))[0]
            number = rows.start + row if isinstance(rows, slice) else rows[row]
            raise InputError(
                f"{self.name} has {values[row, column]:g} at row {number}, column {column} (counting from 0), and "
                f"vectors must hold numbers no larger than {LARGEST:g}. Drop that row, or embed it again."
            )
        return values

    def take(self, rows: Array) -> Array:
        """Any rows, in the order given."""
        distinct, places = np.unique(rows, return_inverse=True)
        parts = np.split(distinct, range(self.block_rows, len(distinct), self.block_rows))
        values = np.concatenate([self.read(part) for part in parts])
        return values if np.array_equal(distinct, rows) else values[places.reshape(rows.shape)]

    def blocks(self) -> Iterator[slice]:
        n, height = self.shape[0], self.block_rows
        return (slice(start, min(start + height, n)) for start in range(0, n, height))


@dataclass(frozen=True, eq=False)
class Projection:
    """Subtract `mean`, then multiply by the axes. For cosine, rows have length 1 before and after."""

    metric: Metric
    n_features: int
    dtype: np.dtype  # of the result
    mean: Array | None = None  # None: uncentred
    axes: Array | None = None  # components x features; None keeps every dimension as it is

    @property
    def n_components(self) -> int:
        return self.n_features if self.axes is None else len(self.axes)

    def apply(self, rows: Array) -> Array:
        return self.finish(self.scores(comparable(rows, self.metric)))

    def scores(self, rows: Array) -> Array:
        """Of rows that are `comparable`. The first k columns are the scores for k components."""
        if self.axes is None:
            return rows
        if self.mean is not None:
            # Under cosine a row of zeros is like nothing else, and must not become the opposite of the mean.
            rows = rows - (self.mean * rows.any(axis=1, keepdims=True) if self.metric == "cosine" else self.mean)
        return matmul(rows.astype(np.float32, copy=False), self.axes.T)

    def finish(self, scores: Array) -> Array:
        try:
            with np.errstate(over="raise"):
                return comparable(scores, self.metric).astype(self.dtype, copy=False)
        except FloatingPointError:
            raise InputError(f"The shortened vectors overflow {self.dtype}. Convert the data to float32.") from None


def comparable(rows: Array, metric: Metric) -> Array:
    """Rows whose dot products or distances are the metric. Under cosine, a row of zeros stays one."""
    if metric != "cosine":
        return rows
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return rows / np.where(lengths > 0, lengths, 1)[:, None]
