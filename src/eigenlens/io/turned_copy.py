"""A matrix too large to hold, written a few columns at a time and read back a few rows at a time."""

from collections.abc import Iterable

import numpy as np

from eigenlens.arrays import Array
from eigenlens.io.scratch import ScratchFile

# Reading a range of rows takes a slice of every block, so narrower ones are joined first.
LEAST_BLOCK_BYTES = 2**22


class TurnedCopy:
    """`blocks` have all the rows, and stand side by side. They are kept in a temporary file."""

    def __init__(self, blocks: Iterable[Array], dtype: np.dtype) -> None:
        self._file = ScratchFile("A turned copy of the table")
        self.dtype = dtype
        self._widths: list[int] = []
        waiting: list[Array] = []
        for block in blocks:
            if sum(earlier.nbytes for earlier in waiting) >= LEAST_BLOCK_BYTES:
                self._append(waiting)
                waiting = []
            waiting.append(block)
        self._append(waiting)
        self.shape = len(waiting[0]), sum(self._widths)

    def rows(self, rows: slice | Array) -> Array:
        result = np.empty((len(np.arange(self.shape[0])[rows]), self.shape[1]), self.dtype)
        height, first = self.shape[0], 0
        for width in self._widths:
            # Mapped anew for each block, since pages that stay mapped would count as the process's memory.
            block = self._file.mapped(self.dtype)[height * first : height * (first + width)]
            result[:, first : first + width] = block.reshape(height, width)[rows]
            first += width
        return result

    def _append(self, blocks: list[Array]) -> None:
        joined = np.concatenate(blocks, axis=1, dtype=self.dtype)
        self._file.append(joined)
        self._widths.append(joined.shape[1])
