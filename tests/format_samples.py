"""Tables in the formats that no library at hand writes to bytes."""

import io
import struct
import tempfile
import zipfile
from pathlib import Path

import pytest


def zipped(members, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return file.getvalue()


def labelled_file(kind, columns, **options):
    """`kind` is sav, dta or xport."""
    import pyreadstat

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        getattr(pyreadstat, f"write_{kind}")(pytest.importorskip("pandas").DataFrame(columns), path, **options)
        return path.read_bytes()


def as_arff(rows):
    kinds = ["string" if isinstance(cell, str) else "numeric" for cell in rows[1]]
    attributes = [f"@attribute {name} {kind}" for name, kind in zip(rows[0], kinds, strict=True)]
    data = [",".join(repr(cell) for cell in row) for row in rows[1:]]
    return "\n".join(["@relation table", *attributes, "@data", *data, ""])


def as_html(rows):
    lines = ["<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows]
    return "\n".join(["<table>", *lines, "</table>"])


def as_excel_xml(**sheets):
    def cell(value):
        return f'<Cell><Data ss:Type="{"String" if isinstance(value, str) else "Number"}">{value}</Data></Cell>'

    space = "urn:schemas-microsoft-com:office:spreadsheet"
    lines = ['<?xml version="1.0"?>', '<?mso-application progid="Excel.Sheet"?>']
    lines.append(f'<Workbook xmlns="{space}" xmlns:ss="{space}">')
    for name, rows in sheets.items():
        lines.append(f'<Worksheet ss:Name="{name}"><Table>')
        lines += ["<Row>" + "".join(map(cell, row)) + "</Row>" for row in rows]
        lines.append("</Table></Worksheet>")
    return "\n".join([*lines, "</Workbook>"])


def as_sas7bdat(columns):
    """The least that such a file needs, in 32 bits: a header, a page that describes the columns, and one of rows.

    Each cell takes 8 bytes, and so does each name.
    """
    n_columns, rows = len(columns), list(zip(*columns.values(), strict=True))
    page_bytes = 4096 + 8 * n_columns * len(rows)
    header = bytearray(1024)
    header[12:32] = bytes.fromhex("c2ea8160b31411cfbd92080009c7318c181f1011")
    header[37], header[70] = 1, 20  # little-endian, UTF-8
    struct.pack_into("<dd", header, 164, 2e9, 2e9)  # when it was made and changed: Windows has no dates before 1970
    struct.pack_into("<III", header, 196, len(header), page_bytes, 2)
    header[216:224] = b"9.0401M0"

    def listing(signature, entries):
        body = b"".join(entries)
        return struct.pack("<IH6x", signature, len(body) + 8) + body + bytes(8)

    row_size = bytearray(b"\xf7" * 4 + bytes(476))
    struct.pack_into("<II", row_size, 20, 8 * n_columns, len(rows))
    kinds = [2 if isinstance(cell, str) else 1 for cell in rows[0]]
    subheaders = [
        row_size,
        b"\xf6" * 4 + struct.pack("<I4x", n_columns),
        listing(0xFFFFFFFD, [name.encode().ljust(8) for name in columns]),
        listing(0xFFFFFFFF, [struct.pack("<4H", 0, 8 + 8 * at, len(name), 0) for at, name in enumerate(columns)]),
        listing(0xFFFFFFFC, [struct.pack("<IIHBx", 8 * at, 8, 0, kind) for at, kind in enumerate(kinds)]),
    ]
    pointers, start = b"", 24 + 12 * len(subheaders)
    for subheader in subheaders:
        pointers += struct.pack("<II4x", start, len(subheader))
        start += len(subheader)
    described = struct.pack("<16x3H2x", 0, len(subheaders), len(subheaders)) + pointers + b"".join(subheaders)
    cells = (
        cell.encode().ljust(8) if isinstance(cell, str) else struct.pack("<d", cell) for row in rows for cell in row
    )
    data = struct.pack("<16x3H2x", 0x100, len(rows), 0) + b"".join(cells)
    return bytes(header) + described.ljust(page_bytes, b"\0") + data.ljust(page_bytes, b"\0")
