"""A table that is read anew on each pass, a few pieces at a time."""

from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from eigenlens.blocks.base import Block, Sliceable
from eigenlens.blocks.columns import SeparateColumns
from eigenlens.blocks.dense import DenseBlock
from eigenlens.errors import InputError
from eigenlens.sources.base import Source, T
from eigenlens.sources.capacity import memory_budget
from eigenlens.sources.memory import DenseSource, SparseSource, repays_compiling
from eigenlens.threads import as_lane, single_threaded_blas, thread_count

# Measured at 200 columns: with smaller pieces, the work done once for each begins to show.
PIECE_BYTES = 2**24
# All the pieces in hand stay under this, however many cores there are, and so do their matrices.
BYTES_IN_HAND = 2**27
# Unless a table is so wide that this many exceed it: two to compute, and one to wait for the disk.
FEWEST_READERS = 3


class Piece(NamedTuple):
    """Consecutive rows. `load` gives them, dense or sparse, in any thread or process."""

    rows: int
    load: Callable[[], Any]


class Workers(NamedTuple):
    """Somewhere other than this process's threads to load and sweep pieces."""

    executor: Executor
    lanes: int
    threads_a_lane: int = 1


class StreamSource(Source):
    """Subclasses say what the pieces are. Results are merged in the order of the rows, so they repeat to the bit."""

    workers: Workers | None = None
    places_as_it_counts = True

    def __init__(self, n: int | None, p: int, dtype: np.dtype, cells: int) -> None:
        """`n` is None if only a pass can tell, and `cells` is then an estimate of the table's size."""
        self._n, self.width, self.dtype, self._cells = n, p, dtype, cells

    @abstractmethod
    def pieces(self) -> Iterable[Piece]:
        """All the rows, in order."""

    def require_unchanged(self) -> None:
        """Called before and after each pass, and when one fails."""

    @property
    def shape(self) -> tuple[int, int]:  # type: ignore[override]
        if self._n is None:
            self.require_unchanged()
            self._n = sum(piece.rows for piece in self.pieces())
        return self._n, self.width

    @property
    def counted(self) -> bool:  # type: ignore[override]
        return self._n is not None

    def fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        return self.bounded_fold(function, merge, 0)

    def bounded_fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T], block_bytes: int) -> T:
        # Held here and not in the generator, which another thread could be the one to close.
        with single_threaded_blas, closing(self.results(function, block_bytes)) as results:
            return reduce(merge, results)

    def results(self, function: Callable[[Block], T], block_bytes: int = 0) -> Generator[T, None, None]:
        """One pass, as a generator of `function` of each block."""
        with checked_around(self.require_unchanged):
            yield from self._mapped(function, block_bytes)

    def gathered(self) -> Source:
        n, p = self.shape
        size = n * p * 8 if self.entries is None else self.entries * 12
        if 3 * size > self.workspace:
            return self
        source: Source
        if self.entries is None:
            source = DenseSource(np.concatenate(self.fold(lambda block: [block.read(slice(None))], add)))
        else:
            from scipy.sparse import vstack

            source = SparseSource(vstack(self.fold(lambda block: [block.matrix], add)))  # type: ignore[attr-defined]
        source.names, source.memory, source.dtype = self.names, self.memory, self.dtype
        return source

    def _mapped(self, function: Callable[[Block], T], block_bytes: int) -> Iterator[T]:
        compiled = repays_compiling(self._cells // self.width, self.width, self.entries)
        waiting: deque[Future[T]] = deque()
        first_row = 0
        with ExitStack() as stack:
            executor, lanes, threads = self.workers or self._threads(stack, block_bytes)
            stack.callback(lambda: [work.cancel() for work in waiting])
            for piece in self.pieces():
                if piece.rows:
                    waiting.append(executor.submit(_on_piece, function, piece.load, first_row, compiled, threads))
                    first_row += piece.rows
                # One more than the lanes, so that none waits while the next piece is being read.
                while len(waiting) > lanes:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        if not first_row:
            raise InputError("The data has no rows. Check that it was saved or exported completely.")
        self._n = first_row

    def _threads(self, stack: ExitStack, block_bytes: int) -> Workers:
        """One thread more than there are cores, so that they all compute while it waits for the disk."""
        memory = self.memory or memory_budget()
        each = piece_bytes(self.width, memory)
        in_hand = max(FEWEST_READERS, BYTES_IN_HAND // max(each, block_bytes) - 1)
        lanes = min(thread_count() + 1, in_hand, max(1, memory // (8 * each)))
        executor = stack.enter_context(ThreadPoolExecutor(lanes, thread_name_prefix="eigenlens-scan"))
        return Workers(executor, lanes, threads_a_lane=max(1, round(thread_count() / lanes)))


@contextmanager
def checked_around(require_unchanged: Callable[[], None]) -> Iterator[None]:
    """Before and after a pass, and if it fails: a change explains that better than its symptom does."""
    require_unchanged()
    try:
        yield
    except Exception:
        require_unchanged()
        raise
    require_unchanged()


def piece_bytes(p: int, memory: int) -> int:
    """Each piece has a p x p matrix to start and to merge, which only a few times p rows repay."""
    return min(max(PIECE_BYTES, 16 * min(p, 3000) ** 2), max(memory // 32, 2**12))


def block_of(values: Sliceable, first_row: int, compiled: bool) -> Block:
    if isinstance(values, np.ndarray | SeparateColumns):
        return DenseBlock(values, first_row, compiled)
    from eigenlens.blocks.sparse import SparseBlock

    return SparseBlock.of(values, first_row, compiled)


def _on_piece(
    function: Callable[[Block], T], load: Callable[[], Sliceable], first_row: int, compiled: bool, threads: int
) -> T:
    with as_lane(threads):
        return function(block_of(load(), first_row, compiled))
