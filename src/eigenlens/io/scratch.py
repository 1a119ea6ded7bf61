"""Temporary files for what is too large to hold. A full TMPDIR is an error that the user can fix."""

import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import IO, Generic, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from eigenlens.arrays import Array
from eigenlens.errors import InputError

Item = TypeVar("Item")


class ScratchFile:
    """It has no name, so no one else can open it, and it goes with its process however that ends.

    For errors, `contents` says what it holds, and `other_way` is a sentence on how to do without it.
    """

    def __init__(self, contents: str, *, other_way: str = "") -> None:
        self._contents, self._other_way = contents, other_way
        self._folder = os.environ.get("TMPDIR", "the temporary folder")
        self._size, self._reading = 0, threading.Lock()
        with self._explaining_failure():
            self._folder = tempfile.gettempdir()  # which fails if none of the usual folders takes a file
            # Unbuffered, so that a full disk shows in the write that met it and not in a later seek or close.
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - it lives as long as this object
        weakref.finalize(self, _close, self._file)

    def append(self, values: Array) -> None:
        """Add an array's cells, in C order, for `mapped` to give back."""
        self._write(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)

    def mapped(self, dtype: DTypeLike) -> Array:
        """All the cells appended so far, flat and read-only. They are read from the disk as they are used."""
        if not self._size:
            return np.empty(0, dtype)
        with self._explaining_failure():
            return np.asarray(np.memmap(self._file, np.dtype(dtype), "r"))

    def fill(self, start: int, target: Array) -> None:
        """Read into a C-ordered array from a byte's place. Unlike mapped pages, this leaves nothing in memory."""
        rest = target.reshape(-1).view(np.uint8).data
        with self._reading, self._explaining_failure():
            self._file.seek(start)
            while len(rest) and (count := self._file.readinto(rest)):
                rest = rest[count:]

    def _write(self, data: memoryview) -> None:
        with self._explaining_failure():
            self._file.seek(self._size)
            self._size += len(data)
            while len(data):  # the system may take only a part
                data = data[self._file.write(data) :]

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = (
                f"{self._contents} cannot be kept in {self._folder}: {error.strerror or error}. "
                f"Free some space there, or set TMPDIR to a folder with room. {self._other_way}"
            )
            raise InputError(message.rstrip()) from error


class Spool(Generic[Item]):
    """A list that is kept in a scratch file, for items that can be pickled."""

    def __init__(self, contents: str) -> None:
        self._file, self._ends = ScratchFile(contents), [0]

    def append(self, item: Item) -> None:
        data = np.frombuffer(pickle.dumps(item, pickle.HIGHEST_PROTOCOL), np.uint8)
        self._file.append(data)
        self._ends.append(self._ends[-1] + len(data))

    def __iter__(self) -> Iterator[Item]:
        return (pickle.loads(self._file.mapped(np.uint8)[start:end].data) for start, end in pairwise(self._ends))


def _close(file: IO[bytes]) -> None:
    with suppress(OSError):  # a network disk can report a failed write only now, when nothing needs the file
        file.close()
