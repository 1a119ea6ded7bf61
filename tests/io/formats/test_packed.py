"""Compressed files and zip archives."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from format_samples import zipped
from reading_cases import IDS, VALUES, as_text, assert_is_the_table, cells, finding, load, saved

from eigenlens import PCA, InputError, analyze, scan
from eigenlens.io import limits

CSV = as_text(cells()).encode()
FEW = as_text(cells()[:5]).encode()
PACKERS = {
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
    "zip": lambda data: zipped({"data/table.csv": data}),
}


@pytest.mark.parametrize("kind", PACKERS)
def test_a_packed_table_is_read_and_streamed(tmp_path, kind):
    assert_is_the_table(load(saved(tmp_path, PACKERS[kind](CSV))))
    values, text = np.random.default_rng(0).normal(size=(20_000, 3)), io.BytesIO()
    np.savetxt(text, values, "%.6f", ",", header="a,b,c", comments="")
    source = scan(saved(tmp_path, PACKERS[kind](text.getvalue())))
    np.testing.assert_allclose(PCA(1).fit(source).mean_, values.mean(axis=0), atol=1e-6)


@pytest.mark.parametrize("kind", ["bzip2", "xz", "zstd"])
def test_joined_streams_are_read_to_the_end_and_a_short_one_is_refused(tmp_path, kind):
    assert_is_the_table(load(saved(tmp_path, PACKERS[kind](CSV[:99]) + PACKERS[kind](CSV[99:]))))
    with pytest.raises(InputError, match=f"{kind} file that is cut short"):
        load(saved(tmp_path, PACKERS[kind](CSV)[:-9]))


@pytest.mark.parametrize("kind", PACKERS)
def test_the_limit_on_expansion(tmp_path, kind, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 1000)
    with pytest.raises(InputError, match="500 times its size"):
        load(saved(tmp_path, PACKERS[kind](b"1,2\n" * 200_000)))


def test_what_is_no_table_in_an_archive_is_passed_over(tmp_path):
    clutter = ["d/", "__MACOSX/d/._t.csv", "d/._t.csv", "d/.DS_Store", "README.txt", "d/t.names", "codebook.pdf"]
    path = saved(tmp_path, zipped(dict.fromkeys(clutter, b"") | {"d/t.csv.gz": gzip.compress(CSV)}))
    assert_is_the_table(load(path))
    assert finding(load(path), "read_member") == {"name": "d/t.csv.gz"}
    long = saved(tmp_path, zipped({"d/t.csv.gz": gzip.compress(CSV + CSV.partition(b"\n")[2] * 30)}))
    assert finding(analyze(long, memory="1KB"), "read_member") == {"name": "d/t.csv.gz"}


def test_one_of_several_tables_must_be_chosen(tmp_path):
    array = io.BytesIO()
    np.save(array, VALUES)
    path = saved(tmp_path, zipped({"x.npy": array.getvalue(), "d/all.csv": CSV, "d/few.csv": FEW}))
    with pytest.raises(InputError, match=r"x\.npy, d/all\.csv, d/few\.csv.*--sheet"):
        load(path)
    for wanted in "d/few.csv", "few.csv", "3":
        assert load(path, sheet=wanted).sample_ids == IDS[:4]
    np.testing.assert_array_equal(load(path, sheet="x.npy").values, VALUES)
    with pytest.raises(InputError, match=r"no single file other\.csv"):
        load(path, sheet="other.csv")


def test_a_sheet_of_a_workbook_in_an_archive(tmp_path):
    book, file = pytest.importorskip("openpyxl").Workbook(), io.BytesIO()
    sheet = book.create_sheet("lakes")
    for row in cells(float):
        sheet.append(row)
    book.save(file)
    assert_is_the_table(load(saved(tmp_path, zipped({"b.xlsx": file.getvalue()})), sheet="lakes"))
    assert_is_the_table(load(saved(tmp_path, zipped({"a.csv": FEW, "b.xlsx": file.getvalue()})), sheet="b.xlsx/lakes"))


def with_directory_byte(offset, value):
    content = bytearray(zipped({"t.csv": CSV}))
    content[content.index(b"PK\x01\x02") + offset] = value
    return bytes(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"inner.zip": zipped({"t.csv": CSV})}), "inner.zip, which is another archive"),
        (zipped({"t.rds": gzip.compress(b"X\n\0\0\0\3")}), "t.rds, which is R data"),
        (zipped({"d/": b""}), "no file in it"),
        (zipped({"t.csv": CSV}, zipfile.ZIP_STORED).replace(b"12.5", b"13.5"), "damaged"),
        (with_directory_byte(8, 1), "has a password"),
        (with_directory_byte(10, 9), "Deflate64"),
    ],
    ids=range(6),
)
def test_a_fault_in_an_archive_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(saved(tmp_path, content))
