"""Files that hold one table after another. The blocks are made small, so that tables start anywhere among them."""

import re
import warnings

import numpy as np
import pytest
from reading_cases import finding, load, saved

import eigenlens
from eigenlens.io.formats.text import reader as text_reader
from eigenlens.io.formats.text import stream as text_stream


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(text_stream, "HEAD_BYTES", 2000)
    monkeypatch.setattr(text_stream, "TAIL_BYTES", 600)
    monkeypatch.setattr(text_reader, "BLOCK_BYTES", 3000)


def tables(seed, lengths=(4, 400)):
    """The rows of a file of three tables, and each table's numbers."""
    random, rows, values = np.random.default_rng(seed), [], []
    for number in range(3):
        width = int(random.integers(2, 5))
        values.append(random.normal(size=(random.integers(*lengths), width)).round(3))
        has_title = random.random() < 0.5
        names = list("abcd" if has_title else ("efgh", "ijkl", "mnop")[number])[:width]
        rows += [[f"Table {number}"], *[[]] * random.integers(2)] if has_title else []
        rows += [["id", *names], *([f"s{at}", *row] for at, row in enumerate(values[-1].tolist()))]
        rows += [["Total", *values[-1].sum(axis=0).round(3).tolist()], ["Source: a survey"]][: random.integers(3)]
        rows += [[]] * random.integers(1, 4)
    return rows, values


def header_lines(found):
    return [int(line) for line in re.findall(r"--header (\d+)", str(found))]


def assert_each_is_reached(path, values):
    first = load(path)
    np.testing.assert_array_equal(first.values, values[0])
    (found,) = [found for found in first.findings if found.level == "problem"]
    for line, expected in zip(header_lines(found), values[1:], strict=True):
        later = load(path, header=line)
        np.testing.assert_array_equal(later.values, expected)
        assert not [found for found in later.findings if found.level == "problem"]


@pytest.mark.parametrize("seed", range(150))
def test_the_first_table_is_read_and_the_named_options_read_the_others(tmp_path, seed):
    rows, values = tables(seed, (4, 400) if seed % 3 else (4, 9))
    assert_each_is_reached(saved(tmp_path, rows), values)


@pytest.mark.parametrize("seed", range(10))
def test_tables_in_one_worksheet(tmp_path, seed):
    (rows, values), book = tables(seed, (4, 20)), pytest.importorskip("openpyxl").Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    assert_each_is_reached(tmp_path / "book.xlsx", values)


def test_streamed_files_and_scans(tmp_path):
    rows, values = tables(1, (300, 400))
    path = saved(tmp_path, rows)
    with warnings.catch_warnings(action="error", category=UserWarning):
        summary = eigenlens.analyze(path, memory="10KB").to_dict()
    assert summary["n_samples"] == len(values[0])
    (message,) = [found["message"] for found in summary["findings"] if "more tables" in found["message"]]
    for line, expected in zip(header_lines(message), values[1:], strict=True):
        assert eigenlens.analyze(path, memory="10KB", header=line).to_dict()["n_samples"] == len(expected)
        np.testing.assert_allclose(eigenlens.PCA(1).fit(eigenlens.scan(path, header=line)).mean_, expected.mean(axis=0))
    with pytest.warns(UserWarning, match="2 more tables"):
        np.testing.assert_allclose(eigenlens.PCA(1).fit(eigenlens.scan(path)).mean_, values[0].mean(axis=0))


BODY = "x,1.5,2,3\ny,2.5,1,7\nz,4,4,1\n"


@pytest.mark.parametrize(
    ("between", "n_rows"),
    [("\n", 6), ("\n\n,,,\n", 6), ("\nid,a,b,c\n", 6), ("\n# day 2\nid,a,b,c\n", 6), ("\nw,lost,lost,lost\n", 7)],
)
def test_a_blank_line_does_not_end_a_table(tmp_path, between, n_rows):
    assert len(load(saved(tmp_path, f"id,a,b,c\n{BODY}{between}{BODY}")).values) == n_rows


@pytest.mark.parametrize(
    ("second", "names"),
    [
        (f"Output\nid,2001,2002,2003\n{BODY}", ["2001", "2002", "2003"]),
        (f"id,p,q,r\n,kg,kg,m\n{BODY}", ["p", "q", "r"]),
        (f"p,q,r\n{BODY}", ["p", "q", "r"]),
        ("id,A,,B,\n,p,q,p,q\nx,1.5,2,3,4\ny,2.5,1,7,3\nz,4,4,1,8\n", ["A p", "A q", "B p", "B q"]),
        ("name,value\nx,1.5\ny,2.5\nz,0.2\n", ["value"]),
    ],
)
def test_a_later_table_may_have_any_kind_of_header(tmp_path, second, names):
    path = saved(tmp_path, f"id,a,b,c\n{BODY}\n{second}")
    first = load(path)
    assert (len(first.values), finding(first, "read_other_tables")["line"]) == (3, 4)
    (line,) = header_lines(finding(first, "read_other_tables")["names"])
    assert load(path, header=line).feature_names == names
