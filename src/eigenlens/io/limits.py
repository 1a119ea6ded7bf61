"""The largest input that is read. Each limit is checked before the memory is spent."""

import zipfile

from eigenlens.errors import InputError
from eigenlens.sources.capacity import memory_budget

MAX_COLUMNS = 2_000_000
MAX_LINE_BYTES = 128 * 2**20
MAX_WORKBOOK_CELLS = 50_000_000
MAX_WORKBOOK_BYTES = 4 * 2**30
MAX_JSON_BYTES = 2 * 2**30
MAX_MARKUP_BYTES = 2**30
# Tables of mostly zeros shrink up to about 200 times; the deflate format itself stops at 1,032.
MAX_EXPANSION = 500
ALWAYS_UNPACKED = 16 * 2**20
ALWAYS_FITS = 128 * 2**20


def check_columns(count: int, source: str) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"{source} has {count:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep fewer columns, or save the table with its features in rows."
        )


def check_memory(size: int, source: str) -> None:
    if size > ALWAYS_FITS and size > memory_budget():
        raise InputError(
            f"{source} needs at least {size / 2**30:,.1f} GiB of memory, and the limit is half of this machine's, "
            f"{memory_budget() / 2**30:,.1f} GiB. Use fewer rows or columns, or read it in blocks with eigenlens.scan."
        )


def check_size(size: int, limit: int, source: str, kind: str) -> None:
    if size > limit:
        raise InputError(
            f"{source} is larger than {limit / 2**30:g} GiB, the limit for {kind}. Save it as CSV or Parquet."
        )


def check_expansion(unpacked: int, packed: int, source: str) -> None:
    if unpacked > ALWAYS_UNPACKED and unpacked > MAX_EXPANSION * packed:
        raise InputError(
            f"{source} unpacks to more than {MAX_EXPANSION} times its size, which is the limit. "
            "If it really is a table, unpack it first."
        )


def checked_archive_size(archive: zipfile.ZipFile, source: str) -> int:
    """The unpacked size of an .xlsx, .ods or .npz file."""
    members = archive.infolist()
    unpacked = sum(member.file_size for member in members)
    check_expansion(unpacked, sum(member.compress_size for member in members), source)
    return unpacked
