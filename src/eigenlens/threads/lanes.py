"""Work shared out among threads. A lane is a thread at work for another, with its share of that one's threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from typing import Any, TypeVar

import numpy as np

from eigenlens import cgroups
from eigenlens.arrays import Array
from eigenlens.threads.hold import single_threaded_blas

Item = TypeVar("Item")
T = TypeVar("T")

# Below this many multiply-adds, handing work to a thread takes longer than doing it.
WORTH_A_THREAD = 4_000_000
# The same for threads that work on one matrix, and so wait for each other again and again.
WORTH_A_TEAM_MEMBER = 100_000_000


class _Lane(threading.local):
    threads: int | None = None  # how many it may use, itself included. None in a thread that is no lane
    stop: threading.Event | None = None


_lane = _Lane()


def thread_count() -> int:
    """How many threads the calling thread may keep busy."""
    if _lane.threads is not None:
        return _lane.threads
    count = single_threaded_blas.users_limit()
    return min(count, allotted_cores() or count)


@cache
def allotted_cores() -> int | None:
    """None unless a quota or an affinity mask leaves this process only a part of the machine. BLAS knows no quota."""
    machine = os.cpu_count() or 1
    in_mask = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else machine
    cores = min(in_mask, cgroups.cpu_limit() or machine)
    return cores if cores < machine else None


def team_size(work: int, *, most: int) -> int:
    """How many threads should share so many multiply-adds, which can be cut into at `most` so many parts."""
    worth = min(work // WORTH_A_TEAM_MEMBER, most)
    return min(thread_count(), worth) if worth > 1 else 1


def threaded_blas() -> AbstractContextManager[None]:
    """Lift the hold for one large LAPACK call, unless the caller or other threads rely on it."""
    if single_threaded_blas.depth != 1 or _lane.threads is not None:
        return nullcontext()
    return single_threaded_blas.lifted(thread_count())


@contextmanager
def as_lane(threads: int, stop: threading.Event | None = None) -> Iterator[None]:
    """Work beside other threads: with BLAS held, and with a `thread_count()` of `threads`."""
    outer = _lane.threads, _lane.stop
    try:
        _lane.threads, _lane.stop = max(threads, 1), stop or _lane.stop
        with single_threaded_blas:
            yield
    finally:
        _lane.threads, _lane.stop = outer


def in_parallel(function: Callable[[Item], T], items: Sequence[Item]) -> list[T]:
    """`function` of each item, in order, on at most `thread_count()` threads, the caller's among them.

    Where there are fewer items than threads, each call of `function` may use its share of the rest.
    """
    threads = thread_count() if len(items) > 1 else 1
    if threads == 1:
        return [function(item) for item in items]
    lanes = min(threads, len(items))
    results: list[Any] = [None] * len(items)
    stop = _lane.stop or threading.Event()
    floating_point_errors = np.geterr()
    # Each thread starts on its own item and then takes the next one free, so a slowed core holds up little.
    later = deque(range(lanes, len(items)))
    failures: dict[int, Exception] = {}

    def run(index: int) -> None:
        try:
            with as_lane(threads // lanes, stop), np.errstate(**floating_point_errors):
                while index >= 0:
                    stop_if_cancelled()
                    results[index] = function(items[index])
                    index = _taken(later)
        except Exception as error:
            later.clear()
            failures[index] = error

    with single_threaded_blas:
        _run_lanes(run, lanes, stop)
    if failures:
        raise failures[min(failures)]  # the first in order, whichever thread met it
    return results


def _run_lanes(run: Callable[[int], None], lanes: int, stop: threading.Event) -> None:
    """The first here and the others in the pool. None is still running when this returns or raises."""
    is_nested = _lane.threads is not None
    others: list[Future[None]] = []
    try:
        with suppress(RuntimeError):  # the pool takes no work once the main thread has ended
            for lane in range(1, lanes):
                others.append(_pool().submit(run, lane))
        for lane in 0, *range(len(others) + 1, lanes):
            run(lane)
        for lane, other in enumerate(others, start=1):
            # Every thread of the pool may be a lane that waits here, so a lane takes back what has not begun.
            if is_nested and other.cancel():
                run(lane)
            else:
                other.result()
    except BaseException:
        stop.set()
        wait([other for other in others if not other.cancel()])
        raise


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="eigenlens")


def _taken(indices: deque[int]) -> int:
    try:
        return indices.popleft()
    except IndexError:
        return -1


def stop_if_cancelled() -> None:
    """Long loops call this, so that Ctrl-C in the caller's thread ends the others."""
    stop = _lane.stop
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
    # The child has none of the parent's threads, and may be given cores of its own.
    _lane.threads, _lane.stop = None, None
    _pool.cache_clear()
    allotted_cores.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)
