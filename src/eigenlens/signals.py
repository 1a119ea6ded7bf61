"""Requests to end the process, made to unwind as Ctrl-C does so that no draft is left behind."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType

# `kill`, a closed terminal, and on Windows, which has no SIGHUP, Ctrl-Break.
ENDING = tuple(getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name))

Handler = Callable[[int, FrameType | None], object]


class _Ended(BaseException):
    """Like KeyboardInterrupt, it passes `except Exception`."""


@contextmanager
def ending_as_interrupt() -> Iterator[None]:
    """For the command: raise KeyboardInterrupt. A signal that is ignored, as SIGHUP is under nohup, stays ignored."""
    heeded = [number for number in ENDING if signal.getsignal(number) != signal.SIG_IGN]
    with _handled(heeded, signal.default_int_handler):
        yield


@contextmanager
def unwinding_before_ending() -> Iterator[None]:
    """For a library: a signal that would have ended the process at once still does, but after the block has unwound."""
    caught: list[int] = []

    def unwind(number: int, _: FrameType | None) -> None:
        caught.append(number)
        if len(caught) == 1:  # a closing terminal may signal twice
            raise _Ended

    try:
        with _handled([number for number in ENDING if signal.getsignal(number) == signal.SIG_DFL], unwind):
            yield
    finally:
        if caught:
            signal.raise_signal(caught[0])


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and the requests to end back until the block has ended."""
    held: list[int] = []
    try:
        with _handled((signal.SIGINT, *ENDING), lambda number, _: held.append(number)):
            yield
    finally:
        for number in held:
            signal.raise_signal(number)


@contextmanager
def _handled(numbers: Iterable[int], handler: Handler) -> Iterator[None]:
    """Only the main thread can set handlers, and one that was not set from Python could not be put back."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = {number: found for number in numbers if (found := signal.getsignal(number)) is not None}
    try:
        for number in earlier:
            signal.signal(number, handler)
        yield
    finally:
        for number, found in earlier.items():
            signal.signal(number, found)
