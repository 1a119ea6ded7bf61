"""Our own threads, with BLAS held to one thread while they run.

Threads over row ranges beat threaded BLAS on tall blocks, and BLAS threads that spin after a call would take their
cores. How many to use comes from BLAS's own setting, so a limit set by joblib, Dask or threadpoolctl holds.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

import numpy as np

from eigenlens.arrays import Array

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below this many multiply-adds, handing work to a thread takes longer than doing it.
WORTH_A_THREAD = 4_000_000


@cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401 - SciPy brings its own BLAS, which must be loaded to be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


class _BlasHold:
    """Counts the fits under way, so that the first saves the limits and the last restores them."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.saved: list[int] = []

    def __enter__(self) -> None:
        with self.lock:
            if not self.holders:
                self.saved = [library.num_threads for library in _blas_libraries()]
                self.limit([1] * len(self.saved))
            self.holders += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.holders -= 1
            if not self.holders:
                self.limit(self.saved)

    def limit(self, counts: list[int]) -> None:
        for library, count in zip(_blas_libraries(), counts, strict=True):
            library.set_num_threads(count)


single_threaded_blas = _BlasHold()
_task = threading.local()


@contextmanager
def threaded_blas() -> Iterator[None]:
    """Lift the hold for one large LAPACK call, unless other fits rely on it."""
    hold = single_threaded_blas
    with hold.lock:
        lifted = hold.holders == 1
        if lifted:
            hold.limit(hold.saved)
    try:
        yield
    finally:
        if lifted:
            with hold.lock:
                hold.limit([1] * len(hold.saved))


def thread_count() -> int:
    hold = single_threaded_blas
    with hold.lock:
        counts = hold.saved if hold.holders else [library.num_threads for library in _blas_libraries()]
    return min(counts) if counts else os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="eigenlens")


def in_parallel(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of each item, in order, on at most `thread_count()` threads, the caller's among them."""
    lanes = 1 if len(items) < 2 or getattr(_task, "stop", None) else min(thread_count(), len(items))
    if lanes == 1:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    stop = threading.Event()
    floating_point_errors = np.geterr()
    # Each thread starts on its own item and then takes the next one free, so a slowed core holds up little.
    later = deque(range(lanes, len(items)))
    failures: dict[int, Exception] = {}

    def run(index: int) -> None:
        _task.stop = stop
        try:
            with np.errstate(**floating_point_errors):
                while index >= 0:
                    stop_if_cancelled()
                    results[index] = function(items[index])
                    index = _taken(later)
        except Exception as error:
            later.clear()
            failures[index] = error
        finally:
            _task.stop = None

    with single_threaded_blas:
        others = []
        with suppress(RuntimeError):  # the pool takes no work once the main thread has ended
            for lane in range(1, lanes):
                others.append(_pool().submit(run, lane))
        try:
            for lane in 0, *range(len(others) + 1, lanes):
                run(lane)
            for other in others:
                other.result()
        except BaseException:
            stop.set()
            wait(others)
            raise
    if failures:
        raise failures[min(failures)]  # the first in order, whichever thread met it
    return results


def _taken(indices: deque[int]) -> int:
    try:
        return indices.popleft()
    except IndexError:
        return -1


def stop_if_cancelled() -> None:
    """Long loops call this, so that Ctrl-C in the caller's thread ends the others."""
    stop = getattr(_task, "stop", None)
    if stop is not None and stop.is_set():
        raise CancelledError


def even_ranges(length: int, parts: int) -> list[slice]:
    return [slice(length * part // parts, length * (part + 1) // parts) for part in range(parts)]


def matmul(left: Array, right: Array) -> Array:
    """`left @ right`, split over our threads along the result's longer side."""
    rows, columns = len(left), right.shape[1]
    if left.size * columns < WORTH_A_THREAD:
        return left @ right
    product = np.empty((rows, columns), np.result_type(left, right))
    if rows >= columns:
        in_parallel(lambda part: np.matmul(left[part], right, out=product[part]), even_ranges(rows, thread_count()))
    else:
        parts = even_ranges(columns, thread_count())
        in_parallel(lambda part: np.matmul(left, right[:, part], out=product[:, part]), parts)
    return product


def _reset_after_fork() -> None:
    # The child has none of the parent's threads, nor the fits they were running.
    hold = single_threaded_blas
    if hold.holders:
        hold.limit(hold.saved)
    hold.lock, hold.holders = threading.Lock(), 0
    _pool.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)
