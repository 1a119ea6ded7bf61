"""The reader of delimited text."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from eigenlens.findings import Finding
from eigenlens.io.formats.refused import refusal
from eigenlens.io.formats.text.delimited import Head, later_batches, read_head
from eigenlens.io.formats.text.dialect import DELIMITER_NAMES
from eigenlens.io.formats.text.stream import TextStream
from eigenlens.io.reader import HEAD_BYTES, Extent, Reader
from eigenlens.io.table import ROW_NAMES, Table

# Gzip shrinks a table of measurements to between a half and a fifth.
PACKING = 4


class TextReader(Reader):
    _known_head: Head | None = None

    @classmethod
    def recognises(cls, head: bytes, path: Path | None) -> bool:
        return refusal(head) is None

    def batches(self, size: int) -> Iterator[Table]:
        """They are of the size that suits the parser's cache."""
        with self.file.stream() as stream:
            text = TextStream(stream, self.options.encoding)
            start = text.head()
            if self._known_head is None:
                self._known_head = read_head(start, text, self.options)
                self.findings = _findings(self._known_head, text.encoding)
            yield self._known_head.batch
            if not text.finished:
                yield from later_batches(text, self._known_head, line=1 + start.count(b"\n"))
            # The encoding is certain only now.
            self.findings = _findings(self._known_head, text.encoding)

    @property
    def can_stream(self) -> bool:
        """It is read from first to last, so it may be gzipped."""
        return not self.file.is_pipe

    @cached_property
    def extent(self) -> Extent:
        with self.file.stream() as stream:
            start = stream.read(HEAD_BYTES)
        size = self.file.stored_bytes * (PACKING if self.file.is_packed else 1)
        lines = max(start.count(b"\n"), start.count(b"\r"), 1)
        rows = size * lines // max(len(start), 1)
        return Extent(rows, rows * len(self.blank.names))

    @property
    def row_names(self) -> frozenset[str]:
        """The first column, if it has no name, as R and pandas write their index."""
        return self.blank.unnamed & {ROW_NAMES} & {self.blank.names[0]}


def _findings(head: Head, encoding: str | None) -> tuple[Finding, ...]:
    findings = []
    if encoding is not None and encoding != "utf_8":
        findings.append(Finding("read_encoding", {"encoding": encoding.upper().replace("_", "-")}))
    if head.dialect.delimiter in "; |":
        findings.append(Finding(f"read_delimiter_{DELIMITER_NAMES[head.dialect.delimiter]}"))
    return (*findings, *head.layout.findings)
