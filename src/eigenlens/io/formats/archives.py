"""What workbooks and .npz files share with other zip archives."""

from eigenlens.errors import InputError

ZIP = b"PK\x03\x04"
# Of an archive that is too damaged to list its members.
ARCHIVE = "a workbook or an .npz archive"
_NAME_LENGTH, _NAME_START = slice(26, 28), 30


def first_member(head: bytes) -> bytes:
    """The name of the first member of the zip archive that starts so. Empty if it is no zip archive."""
    length = int.from_bytes(head[_NAME_LENGTH], "little") if head.startswith(ZIP) else 0
    return head[_NAME_START : _NAME_START + length]


def not_a_table(source: str) -> InputError:
    return InputError(
        f"{source} is a zip archive, but neither a workbook nor an .npz file. Unpack it, or save its table as CSV."
    )
