"""Vectors that are read a few rows at a time, and the linear map that shortens them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.progress import Progress, silent
from eigenlens.sources.capacity import affordable_lanes
from eigenlens.sources.host import on_host
from eigenlens.sources.inputs import as_source
from eigenlens.sources.memory import SparseSource
from eigenlens.threads import as_lane, in_parallel, matmul, thread_count
from eigenlens.tools.compress.options import Metric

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
    paths: tuple[Path, ...] = ()
    findings: tuple[Finding, ...] = ()  # from reading the files

    @classmethod
    def of(cls, data: object, name: str = "The data", columns: list[str] | None = None) -> "Vectors":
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
        return row_ranges(self.shape[0], self.block_rows)


@dataclass(frozen=True, eq=False)
class Shortener:
    """Subtract `mean`, then multiply by the axes. For cosine, rows have length 1 before and after."""

    metric: Metric
    n_features: int
    dtype: np.dtype  # of the result
    mean: Array | None = None  # None: uncentred
    axes: Array | None = None  # components x features; None keeps every dimension as it is

    @property
    def n_components(self) -> int:
        return self.n_features if self.axes is None else len(self.axes)

    def truncate(self, k: int) -> "Shortener":
        """With the first k axes."""
        assert self.axes is not None
        return replace(self, axes=self.axes[:k].copy())

    def apply(self, rows: Array) -> Array:
        return self.finish(self.scores(comparable(rows, self.metric)))

    def apply_to_all(self, vectors: Vectors) -> Array:
        """Every vector shortened, in memory."""
        result = np.empty((vectors.shape[0], self.n_components), self.dtype)

        def fill(rows: slice) -> None:
            result[rows] = self.apply(vectors.read(rows))

        row_bytes = vectors.shape[1] * result.itemsize
        lane_bytes = 2 * vectors.block_rows * row_bytes  # a block as it was read, and once centred
        with as_lane(affordable_lanes(thread_count(), lane_bytes=lane_bytes, table_bytes=len(result) * row_bytes)):
            in_parallel(fill, [*vectors.blocks()])
        return result

    def write(self, vectors: Vectors, path: Path, progress: Progress = silent) -> None:
        """Every vector shortened into a .npy file, a block at a time."""
        header = {"descr": self.dtype.str, "fortran_order": False, "shape": (vectors.shape[0], self.n_components)}
        with path.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, header)
            for rows in vectors.blocks():
                file.write(self.apply(vectors.read(rows)).tobytes())
                progress("step_writing", rows.stop, vectors.shape[0])

    def scores(self, rows: Array) -> Array:
        """Of rows that are `comparable`. The first k columns are the scores for k components."""
        if self.axes is None:
            return rows
        if self.mean is not None:
            # Under cosine a row of zeros is like nothing else, and must not become the opposite of the mean.
            rows = rows - (self.mean * rows.any(axis=1, keepdims=True) if self.metric == "cosine" else self.mean)
        return matmul(rows.astype(np.float32, copy=False), self.axes.T)

    def finish(self, scores: Array) -> Array:
        """The vectors to store, from their scores."""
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
