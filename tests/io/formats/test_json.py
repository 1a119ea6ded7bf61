import json

import numpy as np
import pytest
from reading_cases import HEADER, IDS, VALUES, assert_is_the_table, cells, finding, load, saved

from eigenlens import InputError
from eigenlens.io.formats.json import reader
from eigenlens.io.reading import read_table

ROWS = cells(float)
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS[1:]]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2).encode("utf-16"),
        "\r\n".join(map(json.dumps, RECORDS)).encode("utf-8-sig"),
        "\n".join(map(json.dumps, ROWS)),
        json.dumps(ROWS),
        json.dumps(dict(zip(HEADER, zip(*ROWS[1:], strict=True), strict=True))),
        json.dumps({"status": "ok", "result": {"total": 8, "rows": RECORDS}}),
        json.dumps([{"page": 1}, RECORDS]),
        json.dumps([{key: str(value) for key, value in record.items()} for record in RECORDS]),
    ],
    ids=range(9),
)
def test_ways_of_writing_it(tmp_path, content):
    assert_is_the_table(load(saved(tmp_path, content)))


@pytest.mark.parametrize("is_indexed", [False, True])
@pytest.mark.parametrize("orient", ["split", "table", "columns", "index"])
def test_what_pandas_writes(tmp_path, orient, is_indexed):
    frame = pytest.importorskip("pandas").DataFrame(RECORDS)
    frame = frame.set_index("lake") if is_indexed else frame
    assert_is_the_table(load(saved(tmp_path, frame.to_json(orient=orient))))


@pytest.mark.parametrize("orient", ["columns", "index"])
def test_where_nothing_tells_the_longer_side_is_the_rows(tmp_path, orient):
    frame = pytest.importorskip("pandas").DataFrame(VALUES, IDS, HEADER[2:])
    dataset = load(saved(tmp_path, frame.to_json(orient=orient)))
    np.testing.assert_array_equal(dataset.values, VALUES)
    assert (dataset.sample_ids, finding(dataset, "read_longer_side")) == (IDS, {"rows": 8})


def test_objects_and_vectors_are_spread_and_other_lists_named(tmp_path):
    records = [
        {"id": 2**60 + 1, "size": {"w": 1, "h": {"cm": 2}}, "v": [3, 4], "tags": ["a"], "ok": True, "n": "NA"},
        {"id": 2**60 + 2, "size": {"w": None}, "v": None, "tags": [], "ok": False, "n": 7},
    ]
    table = read_table(saved(tmp_path, json.dumps(records)))
    assert list(table.slots) == ["size.w", "size.h.cm", "v_0", "v_1", "n"]
    np.testing.assert_array_equal(table.numbers, [[1, 2, 3, 4, np.nan], [*[np.nan] * 4, 7]])
    assert table.texts["id"].tolist() == [str(2**60 + 1), str(2**60 + 2)]
    assert finding(table, "read_nested_columns")["names"] == ["tags"]


def test_the_largest_table_is_read_and_another_can_be_named(tmp_path):
    path = saved(tmp_path, json.dumps({"few": RECORDS[:3], "all": {"lakes": RECORDS}}))
    assert finding(load(path), "read_table") == {"name": "all.lakes", "others": ["few"]}
    assert load(path, sheet="few").sample_ids == IDS[:3]
    with pytest.raises(InputError, match=r"no table none.* few, all\.lakes"):
        load(path, sheet="none")


@pytest.mark.parametrize("header", ["[Ca],[Mg]", '"[0,5)","[5,9)"', "[1],[2]", "[[a]],[[b]]", "{a},{b}"])
def test_a_csv_header_may_start_with_a_bracket(tmp_path, header):
    assert read_table(saved(tmp_path, f"{header}\n1,2\n3,5\n")).numbers.tolist() == [[1, 2], [3, 5]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"a": 1},\n{"a": }]', "line 2, character 7: this is not valid JSON"),
        ('{"a": 1, "b": "c"}', "no table in it"),
        ("[[1, 2], [3]]", "row 2: it has 1 values"),
        ("[" * 100_000, "nested too deeply"),
        ('{"cells": [{"a": 1}], "nbformat": 4}', "Jupyter notebook"),
        ('{"data": [[0, 1, 5]], "matrix_element_type": "int"}', "BIOM"),
    ],
    ids=range(6),
)
def test_a_fault_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(tmp_path, content))


def test_the_limit_on_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_JSON_BYTES", 100)
    with pytest.raises(InputError, match="the limit for JSON"):
        read_table(saved(tmp_path, json.dumps(RECORDS)))
