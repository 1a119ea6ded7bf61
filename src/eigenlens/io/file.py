"""A file or a pipe that holds a table: its first bytes, ways to read the rest, and whether it has changed."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from eigenlens.errors import InputError
from eigenlens.io.byte_stream import STANDARD_INPUT, ByteStream, open_bytes


class File:
    """Made from an open stream. A pipe is read from that stream, once; a file on disk is opened anew each time.

    `source` is its name in messages, and `head` its first bytes, after any gzip is undone.
    """

    def __init__(self, path: Path, stream: ByteStream) -> None:
        self.path, self.is_standard_input = path.absolute(), str(path) == STANDARD_INPUT
        self.source, self.head, self.is_packed = stream.source, stream.head, stream.is_packed
        self._progress = stream.progress
        self._pipe = stream if self.is_standard_input or not path.is_file() else None
        self._copy: bytes | None = None
        self._sha256: str | None = None
        self._version = self._present_version()

    @property
    def is_pipe(self) -> bool:
        return self._pipe is not None

    @property
    def is_seekable(self) -> bool:
        """Whether any part of it can be read without the bytes before."""
        return not (self.is_pipe or self.is_packed)

    @property
    def stored_bytes(self) -> int:
        return self.path.stat().st_size

    @contextmanager
    def stream(self) -> Iterator[ByteStream]:
        """The unpacked bytes from first to last, of which only those being read are in memory."""
        opened = nullcontext(self._pipe) if self._pipe else open_bytes(self.path, self._progress, self.source)
        with opened as stream:
            yield stream
            if stream.is_finished:
                self._sha256 = stream.sha256

    def seekable(self) -> Path | io.BytesIO:
        """What to hand to a library that opens files itself: the path, or else an unpacked copy in memory."""
        return self.path if self.is_seekable else io.BytesIO(self._unpacked())

    def open(self) -> io.BufferedReader | io.BytesIO:
        return self.path.open("rb") if self.is_seekable else io.BytesIO(self._unpacked())

    def _unpacked(self) -> bytes:
        if self._copy is None:
            with self.stream() as stream:
                self._copy = stream.remainder()
        return self._copy

    def digest(self) -> str:
        """The SHA-256 of the file as stored. A stream that was read to its end has already given it."""
        if self._sha256 is None and self._pipe:
            self._unpacked()
        if self._sha256 is None:
            with self.path.open("rb") as file:
                self._sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        return self._sha256

    def require_unchanged(self) -> None:
        if self._present_version() != self._version:
            raise InputError(
                f"{self.source} has changed since it was opened, so its passes would not agree. "
                "Wait until it has been written completely, then scan it again."
            )

    def _present_version(self) -> tuple[int, ...] | None:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
