"""Files of many blocks, where Arrow reads the middle. The blocks are made small to keep the files small."""

import csv
import gzip
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading_cases import as_text, finding, load, saved

from eigenlens import InputError
from eigenlens.io import limits
from eigenlens.io.formats.text import blocks as delimited_blocks
from eigenlens.io.formats.text import reader as text_reader
from eigenlens.io.formats.text import stream as text_stream

N = 1500
VALUES = np.random.default_rng(0).normal(size=(N, 3)).round(4)


@pytest.fixture(autouse=True, scope="module")
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_stream, "HEAD_BYTES", 2000)
        patch.setattr(text_stream, "TAIL_BYTES", 300)
        patch.setattr(text_reader, "BLOCK_BYTES", 3000)
        yield


@pytest.fixture(params=[400, 1], ids=["by column", "as one column"], scope="module")
def either_parser(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited_blocks, "WIDE", request.param)
        yield


def table():
    return [
        ["id", "a", "b", "site", "c"],
        *([f"s{at}", a, b, "xy"[at % 2], c] for at, (a, b, c) in enumerate(VALUES.tolist())),
    ]


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL])
def test_arrow_reads_all_but_the_ends_of_a_clean_file(quoting, tmp_path, monkeypatch):
    by_cell, original = [], text_reader._by_cell
    monkeypatch.setattr(
        text_reader, "_by_cell", lambda layout, rows, **end: by_cell.append(rows) or original(layout, rows, **end)
    )
    rows, expected = table(), VALUES.copy()
    rows[700][3:], expected[699, 2] = ["", ""], np.nan
    dataset = load(saved(tmp_path, as_text(rows, quoting=quoting)))
    np.testing.assert_array_equal(dataset.values, expected)
    assert dataset.sample_ids == [row[0] for row in rows[1:]]
    assert dataset.labels["site"].decoded().tolist() == [row[3] or None for row in rows[1:]]
    assert len(by_cell) == 2
    assert sum(map(len, by_cell)) < N / 10


@pytest.mark.usefixtures("either_parser")
@settings(max_examples=20)
@given(
    delimiter=st.sampled_from(",;\t "),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gb18030"]),
    gaps=st.dictionaries(st.integers(0, N - 1), st.sampled_from(["NA", "n.d.", "inf", "null", ""]), max_size=4),
    label=st.sampled_from(["北京大学", 'a "b", c', "two\nlines"]),
    row=st.integers(0, N - 1),
)
def test_anything_unusual_may_lie_anywhere(tmp_path_factory, delimiter, line_end, encoding, gaps, label, row):
    rows, expected = table(), VALUES.copy()
    rows[row + 1][3] = label
    for at, spelling in gaps.items():
        rows[at + 1][2], expected[at, 1] = spelling or "NA" * (delimiter == " "), np.nan
    text = as_text(rows, delimiter=delimiter) + "\nSource: a survey\n"
    text = text.replace(".", ",").replace("n,d,", "n.d.") if delimiter == ";" else text
    dataset = load(saved(tmp_path_factory.getbasetemp(), text.replace("\n", line_end).encode(encoding)))
    np.testing.assert_array_equal(dataset.values, expected)
    assert dataset.sample_ids == [cells[0] for cells in rows[1:]]
    assert dataset.labels["site"].decoded()[row] == label.replace("\n", " ")
    if odd := sorted(at for at, spelling in gaps.items() if spelling in ("n.d.", "inf")):
        assert finding(dataset, "cells_on_lines")["names"] == [at + 2 + ("\n" in label and at > row) for at in odd]


def test_a_late_decimal_is_not_rounded_and_a_late_label_is_text(tmp_path):
    rows = [["x", "y", "remark"], *([at % 7, at % 5, ""] for at in range(N))]
    rows[1200] = [1.5, 2, "checked"]
    dataset = load(saved(tmp_path, rows))
    assert dataset.values[1199].tolist() == [1.5, 2]
    assert dataset.labels["remark"].levels == ("checked",)


@pytest.mark.usefixtures("either_parser")
def test_a_late_ragged_row_is_named_by_its_line(tmp_path):
    rows = table()
    rows[1001].append(rows[1000].pop())
    rows.insert(500, [])
    with pytest.raises(InputError, match="line 1002: the row has 4 cells"):
        load(saved(tmp_path, rows))


@pytest.mark.usefixtures("either_parser")
def test_a_lone_quote_does_not_join_blocks(tmp_path):
    dataset = load(saved(tmp_path, as_text(table()).replace("s700,", 's700 5" disk,')))
    np.testing.assert_array_equal(dataset.values, VALUES)


def test_rows_longer_than_a_block(tmp_path):
    values = np.random.default_rng(1).integers(0, 9, (20, 9000)) + 0.5
    rows = [["id", *(f"f{at}" for at in range(9000))], *([f"s{at}", *row] for at, row in enumerate(values.tolist()))]
    np.testing.assert_array_equal(load(saved(tmp_path, rows)).values, values)


def test_a_long_file_and_parquet_do_not_import_pandas(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    path = saved(tmp_path, as_text(table()[:1] + table()[1:] * 12))
    parquet.write_table(pytest.importorskip("pyarrow.csv").read_csv(path), tmp_path / "table.parquet")
    code = (
        "import sys; from eigenlens.data.held import read_rows; from eigenlens.options import Reading;"
        "[read_rows(path, Reading()) for path in sys.argv[1:]];"
        "print('pyarrow.csv' in sys.modules, 'pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, path, tmp_path / "table.parquet"]).split() == [
        b"True",
        b"False",
    ]


def test_each_limit_is_a_refusal(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_FITS", 10_000)
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 10_000)
    with pytest.raises(InputError, match="unpacks to more than 500 times"):
        load(saved(tmp_path, gzip.compress(b"1,2\n" * 500_000)))
    monkeypatch.setattr(limits, "memory_budget", lambda: 20_000)
    with pytest.raises(InputError, match="of memory, and the limit"):
        load(saved(tmp_path, table()))
    monkeypatch.setattr(limits, "MAX_COLUMNS", 4)
    with pytest.raises(InputError, match="5 columns, and the limit is 4"):
        load(saved(tmp_path, table()))
    monkeypatch.setattr(text_stream, "MAX_LINE_BYTES", 5000)
    with pytest.raises(InputError, match="has a line of more than"):
        load(saved(tmp_path, "1," * 50_000))
