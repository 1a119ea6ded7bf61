"""The operations that every kind of block offers. Z stands for the block's standardised rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.qr import stacked_r
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import BadCellError
from eigenlens.threads import stop_if_cancelled

FLOAT16, FLOAT32, FLOAT64 = np.dtype(np.float16), np.dtype(np.float32), np.dtype(np.float64)
INT16, UINT8 = np.dtype(np.int16), np.dtype(np.uint8)
EXACT_PRECISIONS = FLOAT64, UINT8  # of a scatter matrix that needs no check


class SweepRequest(NamedTuple):
    """What one sweep over a block computes."""

    precision: np.dtype = FLOAT64  # of the products; sums are always float64
    sums: bool = False
    scatter: bool = False
    axes: Array | None = None  # V', one axis a row
    back: bool = False
    scores: Any = None  # filled with ZV
    norms: Array | None = None  # filled with each row's squared length

    @property
    def is_per_row(self) -> bool:
        """Whether nothing is added up over the rows."""
        return not (self.sums or self.scatter or self.back)


@dataclass
class Totals:
    """What a sweep added up, in float64. Whatever was not asked for stays 0."""

    sums: Any = 0.0  # like the squares, with each row counted by its weight
    squares: Any = 0.0
    scatter: Any = 0.0  # Z'Z, which alone stays on a device
    back: Any = 0.0  # (ZV)'Z
    cancelled: Any = 0.0  # per column, the sum of squares that implicit centring took off the scatter


class Sliceable(Protocol):
    """Whatever gives dense rows when it is indexed: an array, a frame's columns, or any block."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def __getitem__(self, rows: slice | Array, /) -> Array: ...


class Block(ABC):
    """Consecutive rows of a table."""

    shape: tuple[int, int]
    first_row: int

    @property
    def rows(self) -> slice:
        """Where the block lies in its table."""
        return slice(self.first_row, self.first_row + self.shape[0])

    @abstractmethod
    def read(self, rows: slice | Array) -> Array:
        """Some raw rows, dense and on the host."""

    def __getitem__(self, rows: slice | Array) -> Array:
        return self.read(rows)

    @abstractmethod
    def sweep(self, standardiser: Standardiser, request: SweepRequest) -> Totals:
        """One pass over the block."""

    @abstractmethod
    def reach(self, origin: Array, columns: Array) -> Array:
        """The largest distance of each of these columns from its origin. Raises BadCellError at NaN or infinity."""

    def require_finite(self) -> None:
        """Raise BadCellError at the first NaN or infinity. It takes a pass, so call it on a suspicion."""
        self.reach(np.zeros(self.shape[1]), np.arange(self.shape[1]))

    def staged(self, standardiser: Standardiser, precision: np.dtype) -> "Block":
        """A block that is quicker to sweep many times with this standardiser, perhaps a copy."""
        return self

    def squared_norms(self, standardiser: Standardiser) -> Array:
        """Each standardised row's squared length."""
        norms = np.empty(self.shape[0])
        self.sweep(standardiser, SweepRequest(norms=norms))
        return norms

    def r_factor(self, standardiser: Standardiser) -> Array:
        """An upper-triangular R with R'R = Z'Z, by QR of one tile at a time."""
        p = self.shape[1]
        factor = np.empty((0, p))
        for _, tile in self.tiles(standardiser, max(cached_rows(p), min(8 * p, max(2 * p, self.shape[0] // 16)))):
            factor = stacked_r(factor, tile)
        return factor

    def tiles(self, standardiser: Standardiser, height: int) -> Iterator[tuple[slice, Array]]:
        """Standardised rows, in the standardiser's type. Each tile takes the place of the last."""
        tile = None
        for rows in row_ranges(self.shape[0], height):
            out = None if tile is None else tile[: rows.stop - rows.start]
            tile = standardiser.for_rows(rows).apply(self.read(rows), out)
            yield rows, tile


def column_sums(xp: Any, tile: Any) -> Any:
    """In float64, by any array library. A float32 sum of like terms drifts with its length, so each is kept short."""
    m, p = tile.shape
    whole = m - m % 32
    parts = [xp.sum(xp.reshape(tile[:whole, :], (32, whole // 32, p)), axis=0)] if whole else []
    parts += [tile[whole:, :]] if whole < m else []
    return sum(xp.sum(part, axis=0, dtype=xp.float64) for part in parts)


def sum_of_squares(vector: Array) -> float:
    """Without BLAS, whose threads would change its last digits, and go on spinning after it."""
    return float(np.einsum("i,i->", vector, vector))


def carried(total: Any, part: Array) -> Array:
    """A float64 total, which starts as 0, with a part added. It takes over a first part that is not a view."""
    if isinstance(total, np.ndarray):
        return np.add(total, part, out=total)
    return part.astype(FLOAT64, order="C", copy=part.base is not None)


def cached_rows(columns: int) -> int:
    """How many float64 rows fill a quarter of a typical level-2 cache."""
    return max(8, 32_768 // columns)


def row_ranges(count: int, height: int) -> Iterator[slice]:
    """All the rows, `height` at a time, and at least one."""
    height = max(height, 1)
    for start in range(0, count, height):
        stop_if_cancelled()
        yield slice(start, min(start + height, count))


def bad_cell(value: float, row: int, column: int) -> BadCellError:
    return BadCellError(int(row), int(column), "NaN" if np.isnan(value) else "infinity")


def as_bytes(cells: Array) -> Array | None:
    """In C order. None unless every cell is a whole number from 0 to 255."""
    if cells.dtype == UINT8:
        return np.ascontiguousarray(cells)
    with np.errstate(invalid="ignore"):
        converted = cells.astype(UINT8, order="C")
    return converted if np.array_equal(converted, cells) else None


def without_alias(values: Array) -> Array:
    """On Windows and Apple's processors a long double is a float64 by another name, under which LAPACK refuses it."""
    return values.view(FLOAT64) if values.dtype.char == "g" and values.dtype == FLOAT64 else values


def result_dtype(stored: np.dtype) -> np.dtype:
    return FLOAT32 if stored.kind == "f" and stored.itemsize <= 4 else FLOAT64
