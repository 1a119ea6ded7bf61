"""Rows of two-bit codes, four to a byte with the first in the lowest bits, wherever they are kept."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from eigenlens.arrays import Array

CHUNK_BYTES = 2**21  # of the rows that are read at once
_CODES_OF_BYTES = (np.arange(256, dtype=np.uint8)[:, None] >> np.array([0, 2, 4, 6], np.uint8)) & 3
_GATHERING = np.uint32(0x01041040)  # the product has the low two bits of a word's four bytes in its top byte


class Codes(ABC):
    """In memory or in a file. Any thread may read them."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """Rows, and codes in each. The bits after a row's last code may be any."""

    @abstractmethod
    def locate(self, rows: Array) -> tuple[Array, Array]:
        """For rows whose positions rise: bytes in C order that hold them and perhaps others, and their places there."""

    def read(self, rows: Array) -> Array:
        """The bytes of just these rows."""
        packed, places = self.locate(rows)
        is_one_run = len(places) and places[-1] - places[0] == len(places) - 1
        return packed[places[0] : places[-1] + 1] if is_one_run else packed[places]


@dataclass(frozen=True)
class HeldCodes(Codes):
    packed: Array
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.packed), self.width

    def locate(self, rows: Array) -> tuple[Array, Array]:
        return self.packed, rows


def row_bytes(width: int) -> int:
    return -(-width // 4)


def rows_in_a_chunk(width: int) -> int:
    return max(CHUNK_BYTES // row_bytes(width), 1)


def pack(codes: Array) -> Array:
    """From rows of bytes, of which the low two bits count."""
    count, width = codes.shape
    fours = np.zeros((count, 4 * row_bytes(width)), np.uint8)
    np.bitwise_and(codes.view(np.uint8), 3, out=fours[:, :width])
    return (fours.view("<u4") * _GATHERING >> 24).astype(np.uint8)


def unpack(packed: Array, width: int) -> Array:
    return _CODES_OF_BYTES.view("<u4").ravel().take(packed).view(np.uint8)[:, :width]


def codes_at(packed: Array, columns: Array) -> Array:
    """Some columns, unpacked."""
    return packed[:, columns // 4] >> (2 * (columns % 4)).astype(np.uint8) & 3


def count_codes(packed: Array, counted: Array) -> Array:
    """For each row, how often each of the four codes occurs in the columns that the booleans mark."""
    count, length = packed.shape
    padded, marks = np.zeros((count, -(-length // 8) * 8), np.uint8), np.zeros(-(-length // 8) * 8, np.uint8)
    padded[:, :length], marks[:length] = packed, pack(counted[None])[0]
    words, mask = padded.view("<u8"), marks.view("<u8")
    low, high = words & mask, words >> 1 & mask
    lows, highs, threes = (np.bitwise_count(bits).sum(axis=1, dtype=np.int64) for bits in (low, high, low & high))
    return np.column_stack([np.count_nonzero(counted) - lows - highs + threes, lows - threes, highs - threes, threes])


def read_only(cells: Array) -> Array:
    """For a kernel, so that Numba compiles it for one type."""
    view = cells.view()
    view.flags.writeable = False
    return view
