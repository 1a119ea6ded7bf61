"""Where a store of nested arrays keeps its matrix and the names beside it."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.base import row_ranges
from eigenlens.io.table import Table
from eigenlens.threads import in_parallel

_ENTRIES_AT_ONCE = 2**21

Group = Any  # of h5py or of zarr, which have the same members but no common class


class Outline(NamedTuple):
    zeros: Matrix  # sparse, with the shape and type of the whole matrix
    row_starts: Array | None  # among the stored values, if they are sparse


class Layout(ABC):
    """It serves only while the store is open. Every matrix that it gives has the cells in rows."""

    kind: ClassVar[str]  # ends the message "x cannot be read as ..."

    def __init__(self, store: Group, source: str, sheet: str | None) -> None:
        self.store, self.source, self.sheet = store, source, sheet

    @classmethod
    @abstractmethod
    def holds(cls, store: Group) -> bool: ...

    def import_libraries(self) -> object:
        """Those that `table` needs, or the error that says how to install them."""
        return None

    @abstractmethod
    def whole(self) -> Matrix: ...

    @abstractmethod
    def table(self, values: Matrix) -> Table:
        """The values with their names and labels."""

    @abstractmethod
    def outline(self) -> Outline: ...

    @abstractmethod
    def rows(self, rows: slice, starts: Array | None) -> Matrix:
        """`starts` are those of these rows, and where the last one ends."""


def zeros(shape: tuple[int, ...], dtype: np.dtype) -> Matrix:
    from scipy.sparse import csr_array

    return csr_array(shape, dtype=dtype)


def sparse_rows(group: Group, starts: Array, width: int) -> Matrix:
    """Some rows of the matrix that a group stores as `data` and `indices`."""
    from scipy.sparse import csr_array

    stored, stored_indices, first, count = group["data"], group["indices"], int(starts[0]), int(starts[-1] - starts[0])
    if first < 0 or (np.diff(starts) < 0).any() or starts[-1] > min(stored.shape[0], stored_indices.shape[0]):
        raise ValueError("the rows of its matrix do not fit its values")
    data = np.empty(count, stored.dtype.newbyteorder("="))
    indices = np.empty(count, np.int32 if max(count, width) < 2**31 else np.int64)

    def fill(part: slice) -> None:
        in_file = slice(first + part.start, first + part.stop)
        columns = stored_indices[in_file]
        if not 0 <= columns.min() <= columns.max() < width:
            raise ValueError("its matrix has a value outside its columns")
        indices[part], data[part] = columns, stored[in_file]

    # In parts, so that no whole copy is made of 64-bit indices.
    in_parallel(fill, list(row_ranges(count, _ENTRIES_AT_ONCE)))
    values = csr_array((data, indices, (starts - first).astype(indices.dtype)), shape=(len(starts) - 1, width))
    values.sum_duplicates()
    return values


def texts(stored: Group) -> list[str]:
    return [cell.decode("utf-8", "replace") if isinstance(cell, bytes) else str(cell) for cell in stored[:].tolist()]
