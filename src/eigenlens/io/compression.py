"""The ways in which a single file may be compressed."""

import gzip
import io
import re
from collections.abc import Callable
from typing import NamedTuple


class Compression(NamedTuple):
    kind: str  # as in "x is ... that is damaged"
    start: bytes  # a pattern for its first bytes
    unpacked: Callable[[io.BufferedReader], io.IOBase]


def _gzip(file: io.BufferedReader) -> io.IOBase:
    return gzip.GzipFile(fileobj=file)


def _bzip2(file: io.BufferedReader) -> io.IOBase:
    import bz2

    return bz2.BZ2File(file)


def _xz(file: io.BufferedReader) -> io.IOBase:
    import lzma

    return lzma.LZMAFile(file)


def _zstd(file: io.BufferedReader) -> io.IOBase:
    import pyarrow as pa

    return pa.CompressedInputStream(pa.PythonFile(file, "r"), "zstd")


_COMPRESSIONS = (
    Compression("a gzip file", rb"\x1f\x8b", _gzip),
    Compression("a bzip2 file", rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", _bzip2),
    Compression("an xz file", rb"\xfd7zXZ\0", _xz),
    Compression("a zstd file", rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18", _zstd),  # pzstd starts in the second way
)


def compression_of(head: bytes) -> Compression | None:
    return next((compression for compression in _COMPRESSIONS if re.match(compression.start, head)), None)
