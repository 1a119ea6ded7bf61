"""Mutated files: only samples or an InputError may come out."""

import bz2
import contextlib
import io
import json
import lzma
import os
import random

import pyarrow as pa
import pyarrow.feather
import pytest
from format_samples import as_arff, as_excel_xml, as_html, as_sas7bdat, labelled_file, zipped
from reading_cases import as_text, cells, load, saved

from eigenlens import InputError

ROUNDS = int(os.environ.get("EIGENLENS_FUZZ_ROUNDS", "60"))
ROWS = cells(float)
COLUMNS = {name: list(column) for name, *column in zip(*ROWS, strict=True)}
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS[1:]]
CSV = as_text(ROWS).encode()
PIECES = [
    *",:\t \n\"'\\%?{}[]<>/&\0\x0c",
    *("", "null", "1e999", "9" * 30, "-1", "深", "²", "\\ud800", "[]", "{}", '{"a":[1]}', "true", "@data", "{1,2}"),
    *("<table>", "</table>", "<tr>", "<td rowspan=9 colspan=3>", "<![", "<!--", ' ss:Index="9"', ' ss:MergeDown="4"'),
]
SPARSE_ARFF = "@relation r\n@attribute a real\n@attribute b real\n@attribute c {1,2}\n@data\n{0 1,2 2}\n{1 3}\n{0 5}\n"
LABELS = {"variable_value_labels": {"ph": {7: "neutral"}}, "column_labels": {"ph": "acidity"}}


def feather():
    file = io.BytesIO()
    pa.feather.write_feather(pa.table(COLUMNS), file, "uncompressed")
    return file.getvalue()


TEXTS = {
    "arff": as_arff(ROWS),
    "sparse arff": SPARSE_ARFF,
    "records": json.dumps(RECORDS),
    "rows": json.dumps(ROWS),
    "split": json.dumps({"columns": ROWS[0], "index": list("abcdefgh"), "data": ROWS[1:]}),
    "keyed": json.dumps(dict(enumerate(RECORDS))),
    "html": as_html(ROWS),
    "excel xml": as_excel_xml(lakes=ROWS),
}
BINARIES = {
    "sav": lambda: labelled_file("sav", COLUMNS, missing_ranges={"depth": [99]}, **LABELS),
    "zsav": lambda: labelled_file("sav", COLUMNS, compress=True),
    "dta": lambda: labelled_file("dta", COLUMNS, **LABELS),
    "old dta": lambda: labelled_file("dta", COLUMNS, version=10),
    "xpt": lambda: labelled_file("xport", COLUMNS),
    "sas7bdat": lambda: as_sas7bdat({name: column for name, column in COLUMNS.items() if name != "lake"}),
    "feather": feather,
    "zip": lambda: zipped({"t.csv": CSV}),
    "bzip2": lambda: bz2.compress(CSV),
    "xz": lambda: lzma.compress(CSV),
    "zstd": lambda: pa.compress(CSV, "zstd", asbytes=True),
}


def edited(content, chance):
    start = chance.randrange(len(content) + 1)
    end = start + chance.choice([0, 0, 1, 1, 3, 20, len(content)])
    return content[:start] + chance.choice(PIECES).encode() + content[end:]


def flipped(content, chance):
    at = chance.choice([at for at, byte in enumerate(content) if byte or at % 4 == 0])
    return content[:at] + bytes([chance.choice([0, 1, 127, 255, chance.randrange(256)])]) + content[at + 1 :]


@pytest.mark.parametrize("kind", [*TEXTS, *BINARIES])
def test_a_damaged_file_gives_a_result_or_a_clear_error(tmp_path, kind):
    chance = random.Random(kind)
    whole, damage = (TEXTS[kind].encode(), edited) if kind in TEXTS else (BINARIES[kind](), flipped)
    assert load(saved(tmp_path, whole)).values.shape[0] > 1
    for _ in range(ROUNDS):
        content = whole
        for _ in range(chance.choice([1, 1, 2, 4])):
            content = damage(content, chance)
        with contextlib.suppress(InputError):
            dataset = load(saved(tmp_path, content))
            assert dataset.values.shape == (len(set(dataset.sample_ids)), len(set(dataset.feature_names)))
