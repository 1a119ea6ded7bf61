"""Text in any supported encoding, as blocks of whole records in UTF-8 with \\n line ends."""

import codecs
import re
from collections.abc import Iterator

from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.file import ByteStream
from eigenlens.io.formats.text.dialect import quoted_cells
from eigenlens.io.formats.text.garbling import on_garbling
from eigenlens.io.limits import MAX_LINE_BYTES
from eigenlens.io.raw_cells.later_tables import LONGEST_HEADING

HEAD_BYTES = 2**18
HEAD_LINES = 12
# Footnotes end a file, so the last block always holds at least this much.
TAIL_BYTES = 2**14
# With ASCII listed, charset-normalizer settles on UTF-8 as soon as that reads well.
ENCODINGS = ["ascii", "utf_8", "utf_16", "gb18030", "cp1252"]
_BLANK_LINE = re.compile(rb'\n[ ,;\t|"]*\n')
_MOST_RETREATS = 8
# Of a quoted cell with line breaks. Beyond this its quote is taken for one that is never closed.
LONGEST_QUOTE = 16 * 2**20


class TextStream:
    """`encoding` stays None while the text is ASCII: the first other byte may lie anywhere in the file."""

    def __init__(self, stream: ByteStream, encoding: str | None) -> None:
        self.source, self.encoding = stream.source, encoding
        self.finished = False
        self.on_garbling: Finding | None = None
        self._stream = stream
        self._decoder = _decoder(encoding) if encoding else None
        self._held = b""
        self._after_return = False

    def head(self, header_line: int) -> tuple[int, bytes]:
        """The number of a line, and enough lines from it to work out the layout, past any long preamble of comments.

        They start the file, unless the header lies beyond those.
        """
        head, line = self._with_enough_lines(b"").removeprefix(codecs.BOM_UTF8), 1
        while not self.finished and line + (count := head.count(b"\n")) <= header_line:
            head, line = self._next_block(8 * HEAD_BYTES), line + count
        if header_line == 1:
            return line, head
        from_header = head.split(b"\n", header_line - line)[-1]
        if line > 1 and line + head.count(b"\n") >= header_line:
            head, line = from_header, header_line
        return line, head.removesuffix(from_header) + self._with_enough_lines(from_header)

    def _with_enough_lines(self, head: bytes) -> bytes:
        if len(head) < HEAD_BYTES // 2 and not self.finished:
            head += self._next_block(HEAD_BYTES)
        if len(head) + len(self._held) < HEAD_BYTES and not self.finished:
            head += self._next_block(HEAD_BYTES)
        while not self.finished and _table_lines(head) < HEAD_LINES and len(head) < MAX_LINE_BYTES:
            head += self._next_block(len(head))
        return head

    def blocks(self, size: int) -> Iterator[bytes]:
        while not self.finished:
            yield self._next_block(size)

    def _next_block(self, size: int) -> bytes:
        text = self._held
        while True:
            text += self._read(max(size, len(text)))
            if self.finished:
                return text
            if end := _record_end(text):
                self._held = text[end:]
                return text[:end]
            if len(text) > MAX_LINE_BYTES:
                raise InputError(
                    f"{self.source} has a line of more than {MAX_LINE_BYTES // 2**20} MiB, which is the limit. "
                    "Check that it is a table with one row on each line."
                )

    def _read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self.finished = not data
        if self._decoder is None and not data.isascii():
            data += self._stream.readline(MAX_LINE_BYTES)
            self.encoding = _encoding_of(data, self.source)
            self._decoder = _decoder(self.encoding)
            self.on_garbling = on_garbling(data, self.encoding)
        if self._decoder:
            try:
                data = self._decoder.decode(data, self.finished).encode()
            except UnicodeError as error:
                near = getattr(error, "object", b"")[: getattr(error, "start", 0)][-30:].decode("ascii", "ignore")
                raise InputError(
                    f"{self.source} is not {self.encoding} text after {near!r}. "
                    "Name its encoding with --encoding, or save it as UTF-8."
                ) from error
        if self._after_return:
            data = data.removeprefix(b"\n")
        self._after_return = data.endswith(b"\r")
        return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _table_lines(text: bytes) -> int:
    return sum(1 for line in text.split(b"\n") if line and not line.startswith((b"#", b"!")))


def has_blank_line(text: bytes) -> bool:
    return _BLANK_LINE.search(text) is not None


def _clear_of_blank_lines(text: bytes, end: int) -> int:
    """That line end or an earlier one, so that one table's footnotes and the next one's heading stay in one block."""
    cut, reach = end, end + min(end - _lines_back(text, end), TAIL_BYTES)
    for _ in range(_MOST_RETREATS):
        if not (blank := _BLANK_LINE.search(text, max(_lines_back(text, cut) - 1, 0), reach)):
            return cut
        if not (cut := _lines_back(text, blank.start() + 1)):
            break
        reach = cut
    return end


def _lines_back(text: bytes, end: int) -> int:
    """The start of the line that is a heading's length before this line end."""
    for _ in range(LONGEST_HEADING + 2):
        end = text.rfind(b"\n", 0, max(end - 1, 0)) + 1
    return end


def _record_end(text: bytes) -> int:
    """Just past a late line end that is outside quotes, or 0 if there is no line end."""
    last = end = _clear_of_blank_lines(text, text.rfind(b"\n", 0, max(len(text) - TAIL_BYTES, 0)) + 1)
    quotes = text.count(b'"', 0, end) if b'"' in text else 0
    for _ in range(100):
        if quotes % 2 == 0 and end:
            return end
        earlier = text.rfind(b"\n", 0, max(end - 1, 0)) + 1
        quotes -= text.count(b'"', earlier, end)
        end = earlier
    return _before_open_quote(text, last)


def _before_open_quote(text: bytes, end: int) -> int:
    """That line end, or the start of a record whose quoted cell runs past it. The quote in 5" disk opens none."""
    record_start = position = 0
    for cell in quoted_cells(text):
        if cell.start() >= end:
            break
        record_start = text.rfind(b"\n", position, cell.start()) + 1 or record_start
        position = cell.end()
        if position >= end and end - cell.start() < LONGEST_QUOTE:
            return record_start
    return end


def _encoding_of(data: bytes, source: str) -> str:
    from charset_normalizer import from_bytes

    # The library looks at only a few stretches, the first of which must hold a character that is not ASCII.
    start = max(data.decode("ascii", "replace").index("\ufffd") - 256, 0)
    whole = data.removesuffix(b"\n") if len(data) % 2 else data  # In UTF-16 that byte is half a character.
    # A table is not prose, so no decoding is refused for looking messy.
    best = from_bytes(whole[start:], cp_isolation=ENCODINGS, threshold=1.0).best()
    if best is None:
        raise not_text(source)
    return best.encoding


def not_text(source: str) -> InputError:
    return InputError(
        f"{source} is a binary file, or text in an encoding other than UTF-8, UTF-16, GB18030 and Windows-1252. "
        "Save it as CSV, xlsx or Parquet, or name its encoding with --encoding."
    )


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "text".encode(encoding)
    except (LookupError, ValueError) as error:
        raise InputError(f"--encoding {encoding} is not a text encoding. Try utf-8, gb18030 or cp1252.") from error
    return codecs.getincrementaldecoder(encoding)()
