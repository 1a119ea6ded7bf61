"""The bytes of a file or a pipe: unpacked, counted and hashed as they pass, and watched for changes."""

import hashlib
import io
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from eigenlens.errors import InputError
from eigenlens.io.compression import compression_of
from eigenlens.io.limits import check_expansion, check_memory

if TYPE_CHECKING:
    from typing_extensions import Buffer

Progress = Callable[[int, int | None], None]

STANDARD_INPUT = "-"
HEAD_BYTES = 2**13
_SAMPLED_PLACES, _SAMPLED_BYTES = 8, 2**12


class _Counted(io.RawIOBase):
    def __init__(self, file: io.BufferedIOBase, size: int | None, progress: Progress | None) -> None:
        self.file, self.size, self.progress = file, size, progress
        self.digest = hashlib.sha256()
        self.position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "Buffer") -> int:
        count = self.file.readinto(buffer)
        self.digest.update(memoryview(buffer)[:count])
        self.position += count
        if self.progress:
            self.progress(self.position, self.size)
        return count


class ByteStream:
    """Reads forward only, so that pipes work. `head` shows the first unpacked bytes without using them up."""

    def __init__(self, file: io.BufferedIOBase, source: str, size: int | None, progress: Progress | None) -> None:
        self.source, self.progress, self.is_finished = source, progress, False
        self._counted = _Counted(file, size, progress)
        self._file: io.BufferedReader = io.BufferedReader(self._counted, HEAD_BYTES)
        self._unpacked = 0
        self._compression = compression_of(self._file.peek(HEAD_BYTES))
        self.is_packed = self._compression is not None
        with self._unpacking():
            if self._compression:
                self._file = io.BufferedReader(cast(io.RawIOBase, self._compression.unpacked(self._file)), HEAD_BYTES)
            self.head = self._file.peek(HEAD_BYTES)[:HEAD_BYTES]

    @property
    def sha256(self) -> str:
        """Of the file as stored, once it has been read to the end."""
        return self._counted.digest.hexdigest()

    def read(self, size: int) -> bytes:
        with self._unpacking():
            return self._checked(self._file.read(size))

    def readline(self, limit: int) -> bytes:
        with self._unpacking():
            return self._checked(self._file.readline(limit))

    def chunks(self) -> Iterator[bytes]:
        return iter(lambda: self.read(2**22), b"")

    def remainder(self, ending: bytes = b"") -> bytes:
        """All the bytes that are still to come, if they fit in memory, and then `ending`."""
        held = io.BytesIO()
        for chunk in self.chunks():
            check_memory(held.tell(), self.source)
            held.write(chunk)
        held.write(ending)
        return held.getvalue()

    def _checked(self, data: bytes) -> bytes:
        self._unpacked += len(data)
        self.is_finished = not data
        check_expansion(self._unpacked, self._counted.position, self.source)
        return data

    @contextmanager
    def _unpacking(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # Each library has its own errors. Those of the system, unlike theirs, carry a number.
            if not self._compression or isinstance(error, InputError | ImportError) or getattr(error, "errno", None):
                raise
            state = "cut short" if isinstance(error, EOFError) or "Truncated" in str(error) else "damaged"
            raise InputError(
                f"{self.source} is {self._compression.kind} that is {state}. Copy or download it again."
            ) from error


@contextmanager
def open_bytes(path: str | Path, progress: Progress | None = None, source: str = "") -> Iterator[ByteStream]:
    """`path` may be "-" for standard input. Messages call it `source`, if that is given."""
    from_pipe = str(path) == STANDARD_INPUT
    source = "standard input" if from_pipe else source or str(path)
    if from_pipe and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("Nothing is piped to standard input. Give the name of a file in place of -.")
    try:
        with nullcontext(sys.stdin.buffer) if from_pipe else open(path, "rb") as file:
            size = None if from_pipe else Path(path).stat().st_size or None
            yield ByteStream(cast(io.BufferedIOBase, file), source, size, progress)
    except FileNotFoundError as error:
        raise InputError(f"There is no file {source}. Check its name and the folder you are in.") from error
    except OSError as error:
        raise InputError(
            f"{source} cannot be read: {error.strerror or error}. Check the file and its permissions."
        ) from error


@contextmanager
def damage_reported(source: str, kind: str) -> Iterator[None]:
    """Parsers of binary formats raise errors of any type on a damaged file, and Rust's panics are not Exceptions."""
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise InputError(
            f"{source} cannot be read as {kind}: {cause}. If it is damaged or cut short, save or copy it again."
        ) from error


class File:
    """Made from an open stream. A pipe is read from that stream, once; a file on disk is opened anew each time.

    `source` is its name in messages, and `head` its first bytes, after any compression is undone.
    """

    def __init__(self, path: Path, stream: ByteStream) -> None:
        self.path, self.is_standard_input = path.absolute(), str(path) == STANDARD_INPUT
        self.source, self.head, self.is_packed = stream.source, stream.head, stream.is_packed
        self.progress = stream.progress
        self._pipe = stream if self.is_standard_input or not path.is_file() else None
        self._copy: bytes | None = None
        self._sha256: str | None = None
        self._version = _version_of(self.path)
        self._sampled = None if self.is_pipe else _sampled_checksum(self.path)

    @property
    def own_path(self) -> Path | None:
        """None where no path leads to these very bytes."""
        return None if self.is_standard_input else self.path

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
        opened = nullcontext(self._pipe) if self._pipe else open_bytes(self.path, self.progress, self.source)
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
        if self._has_changed():
            raise InputError(
                f"{self.source} has changed since it was opened, so its passes would not agree. "
                "Wait until it has been written completely, then scan it again."
            )

    def _has_changed(self) -> bool:
        version = _version_of(self.path)
        if version == self._version:
            return False
        if version is None or self._version is None or version.written != self._version.written:
            return True
        # Either its permissions, owner or links changed, or it was rewritten and given its old date, as by cp -p.
        return _sampled_checksum(self.path) not in (self._sampled, None)


class _Version(NamedTuple):
    written: tuple[int, int, int]  # its size, date and inode
    status_changed: int


def _version_of(path: Path) -> _Version | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return _Version((status.st_size, status.st_mtime_ns, status.st_ino), status.st_ctime_ns)


def _sampled_checksum(path: Path) -> int | None:
    """Of a few stretches from its start to its end. None if it cannot be read, which the next read will report."""
    checksum = 0
    try:
        with path.open("rb", buffering=0) as file:
            last_start = max(file.seek(0, io.SEEK_END) - _SAMPLED_BYTES, 0)
            for place in range(_SAMPLED_PLACES):
                file.seek(last_start * place // (_SAMPLED_PLACES - 1))
                checksum = zlib.crc32(file.read(_SAMPLED_BYTES), checksum)
    except OSError:
        return None
    return checksum
