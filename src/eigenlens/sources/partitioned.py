"""Dask arrays and dataframes. Chunks are swept where they lie, and their results merged in a tree."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import accumulate
from operator import add
from typing import TYPE_CHECKING, Any, Generic, TypeAlias

import dask
import dask.threaded
import numpy as np
from dask.delayed import Delayed

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64, Block, Sliceable, result_dtype
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import BadCellError, InputError
from eigenlens.sources.base import Source, T, block_scores
from eigenlens.sources.capacity import affordable_lanes, memory_budget
from eigenlens.sources.checks import check_layout, require_columns
from eigenlens.sources.memory import ENTRY_BYTES, DenseSource, repays_compiling
from eigenlens.sources.resident import resident_source
from eigenlens.sources.stream import block_of
from eigenlens.threads import as_lane, thread_count

if TYPE_CHECKING:
    import dask.array as da
    import dask.dataframe as dd
    import pandas as pd

Collection: TypeAlias = "da.Array | dd.DataFrame"

FAN_IN = 4
# Without a count, so many partitions are taken to hold enough rows to repay the compiled kernels.
MANY_PARTITIONS = 64
# And for sharing out memory, the table is taken to be this share of the budget.
UNCOUNTED_SHARE = 1 / 8


class DaskSource(Source):
    """`collection` is split by rows only. Its scores are a lazy Dask array."""

    def __init__(self, collection: Collection, heights: Sequence[int] | None, p: int, dtype: np.dtype) -> None:
        self.collection, self.heights, self.width, self.dtype = collection, heights, p, dtype

    @property
    def shape(self) -> tuple[int, int]:  # type: ignore[override]
        return sum(self._counted_heights()), self.width

    @property
    def counted(self) -> bool:  # type: ignore[override]
        return self.heights is not None

    def fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        return self.bounded_fold(function, merge, 0)

    def bounded_fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T], block_bytes: int) -> T:
        lanes = self._fewer_lanes(block_bytes)
        threads_a_lane, options = (thread_count() // lanes, {"num_workers": lanes}) if lanes else (1, {})
        try:
            heights, results = self._tree(function, merge, threads_a_lane).compute(**options)
        except BadCellError:
            if self.heights is not None:
                raise
            self._counted_heights()  # so that the error, raised again, counts its row from the top
            return self.bounded_fold(function, merge, block_bytes)
        if self.heights is not None and list(self.heights) != heights:
            raise InputError(
                "The chunks of the Dask collection do not have the rows they had before, or were said to have. "
                "If its files or its random draws can change, call .persist() on it first."
            )
        if not results:
            raise InputError("The Dask collection has no rows. Check the filters that were applied to it.")
        self.heights = heights
        return results[0]

    def scores(self, standardiser: Standardiser, axes: Array) -> "da.Array":
        dtype = np.promote_types(self.dtype, axes.dtype)
        of_chunk = partial(_chunk_scores, standardiser, axes, dtype, self.names, self._starts(), self._compiled())
        meta = np.empty((0, len(axes)), dtype)
        if hasattr(self.collection, "map_partitions"):
            return self.collection.map_partitions(lambda frame: of_chunk(frame, None), meta=meta)
        chunks = (self.collection.chunks[0], (len(axes),))
        return self.collection.map_blocks(
            lambda chunk, block_id: of_chunk(chunk, block_id[0]), chunks=chunks, meta=meta, token="pca-scores"
        )

    def _chunks(self) -> list[Delayed]:
        chunks = self.collection.to_delayed()
        return chunks if isinstance(chunks, list) else chunks.ravel().tolist()

    def _counted_heights(self) -> Sequence[int]:
        if self.heights is None:
            self.heights = list(dask.compute(*map(dask.delayed(_height), self._chunks())))
        return self.heights

    def _starts(self) -> list[int] | None:
        return None if self.heights is None else list(accumulate(self.heights, initial=0))

    def _compiled(self) -> bool:
        """It must not change once the rows have been counted, or a second fit would differ in its last bits."""
        rows = self.collection.shape[0] if hasattr(self.collection, "chunks") else math.nan
        if math.isnan(rows):
            return self.collection.npartitions >= MANY_PARTITIONS
        return repays_compiling(int(rows), self.width)

    def _fewer_lanes(self, block_bytes: int) -> int | None:
        """How many of Dask's threads may each hold so many bytes, if not all. A pool or a cluster is the user's own."""
        is_threaded = dask.base.get_scheduler(collections=[self.collection]) is dask.threaded.get
        if not is_threaded or dask.config.get("pool", None) is not None:
            return None
        threads = min(dask.config.get("num_workers", None) or dask.system.CPU_COUNT, self.collection.npartitions)
        lanes = affordable_lanes(threads, lane_bytes=block_bytes, table_bytes=self._table_bytes())
        return lanes if lanes < threads else None

    def _table_bytes(self) -> int:
        """Like `_compiled`, it must not change once the rows have been counted."""
        size = self.collection.nbytes if hasattr(self.collection, "chunks") else math.nan
        if math.isnan(size):
            return int(UNCOUNTED_SHARE * memory_budget())
        return int(size) if self.entries is None else ENTRY_BYTES * self.entries

    def _tree(self, function: Callable[[Block], T], merge: Callable[[T, T], T], threads_a_lane: int) -> Delayed:
        # As a task of its own, the function and the vectors it holds reach each worker once, not with every chunk.
        shared, chunks = dask.delayed(_Held(function), traverse=False), self._chunks()
        leaf, join = dask.delayed(_leaf), dask.delayed(_joined)
        starts, compiled = self._starts() or [0] * len(chunks), self._compiled()
        level = [
            leaf(shared, chunk, start, compiled, threads_a_lane) for chunk, start in zip(chunks, starts, strict=False)
        ]
        while len(level) > 1:
            level = [join(merge, *level[first : first + FAN_IN]) for first in range(0, len(level), FAN_IN)]
        return level[0]


def dask_source(data: Collection, wanted: Sequence[str] | None) -> DaskSource:
    if hasattr(data, "map_partitions") and hasattr(data, "columns"):
        return _of_frame(data, wanted)
    if not hasattr(data, "chunks"):
        raise InputError(f"A Dask {type(data).__name__} is not a table. Pass a Dask array or dataframe.")
    check_layout(data.shape, data.dtype)
    if math.isnan(data.shape[1]):
        raise InputError("The Dask array's number of columns is unknown. Call .compute_chunk_sizes() on it first.")
    if data.numblocks[1] > 1:
        data = data.rechunk({1: -1} if math.isnan(data.shape[0]) else {0: _whole_rows(data), 1: -1})
    heights = None if math.isnan(data.shape[0]) else list(data.chunks[0])
    source = DaskSource(data, heights, data.shape[1], result_dtype(data.dtype))
    if hasattr(data._meta, "nnz"):
        source.entries = max(1, (sum(heights or [0]) * data.shape[1]) // 20)  # a guess, which only prices the routes
    return source


def _whole_rows(array: "da.Array") -> tuple[int, ...] | str:
    """Row chunks for an array whose column chunks are being joined: as they are, unless that makes them too large."""
    largest = max(array.chunks[0]) * array.shape[1] * array.dtype.itemsize
    is_sparse = hasattr(array._meta, "nnz")
    fits = largest <= dask.utils.parse_bytes(dask.config.get("array.chunk-size"))
    return array.chunks[0] if is_sparse or fits else "auto"


def _of_frame(frame: "dd.DataFrame", wanted: Sequence[str] | None) -> DaskSource:
    labels = frame.columns.tolist()
    names = labels if all(isinstance(label, str) for label in labels) else None
    if names and wanted is not None and names != list(wanted):
        require_columns(names, wanted)
        frame = frame[(names := list(wanted))]
    check_layout((1, len(frame.columns)), FLOAT64)
    dtypes = [getattr(dtype, "numpy_dtype", dtype) for dtype in frame.dtypes]
    for label, dtype in zip(frame.columns, dtypes, strict=True):
        if dtype.kind not in "fiub":
            raise InputError(f"Column {label!r} holds {dtype}, not numbers. Drop it, or convert it to a number.")
    frame = frame.map_partitions(partial(_in_order, list(frame.columns)), meta=frame._meta, enforce_metadata=False)
    source = DaskSource(frame, None, len(dtypes), result_dtype(np.result_type(*set(dtypes))))
    source.names = names
    return source


def _in_order(labels: list[object], partition: "pd.DataFrame") -> "pd.DataFrame":
    """Dask lets a partition keep the column order of its own file, and lines them up by name only in `compute`."""
    if not len(partition) or (own := list(partition.columns)) == labels:
        return partition
    if set(own) != set(labels) or not len(own) == len(labels) == len(set(labels)):
        raise InputError(
            f"A partition of the Dask dataframe has the columns {own}, and the dataframe has {labels}. "
            "Give every partition the same columns."
        )
    return partition[labels]


class _Held(Generic[T]):
    """Keeps Dask from taking a function for a task to run."""

    def __init__(self, function: Callable[[Block], T]) -> None:
        self.function = function


def _height(chunk: Sliceable) -> int:
    return chunk.shape[0]


def _block(chunk: Sliceable, first_row: int, compiled: bool) -> Block:
    if hasattr(chunk, "tocsr"):
        return block_of(chunk.tocsr(), first_row, compiled)
    try:
        source: Any = resident_source(chunk)
    except BadCellError as error:
        raise BadCellError(first_row + error.row, error.column, error.found) from None
    if isinstance(source, DenseSource):
        return block_of(source.values, first_row, compiled)
    source.block.first_row = first_row
    return source.block


def _leaf(held: _Held[T], chunk: Sliceable, first_row: int, compiled: bool, threads: int) -> tuple[list[int], list[T]]:
    """The chunk's height, and its result if it has rows."""
    if not _height(chunk):
        return [0], []
    with as_lane(threads):
        return [_height(chunk)], [held.function(_block(chunk, first_row, compiled))]


def _joined(merge: Callable[[T, T], T], *parts: tuple[list[int], list[T]]) -> tuple[list[int], list[T]]:
    heights, results = (reduce(add, lists) for lists in zip(*parts, strict=True))
    with as_lane(1):
        return heights, [reduce(merge, results)] if results else []


def _chunk_scores(
    standardiser: Standardiser,
    axes: Array,
    dtype: np.dtype,
    names: list[str] | None,
    starts: list[int] | None,
    compiled: bool,
    chunk: Sliceable,
    number: int | None,
) -> Array:
    if not _height(chunk):
        return np.empty((0, len(axes)), dtype)
    first_row = None if starts is None or number is None else starts[number]
    try:
        with as_lane(1):
            return block_scores(_block(chunk, first_row or 0, compiled), standardiser, axes, dtype)
    except BadCellError as error:
        column = names[error.column] if names and isinstance(error.column, int) else error.column
        named = BadCellError(error.row, column, error.found)
        raise named if first_row is not None else InputError(f"In one partition: {named}") from None
