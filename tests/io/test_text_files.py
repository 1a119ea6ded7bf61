import csv
import gzip
import hashlib
import io
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading_cases import HEADER, IDS, VALUES, as_text, assert_is_the_table, cells, finding, load, saved

from eigenlens import InputError
from eigenlens.data.held import read_rows
from eigenlens.io.cells import parse_number
from eigenlens.options import Reading

CLEAN = as_text(cells())
HEAD, BODY = CLEAN.split("\n", 1)


def german(value):
    return f"{value:,.10g}".translate(str.maketrans(",.", ".,"))


SAVED_AS = {
    "clean": CLEAN,
    "tabs": as_text(cells(), delimiter="\t"),
    "bars": as_text(cells(), delimiter="|"),
    "spaces": as_text(cells(), delimiter=" "),
    "aligned": "".join(
        f" {f'{chr(34)}{row[0]}{chr(34)}':14}" + "".join(f"{c:>10}" for c in row[1:]) + "\n" for row in cells()
    ),
    "semicolons": as_text(cells(), delimiter=";"),
    "decimal commas": as_text(cells(lambda value: f"{value:.10g}".replace(".", ",")), delimiter=";"),
    "decimal commas and tabs": as_text(cells(lambda value: f"{value:.10g}".replace(".", ",")), delimiter="\t"),
    "decimal commas and spaces": as_text(cells(lambda value: f"{value:.10g}".replace(".", ",")), delimiter=" "),
    "quoted decimal commas": as_text(cells(lambda value: f"{value:.10g}".replace(".", ","))),
    "thousands commas": as_text(cells("{:,.10g}".format)),
    "thousands points": as_text(cells(german), delimiter=";"),
    "thousands spaces": as_text(cells(lambda value: german(value).replace(".", "\xa0")), delimiter=";"),
    "exponents": as_text(cells("{:.10E}".format)),
    "typographic minus": CLEAN.replace("-", "−"),
    "accounting minus": CLEAN.replace("-0.5", "(0.5)"),
    "full-width digits": CLEAN.replace("12.5", "１２．５"),
    "units in cells": as_text([HEADER, *([*row[:2], f"{row[2]} m", *row[3:]] for row in cells()[1:])]),
    "all quoted": as_text(cells(), quoting=csv.QUOTE_ALL),
    "padded": as_text(cells(), quoting=csv.QUOTE_ALL).replace(",", ", "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": as_text(cells(), delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode()),
    "sep line": "sep=;\n" + as_text(cells(), delimiter=";"),
    "title": "Lakes of the north, 2021\n\n" + CLEAN,
    "padded title": "Lakes,,,,\n,,,,\n" + CLEAN,
    "export details": "Operator,Kim,Date,2021-03-04\nTemperature,21.5\n\n" + CLEAN,
    "comments": "# made by a logger; version 2\n# lake,depth\n" + CLEAN,
    "comment inside": CLEAN.replace("Elm", "# second day\nElm"),
    "commented header": "# exported\n# " + CLEAN,
    "group names above": ",,Size,,Water\n" + CLEAN,
    "units row": f"{HEAD}\n,,m,ha,-\n{BODY}",
    "bracketed units": f"{HEAD}\nunit,,[m],[ha],[1]\n{BODY}",
    "footnotes": CLEAN + "\nSource: survey, spring 2021\n1) measured at noon\n",
    "padded footnotes": CLEAN + "* estimated,,,,\nMeasured by the lake office,,,,\n",
    "short note after a gap": CLEAN + "\nPreliminary\n",
    "a note as wide as the table": CLEAN + "Source: Ames, Berg, Cole, Dunn, 2020\n",
    "a note with a year": CLEAN + "Measured by the lake office, 2020\n",
    "chinese footnote": CLEAN + "注：数据为年平均值\n",
    "totals": CLEAN + "Total,,125.125,1258667.75,50\nMean,,15.6,157333,6.25\n",
    "empty rows": CLEAN.replace("Elm", "\n,,,,\n  \nElm") + ",,,,\n\n",
    "margins": as_text([["", *row[:2], "", *row[2:], ""] for row in cells()]),
    "trailing delimiter on data only": HEAD + "\n" + BODY.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("Elm", HEAD + "\nElm"),
    "R's empty corner": CLEAN.removeprefix("lake"),
    "R's absent corner": CLEAN.removeprefix("lake,"),
    "R's write.table": as_text([HEADER[1:], *cells()[1:]], delimiter=" "),
    "code fence": f"```\n{CLEAN}```\n",
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, way):
    assert_is_the_table(load(saved(tmp_path, SAVED_AS[way])))


@pytest.mark.parametrize(
    ("way", "code"),
    [
        ("decimal commas", "read_decimal_comma"),
        ("utf-16", "read_encoding"),
        ("title", "read_preamble"),
        ("comment inside", "read_lines_skipped"),
        ("units row", "read_units"),
        ("footnotes", "read_footnotes"),
        ("totals", "read_totals"),
        ("margins", "read_empty_columns"),
        ("units in cells", "read_unit_in_cells"),
    ],
)
def test_what_was_skipped_or_guessed_is_said(tmp_path, way, code):
    assert code in [found.code for found in load(saved(tmp_path, SAVED_AS[way])).findings]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("gb18030", ["深度", "面积", "酸碱度"]),
        ("gb18030", ["样本", "b", "c"]),
        ("gb18030", ["人口密度", "财政收入", "城镇化率"]),
        ("gb18030", ["人口密度", "財政收入", "城鎮化率"]),
        ("utf-8", ["δ13C", "Preis €", "≤0.1"]),
        ("cp1252", ["Höhe", "Fläche (km²)", "pH"]),
        ("cp1252", ["Fe µg/l", "T °C", "pH"]),
        ("utf-8", ["90 ℃", "👩‍🔬", "№"]),
        ("utf-16", ["深度", "Höhe", "pH"]),
    ],
)
def test_names_survive_their_encoding(tmp_path, encoding, names):
    text = as_text([HEADER[:2] + names, *cells()[1:]])
    dataset = load(saved(tmp_path, text.encode(encoding)))
    assert dataset.feature_names == names
    assert not [found for found in dataset.findings if found.level == "problem"]


def test_options_override_each_guess(tmp_path):
    path = saved(tmp_path, "имя:1:2\nа:1,000:2\nб:3,500:4\n".encode("cp1251"))
    dataset = load(path, encoding="cp1251", delimiter=":", decimal=",", header=1)
    assert (dataset.sample_ids, dataset.feature_names) == (["а", "б"], ["1", "2"])
    assert dataset.values.tolist() == [[1, 2], [3.5, 4]]


@pytest.mark.parametrize("spelling", ["", "NA", "n/a", "NaN", "null", "#N/A", "-", ".", "?", "None", " NA "])
def test_the_usual_spellings_of_a_missing_value(tmp_path, spelling):
    dataset = load(saved(tmp_path, CLEAN.replace("12.5", spelling)))
    assert np.argwhere(np.isnan(dataset.values)).tolist() == [[0, 0]]
    assert not [found for found in dataset.findings if found.level == "problem"]


@pytest.mark.parametrize("text", ["n.d.", ">ULOQ", ">5k", "#DIV/0!", "about 19", "inf", "1_9", "1e999"])
def test_text_among_numbers_is_missing_and_reported_by_place(tmp_path, text):
    dataset = load(saved(tmp_path, "Title\n\n" + CLEAN.replace(",19,", f",{text},")))
    assert np.argwhere(np.isnan(dataset.values)).tolist() == [[4, 0]]
    assert finding(dataset, "cells_on_lines") == {"count": 1, "names": [8], "column": "depth", "texts": [text]}


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        *((text, "below", 0.25) for text in ("<0.5", "< 0.5", "<=.5", "≤0.5", "＜０.５", "<5e-1", '"<0,5"')),
        *((text, "below", 0.25) for text in ("<0.5 mg/L", "<LOD (0.5)", "<LOD=0.5", "<0.5 ug/m3", "<0.5 mg L-1")),
        *((text, "below", 0.25) for text in ("ND (<0.5)", "n.d.<0.5", "未检出（＜0.5）")),
        ("<-80", "below", -80),
        *((text, "above", 2000) for text in (">2000", "≥ 2000", '">2,000"')),
        *((text, "undetected", 0) for text in ("<LOD", "< LLOQ", "BDL", "not detected", "未检出", "trace")),
        *((text, "undetected", 0) for text in ("BLQ", "BQL", "below LOD", "non-detect", "低于检出限", "<定量限")),
    ],
)
def test_a_detection_limit_is_a_low_or_high_value_and_not_a_gap(tmp_path, text, kind, value):
    dataset, expected = load(saved(tmp_path, CLEAN.replace(",19,", f",{text},"))), VALUES.copy()
    expected[4, 0] = value
    np.testing.assert_array_equal(dataset.values, expected)
    assert [found.code for found in dataset.findings if found.level == "problem"] == [f"cells_{kind}"]
    assert finding(dataset, f"cells_{kind}").items() >= {"names": ["depth"], "cells": 1, "value": value}.items()


@pytest.mark.parametrize("text", ["<10^3", "<1:40", ">5k", ">1x10^3", "<5 or 3", "ND"])
def test_a_limit_that_cannot_be_read_is_missing(tmp_path, text):
    assert np.isnan(load(saved(tmp_path, CLEAN.replace(",19,", f",{text},"))).values[4, 0])


def test_detection_limits_with_samples_in_columns_and_in_a_label(tmp_path):
    path = saved(tmp_path, "metal;a;b;c\nPb;<0,2;1,5;2\nZn;3;>9;4,5\n")
    assert load(path, samples_in="columns").values.tolist() == [[0.1, 3], [1.5, 9], [2, 4.5]]
    dataset = load(saved(tmp_path, "stage,a,b\n1,1.5,2\n>3,2,4\n2,3,1\n1,0,0\n"), label=["stage"])
    assert not [found for found in dataset.findings if found.code.startswith("cells_")]


def test_a_first_or_last_row_with_no_readings_is_still_a_sample(tmp_path):
    text = f"{HEAD}\nAsh,north,n.d.,n.d.,n.d.\n{BODY}Yew,south,,,\nZelkova,,,,\n"
    assert load(saved(tmp_path, text)).sample_ids == ["Ash", *IDS, "Yew", "Zelkova"]


def test_max_is_a_sample_unless_it_stands_among_summaries(tmp_path):
    assert load(saved(tmp_path, CLEAN + "Max,north,1,2,3\nTotal,,4,5,6\n")).sample_ids == [*IDS, "Max"]
    assert load(saved(tmp_path, CLEAN + "Min,,1,2,3\nMax,,4,5,6\nMean,,2,3,4\nSD,,1,1,1\n")).sample_ids == IDS


def test_a_missing_code_is_missing_unless_the_column_is_asked_for(tmp_path):
    path = saved(tmp_path, CLEAN.replace(",19,", ",-999,"))
    assert np.isnan(load(path).values[4, 0])
    assert load(path, measure=["depth"]).values[4, 0] == -999


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1,2\n3,4\n5,1\n2,3\n", [[1, 2], [3, 4], [5, 1], [2, 3]]),
        ("1 2 3\n4 5 6\n7 8 10\n", [[1, 2, 3], [4, 5, 6], [7, 8, 10]]),
        ("1,5;2,5\n3,5;4\n", [[1.5, 2.5], [3.5, 4]]),
        ("a,1,2\nb,3,5\nc,2,2\n", [[1, 2], [3, 5], [2, 2]]),
        ("1,,\n2,3,4\n5,6,8\n", [[1, np.nan, np.nan], [2, 3, 4], [5, 6, 8]]),
        ("2 3\nking 0.1 0.2 0.3\nqueen 0.3 0.1 0.2\n", [[0.1, 0.2, 0.3], [0.3, 0.1, 0.2]]),
    ],
)
def test_no_row_of_a_table_without_a_header_is_lost(tmp_path, text, values):
    dataset = load(saved(tmp_path, text))
    np.testing.assert_array_equal(dataset.values, values)
    assert finding(dataset, "read_no_header")


@pytest.mark.parametrize(
    ("corner", "names"),
    [
        ("sample", [900, 902]),
        ("country", [2001, 2002]),
        ("acid", [101, 205, 150]),
        ("", [0, 1]),
        (None, range(5)),
        (None, range(400, 460, 2)),
    ],
)
def test_a_header_of_numbers_is_not_a_sample(tmp_path, corner, names):
    values = np.random.default_rng(0).normal(size=(6, len(names))).round(3)
    rows = [list(names), *values.tolist()]
    rows = rows if corner is None else [[name, *row] for name, row in zip([corner, *IDS], rows, strict=False)]
    dataset = load(saved(tmp_path, rows))
    assert dataset.feature_names == list(map(str, names))
    np.testing.assert_array_equal(dataset.values, values)


def test_ids_are_kept_as_written(tmp_path):
    for ids in (
        ["007", "07", "7"],
        ["1_1", "1_2", "11"],
        ["#1", "#2", "NA"],
        [str(10**18 + step) for step in range(3)],
    ):
        rows = [["id", "x", "y"], *([name, 1.5, at] for at, name in enumerate(ids))]
        assert load(saved(tmp_path, rows)).sample_ids == ids


def test_repeated_names_are_all_kept(tmp_path):
    dataset = load(saved(tmp_path, "id,a,a,a_2\nx,1,2,3\nx,4,5,6\n"), id="id")
    assert (dataset.feature_names, dataset.sample_ids) == (["a", "a_3", "a_2"], ["x", "x_2"])
    assert finding(dataset, "read_repeated_names")["names"] == ["a"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        (HEAD, "no rows of data"),
        (CLEAN.replace(",7.9", ""), "line 6: the row has 4 cells, but the table has 5"),
        (CLEAN.replace(",7.9", ",7,9"), "line 6: the row has 6 cells"),
        (CLEAN[:-7], "line 9: .* cut short"),
        (CLEAN[:-14], "line 9: .* cut short"),
        (CLEAN.replace("Elm", '"Elm'), "line 6: a quote"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "line 2: the row has 4 cells, but line 1 names 2"),
        ("a,b,c,d\n1,2,3\n4,5,6\n", "line 2: the row has 3 cells"),
        ("a\tb\n1,250\t3\n2,500\t4\n", "column a: 1,250 may be .* --decimal"),
        ("a\tb\n1.250\t3\n980\t4\n", "column a: 1.250 may be .* --decimal"),
        ("a;b\n1.250;3\n980;4\n", "column a: 1.250 may be .* --decimal"),
        ("just a letter\nwith no numbers in it\n", "no rows of data"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], "gzip file that is cut short"),
        (np.random.default_rng(0).bytes(3000), "binary file"),
        (bytes(1000), "binary file"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        (b"%PDF-1.7\n", "PDF"),
        (b"PK\x03\x04 and no more", "damaged or cut short"),
        (b"\x93NUMPY\x01\x00", "damaged or cut short"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_input_names_the_file_and_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"table\.csv.*({message})"):
        load(saved(tmp_path, content))


def test_a_path_that_is_not_a_file(tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        load(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        load(tmp_path)


@pytest.mark.parametrize("way", ["clean", "gzip"])
def test_standard_input_hash_and_progress(monkeypatch, way):
    content = SAVED_AS[way] if way == "gzip" else CLEAN.encode()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    steps = []
    sample = read_rows("-", Reading(), progress=lambda step, done=0, total=None: steps.append(done)).sample
    assert_is_the_table(sample)
    assert sample.schema.sha256 == hashlib.sha256(content).hexdigest()
    assert max(steps) == len(content)


def test_a_small_file_needs_no_heavy_import(tmp_path):
    code = (
        "import sys; from eigenlens.data.held import read_rows; from eigenlens.options import Reading;"
        "read_rows(sys.argv[1], Reading());"
        "print(list({'pandas', 'pyarrow', 'clevercsv', 'numba', 'narwhals'} & {*sys.modules}))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, saved(tmp_path, CLEAN)], text=True).strip() == "[]"


@given(st.floats(-1e12, 1e12), st.sampled_from([(",", "."), (".", ","), (" ", ","), ("'", "."), ("", ",")]))
def test_a_number_reads_back_in_any_locale(value, marks):
    written = f"{value:,.3f}".translate({ord(","): marks[0], ord("."): marks[1]})
    assert parse_number(written, marks[1]) == float(f"{value:.3f}")


@pytest.mark.parametrize(
    ("text", "first"),
    [('a,b\n"1,250",3\n2,4', 1250), ("a\tb\n1,250\t3\n980\t4", 1250), ("a;b\n1,250;3\n2,500;4", 1.25)],
)
def test_a_number_with_two_readings_follows_its_file(tmp_path, text, first):
    assert load(saved(tmp_path, text)).values[0, 0] == first


def test_columns_may_differ_in_their_decimal_mark(tmp_path):
    rows = [HEADER, *([*row[:2], row[2].replace(".", ","), *row[3:]] for row in cells()[1:])]
    np.testing.assert_array_equal(load(saved(tmp_path, as_text(rows, delimiter=";"))).values, VALUES)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp949", ["인구수", "면적", "정류장수"]),
        ("cp932", ["人口密度", "面積", "降水量"]),
        ("cp932", ["たんぱく質", "ビタミン", "カルシウム"]),
        ("cp950", ["人口密度", "面積", "降雨量"]),
        ("cp1251", ["глубина", "площадь", "кислотность"]),
    ],
)
def test_text_in_another_encoding_is_asked_about(tmp_path, encoding, names):
    path = saved(tmp_path, as_text([HEADER[:2] + names, *cells()[1:]]).encode(encoding))
    try:
        questions = [str(found) for found in load(path).findings if found.level == "problem"]
    except InputError as error:
        questions = [str(error)]
    assert len(questions) == 1 and "--encoding" in questions[0]
    assert load(path, encoding=encoding).feature_names == names


@pytest.mark.parametrize("line", ["a, b; c ", 'a; "b"; c\n'], ids=["one line", "many lines"])
@pytest.mark.parametrize("n_rows", [8, 40_000])
def test_a_very_long_quoted_cell(tmp_path, line, n_rows):
    rows = [[f"s{at}", at / 4, at % 7 / 2, "short"] for at in range(n_rows)]
    rows[2][3] = rows[-3][3] = line * 40_000
    dataset = load(saved(tmp_path, [["id", "a", "b", "remark"], *rows]), measure=["a"])
    assert dataset.values.tolist() == [row[1:3] for row in rows]
