"""Holding BLAS to one thread during a fit, and giving the user's limits back afterwards.

Some libraries have one limit for the process: the first thread to hold lowers it, and the last restores it. Others
have one for each thread, which each thread lowers and restores for itself.

Ctrl-C can land between any two lines. So a limit is noted before it is changed, and restoring can be done twice.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from eigenlens.threads.limits import Limit, blas_limits


class _Saved(NamedTuple):
    limit: Limit
    setting: int


class _ProcessHold:
    """The limits that all threads share. One that is found changed was set by the user meanwhile, and is left so."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders: set[int] = set()
        self.saved: list[_Saved] = []
        self.lifted: list[_Saved] = []  # with the counts that they were lifted to

    def users_counts(self) -> list[int]:
        """Each library's limit for the calling thread, were no other thread holding it."""
        with self.lock:
            unheld = [limit.threads() for limit in blas_limits() if limit.per_thread or not self.saved]
            set_meanwhile = [count for limit, _ in self.saved if (count := limit.threads()) != 1]
            return unheld + set_meanwhile + [setting for _, setting in self.saved]

    def join(self) -> None:
        with self.lock:
            self.holders.add(threading.get_ident())
            self._end_lift()
            if not self.saved:
                self.saved = [_Saved(limit, limit.setting()) for limit in blas_limits() if not limit.per_thread]
                for limit, _ in self.saved:
                    limit.set(1)

    def leave(self) -> None:
        with self.lock:
            self.holders.discard(threading.get_ident())
            if not self.holders:
                self._end_lift()
                for limit, setting in self.saved:
                    if limit.threads() == 1:
                        limit.set(setting)
                self.saved = []

    def lift(self, count: int) -> None:
        """Unless other threads rely on the hold. One that joins later ends the lift."""
        with self.lock:
            if len(self.holders) == 1:
                self.lifted = [_Saved(limit, count) for limit, _ in self.saved if limit.threads() == 1]
                for limit, _ in self.lifted:
                    limit.set(count)

    def end_lift(self) -> None:
        with self.lock:
            self._end_lift()

    def _end_lift(self) -> None:
        for limit, count in self.lifted:
            if limit.threads() == count:
                limit.set(1)
        self.lifted = []


def _limit_in_environment() -> int:
    """For a BLAS that threadpoolctl cannot see, such as Apple's Accelerate. 0 if there is none."""
    settings = (
        os.environ.get(name, "").partition(",")[0].strip() for name in ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS")
    )
    return min(next((int(setting) for setting in settings if setting.isdecimal()), 0), os.cpu_count() or 1)


class _ThreadHold(threading.local):
    """A context that may be nested, and entered by any number of threads. Each sees attributes of its own."""

    def __init__(self) -> None:
        self.depth = 0
        self._count = 1  # the user's limit, as it was on entering
        self._saved: list[_Saved] = []

    def __enter__(self) -> None:
        if self.depth:
            self.depth += 1
            return
        try:
            self._count = self.users_limit()
            self._saved = [_Saved(limit, limit.setting()) for limit in blas_limits() if limit.per_thread]
            self._set_own_limits(1)
            _process.join()
            self.depth = 1
        except BaseException:
            self.release()
            raise

    def __exit__(self, *_: object) -> None:
        if self.depth > 1:
            self.depth -= 1
            return
        try:
            self.release()
        except BaseException:
            self.release()
            raise

    def users_limit(self) -> int:
        """How many threads the user allows BLAS in this thread, whether or not it is held just now."""
        if self.depth:
            return self._count
        return min(_process.users_counts(), default=0) or _limit_in_environment() or os.cpu_count() or 1

    @contextmanager
    def lifted(self, count: int) -> Iterator[None]:
        """Within the hold, let BLAS use this many threads."""
        try:
            self._set_own_limits(count)
            _process.lift(count)
            yield
        finally:
            _process.end_lift()
            self._set_own_limits(1)

    def release(self) -> None:
        self.depth = 0
        _process.leave()
        for limit, setting in self._saved:
            limit.set(setting)
        self._saved = []

    def _set_own_limits(self, count: int) -> None:
        for limit, _ in self._saved:
            limit.set(count)


_process = _ProcessHold()
single_threaded_blas = _ThreadHold()


def _release_after_fork() -> None:
    # The child has none of the parent's other threads, nor the fits they were running.
    _process.lock, _process.holders = threading.Lock(), set()
    single_threaded_blas.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_release_after_fork)
