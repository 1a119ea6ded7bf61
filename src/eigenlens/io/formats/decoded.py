"""What the formats that are text, but not cells between delimiters, have in common."""

import codecs
from collections.abc import Iterator

from eigenlens.findings import Finding
from eigenlens.io.formats.text.stream import TextStream
from eigenlens.io.limits import check_memory, check_size
from eigenlens.io.reader import WholeReader

_BLOCK_BYTES = 2**22
# Held as Python's objects, a document takes several times its size.
HELD_BYTES_PER_BYTE = 6
_BYTE_ORDER_MARKS = codecs.BOM_UTF8 + codecs.BOM_UTF16


def visible_start(head: bytes) -> bytes:
    """A file's first bytes as a pattern of ASCII can match them, in UTF-16 too."""
    return head.lstrip(_BYTE_ORDER_MARKS).replace(b"\0", b"").lstrip()


class DecodedReader(WholeReader):
    def blocks(self, limit: int | None = None) -> Iterator[str]:
        """The text in blocks of whole lines. After the last, `findings` tells the encoding.

        A format that holds all of its document gives a `limit` in bytes.
        """
        if limit and not self.file.is_pipe:
            check_size(self.file.stored_bytes, limit, self.source, self.kind)
        size = 0
        with self.file.stream() as stream:
            text = TextStream(stream, self.options.encoding)
            for block in text.blocks(_BLOCK_BYTES):
                size += len(block)
                if limit:
                    check_size(size, limit, self.source, self.kind)
                    check_memory(HELD_BYTES_PER_BYTE * size, self.source)
                yield block.removeprefix(codecs.BOM_UTF8).decode()
        if text.encoding not in (None, "utf_8"):
            self.findings = (Finding("read_encoding", {"encoding": str(text.encoding).upper().replace("_", "-")}),)
