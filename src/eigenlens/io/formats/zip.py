"""A table of any other format in a zip archive."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import cast

from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.file import ByteStream, File, damage_reported
from eigenlens.io.formats.archives import ZIP, first_member
from eigenlens.io.formats.choice import format_of
from eigenlens.io.formats.refused import archive_refusal, refusal
from eigenlens.io.limits import check_expansion
from eigenlens.io.reader import Extent, Reader
from eigenlens.io.table import Table, listed

_KIND = "a zip archive"
_WORKBOOK_PART = re.compile(r"xl/.*|content\.xml")
_FIRST_IN_A_WORKBOOK = re.compile(rb"\[Content_Types\]\.xml|(_rels|docProps|xl|META-INF)/.*|mimetype")
_HIDDEN = re.compile(r"(.*/)?(__MACOSX/.*|\.[^/]*|Thumbs\.db|desktop\.ini)")
_DOCUMENTATION = re.compile(
    r"(.*/)?((read[ _-]?me|licen[cs]e|citation|changelog|说明)[^/]*|index)"
    r"|.*\.(md|rst|names|pdf|docx?|rtf|png|jpe?g|gif|svg|r|rmd|py|ipynb|m|do|sps|sas)",
    re.IGNORECASE,
)
_ENCRYPTED = 0x1


class ZipReader(Reader):
    """It chooses a member, and leaves the rest to the reader of that member's format."""

    kind = _KIND

    @classmethod
    def recognises(cls, head: bytes, path: Path | None) -> bool:
        """Workbooks and .npz files are zip archives too. Where the members cannot be listed, the first must tell."""
        if not (first := first_member(head)):
            return False
        if path and path.is_file():
            with suppress(Exception), zipfile.ZipFile(path) as archive:
                names = archive.namelist()
                return not (any(map(_WORKBOOK_PART.fullmatch, names)) or all(name.endswith(".npy") for name in names))
        return not (first.endswith(b".npy") or _FIRST_IN_A_WORKBOOK.fullmatch(first))

    def batches(self, size: int) -> Iterator[Table]:
        yield from self._inner.batches(size)
        self.findings = (self._finding, *self._inner.findings)

    def read(self) -> Table:
        table = self._inner.read()
        return replace(table, findings=(self._finding, *table.findings))

    @property
    def can_stream(self) -> bool:
        return self.file.is_seekable and self._inner.can_stream

    @cached_property
    def extent(self) -> Extent:
        return self._inner.extent

    @property
    def row_names(self) -> frozenset[str]:
        return self._inner.row_names

    @property
    def _finding(self) -> Finding:
        return Finding("read_member", {"name": cast(_Member, self._inner.file).name})

    @cached_property
    def _inner(self) -> Reader:
        with self.open() as file, zipfile.ZipFile(file) as archive:
            members = {_name_of(member): member for member in archive.infolist() if not member.is_dir()}
        if problem := archive_refusal(list(members)):
            raise InputError(f"{self.source} {problem}.")
        name, sheet = _chosen(
            [name for name in members if not _HIDDEN.fullmatch(name)], self.options.sheet, self.source
        )
        member = _Member(self.file, name, members[name])
        reader = format_of(member)
        if reader is None or reader is ZipReader:
            problem = "is another archive. Unpack it first" if member.head.startswith(ZIP) else refusal(member.head)
            raise InputError(f"{self.source} holds {name}, which {problem}.")
        self.findings = (Finding("read_member", {"name": name}),)
        return reader(member, replace(self.options, sheet=sheet))


class _Member(File):
    """A file in an archive. Messages call it by the archive's name."""

    def __init__(self, archive: File, name: str, entry: zipfile.ZipInfo) -> None:
        self._archive, self.name, self._entry = archive, name, entry
        self.source = archive.source
        if entry.flag_bits & _ENCRYPTED:
            raise InputError(f"{self.source} has a password. Unpack it, and name the file to read.")
        check_expansion(entry.file_size, entry.compress_size, self.source)
        with self.stream() as stream:
            super().__init__(archive.path, stream)
        self.is_packed, self._pipe = True, None

    @property
    def own_path(self) -> None:
        return None

    @property
    def stored_bytes(self) -> int:
        return self._entry.compress_size

    @contextmanager
    def stream(self) -> Iterator[ByteStream]:
        with damage_reported(self.source, _KIND), self._archive.open() as file, zipfile.ZipFile(file) as archive:
            try:
                packed = archive.open(self._entry)
            except NotImplementedError as error:
                raise InputError(
                    f"{self.source} is packed in a way that cannot be read, such as Deflate64. Unpack it first."
                ) from error
            with packed:
                yield ByteStream(
                    cast(io.BufferedIOBase, packed), self.source, self._entry.file_size, self._archive.progress
                )


def _name_of(member: zipfile.ZipInfo) -> str:
    return member.filename.replace("\\", "/")


def _chosen(names: list[str], wanted: str | None, source: str) -> tuple[str, str | None]:
    """The member to read, and the sheet to read in it. `wanted` is a member, a sheet, or MEMBER/SHEET."""
    tables = [name for name in names if not _DOCUMENTATION.fullmatch(name)] or names
    if not tables:
        raise InputError(f"{source} is a zip archive with no file in it. Check that it was packed completely.")
    if wanted is not None:
        wanted = str(wanted)
        if name := _named(wanted, names):
            return name, None
        member, _, sheet = wanted.rpartition("/")
        if name := _named(member, names):
            return name, sheet
    if len(tables) == 1:
        return tables[0], wanted
    if wanted is None:
        raise InputError(
            f"{source} holds several files: {listed(tables)}. Choose one with --sheet, by its name or number."
        )
    if wanted in (numbered := {str(number): name for number, name in enumerate(tables, 1)}):
        return numbered[wanted], None
    raise InputError(f"{source} has no single file {wanted}, which --sheet names. It holds {listed(tables)}.")


def _named(wanted: str, names: list[str]) -> str | None:
    """The folders may be left out where only one file has that name."""
    found = [name for name in names if name == wanted] or [name for name in names if name.endswith(f"/{wanted}")]
    return found[0] if len(found) == 1 else None
