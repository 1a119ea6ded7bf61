"""SPSS, Stata and SAS."""

import datetime
import io
import subprocess
import sys

import numpy as np
import pytest
from format_samples import labelled_file
from reading_cases import HEADER, IDS, REGIONS, VALUES, assert_is_the_table, finding, load, saved

from eigenlens import InputError
from eigenlens.io import limits
from eigenlens.io.reading import read_table
from eigenlens.options import FileOptions

pd = pytest.importorskip("pandas")

COLUMNS = {"lake": IDS, "region": REGIONS, **dict(zip(HEADER[2:], VALUES.T.tolist(), strict=True))}
AGREEMENT = {1: "disagree", 2: "unsure", 3: "agree"}
CODES = [1.0, 2, 3, 1, 2, 3, 1, 2]


def by_pandas(frame, **options):
    file = io.BytesIO()
    frame.to_stata(file, write_index=False, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("sav", {}),
        ("sav", {"compress": True}),
        ("sav", {"row_compress": True}),
        *(("dta", {"version": version}) for version in (8, 12, 13, 15)),
        *(("xport", {"file_format_version": version}) for version in (5, 8)),
    ],
)
def test_every_version_is_read_and_none_when_it_is_cut_short(tmp_path, kind, options):
    content = labelled_file(kind, COLUMNS, **options)
    assert_is_the_table(load(saved(tmp_path, content)))
    for missing_bytes in 70, 130, len(content) // 2:
        with pytest.raises(InputError, match="again"):
            load(saved(tmp_path, content[:-missing_bytes]))


def test_the_missing_codes_of_spss_are_missing_and_lose_their_labels(tmp_path):
    content = labelled_file(
        "sav",
        {"a": [1, 2, 9, np.nan, 3], "b": [-8, 5, -1, 0, 7], "c": [9, 9, 1, 2, 3], "town": ["x", "DK", "y", "x", "y"]},
        missing_ranges={"a": [9], "b": [{"lo": -np.inf, "hi": -1}], "town": ["DK"]},
        variable_value_labels={"a": AGREEMENT | {9: "refused"}},
    )
    table = read_table(saved(tmp_path, content))
    gap = np.nan
    np.testing.assert_array_equal(table.numbers.T, [[1, 2, gap, gap, 3], [gap, 5, gap, 0, 7], [9, 9, 1, 2, 3]])
    assert table.texts["town"].tolist() == ["x", "", "y", "x", "y"]
    assert table.value_labels == {"a": AGREEMENT}
    assert finding(table, "read_missing_codes") == {"count": 3, "names": ["a", "b", "town"], "cells": 4}


def test_the_lettered_missing_values_of_stata_are_missing(tmp_path):
    content = labelled_file("dta", {"a": [1.5, "b", 3.0], "b": [1.0, 2, 4]}, missing_user_values={"a": ["b"]})
    table = read_table(saved(tmp_path, content))
    np.testing.assert_array_equal(table.numbers.T, [[1.5, np.nan, 3], [1, 2, 4]])
    assert finding(table, "read_missing_codes")["cells"] == 1


@pytest.mark.parametrize("kind", ["sav", "dta", "xport"])
def test_dates_are_text(tmp_path, kind):
    days = [datetime.date(1959, 12, 31), None, datetime.date(2024, 2, 29)]
    moments = [datetime.datetime(2001, 2, 3, 4, 5, 6)] * 3
    table = read_table(saved(tmp_path, labelled_file(kind, {"day": days, "moment": moments, "x": [1.0, 2, 3]})))
    assert table.texts["day"].tolist() == ["1959-12-31", "", "2024-02-29"]
    assert table.texts["moment"][0] == "2001-02-03 04:05:06"


@pytest.mark.parametrize(("unit", "text"), [("tm", "2020-08"), ("tq", "2020-07"), ("th", "2020-07")])
def test_the_periods_of_a_stata_panel_are_text(tmp_path, unit, text):
    frame = pd.DataFrame({"period": pd.to_datetime(["2020-08-15"] * 2), "x": [1.0, 2]})
    assert read_table(saved(tmp_path, by_pandas(frame, convert_dates={"period": unit}))).texts["period"][0] == text


def test_only_short_and_distinct_labels_are_shown(tmp_path):
    labels = {"a": "Depth in metres", "b": "How much do you agree that " + "x" * 30, "c": "Same", "d": "Same"}
    content = labelled_file("sav", dict.fromkeys("abcde", CODES), column_labels=labels)
    assert read_table(saved(tmp_path, content)).display_names == {"a": "Depth in metres", **{x: x for x in "bcde"}}


def test_groups_are_categories_and_ratings_are_not(tmp_path):
    labels = {
        "region": {1: "north", 2: "south", 3: "east"},
        **dict.fromkeys(["q1", "q2"], AGREEMENT),
        "schooling": {1: "primary", 2: "secondary", 3: "college"},
        "ends_only": {1: "never", 3: "always"},
        "numbered": {1: "low", 2: "2", 3: "high"},
    }
    columns = dict.fromkeys([*labels, "bare"], CODES)
    measures = dict.fromkeys(columns, "nominal") | {"schooling": "ordinal"}
    content = labelled_file("sav", columns, variable_value_labels=labels, variable_measure=measures)
    table = read_table(saved(tmp_path, content))
    assert (table.categories, table.value_labels, list(table.slots)) == ({"region"}, labels, list(columns))


def test_items_that_each_word_their_own_answers_are_no_categories(tmp_path):
    labels = {f"q{item}": {code: f"answer {code} to {item}" for code in (1, 2, 3)} for item in range(6)}
    labels["sex"] = {1: "female", 2: "male"}
    columns = dict.fromkeys(labels, CODES) | {"sex": [1.0, 2] * 4}
    content = labelled_file("sav", columns, variable_value_labels=labels)
    assert read_table(saved(tmp_path, content)).categories == {"sex"}


def test_an_old_stata_file_takes_the_encoding_that_it_is_given(tmp_path):
    content = by_pandas(pd.DataFrame({"city": ["XXXX", "other"], "x": [1.0, 2]}), version=114)
    path = saved(tmp_path, content.replace(b"XXXX", "北京".encode("gbk")))
    assert finding(read_table(path), "read_encoding") == {"encoding": "CP1252"}
    assert read_table(path, FileOptions(encoding="gb18030")).texts["city"][0] == "北京"
    with pytest.raises(InputError, match="--encoding"):
        read_table(path, FileOptions(encoding="no such"))


def test_a_file_too_large_for_memory_is_refused_from_its_header(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "memory_budget", lambda: 2**30)
    content = bytearray(labelled_file("sav", COLUMNS))
    content[80:84] = (10**9).to_bytes(4, "little")  # the number of cases
    with pytest.raises(InputError, match="GiB of memory"):
        read_table(saved(tmp_path, bytes(content)))


def test_reading_needs_no_pandas(tmp_path):
    code = "import sys; from eigenlens.io.reading import read_table; read_table(sys.argv[1]); print(*sys.modules)"
    path = saved(tmp_path, labelled_file("sav", COLUMNS))
    assert "pandas" not in subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
