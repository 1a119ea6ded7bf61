"""Ways to hand a file's numbers to the engine, a few rows at a time."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.sources.stream import PIECE_BYTES, Piece


def held(values: Matrix) -> Piece:
    """A piece that has been read already."""
    return Piece(values.shape[0], partial(_itself, values))


def _itself(values: Matrix) -> Matrix:
    return values


def gathered(parts: Iterable[Matrix], size: int) -> Iterator[Piece]:
    """Pieces of about `size` bytes. A parser's batches are sized for its own cache, too short to repay a sweep."""
    waiting: list[Array] = []
    for part in parts:
        if not isinstance(part, np.ndarray):
            yield from _joined(waiting)
            yield held(part)
            continue
        waiting.append(part)
        if sum(earlier.nbytes for earlier in waiting) >= min(size // 2, 2 * PIECE_BYTES):
            yield from _joined(waiting)
    yield from _joined(waiting)


def _joined(waiting: list[Array]) -> Iterator[Piece]:
    """One piece of the parts that wait, if any do. The list is emptied."""
    parts, waiting[:] = list(waiting), []
    if len(parts) == 1:
        yield held(parts[0])
    elif parts:
        yield Piece(sum(map(len, parts)), partial(np.concatenate, parts))
