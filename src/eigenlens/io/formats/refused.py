"""Kinds of file that are recognised only to say why they are not read."""

_PACKED = (b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!\x1a")
_MARKUP = (b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml")
_JSON = (b'{"', b"{\n", b"{\r", b"[{", b"[[", b"[\n", b"[\r")
_REFUSED = {
    _PACKED: "is packed with something other than gzip. Unpack it first",
    (b"%PDF-",): "is a PDF document. Save its table as CSV or xlsx",
    (b"RDX2", b"RDX3", b"X\n\0\0"): "is R data. In R, save the table with write.csv",
    _MARKUP: "is a web page or XML, not a table. Save the table as CSV or xlsx",
    _JSON: "is JSON, not a table. Save it as CSV or Parquet",
    (b"version https://git-lfs",): "is a Git LFS pointer, not the data. Fetch the data with git lfs pull",
}


def refusal(head: bytes) -> str | None:
    """What a file that starts with these bytes is, and what to do about it. None if it is no kind in the list."""
    return next((problem for starts, problem in _REFUSED.items() if head.startswith(starts)), None)
