"""Damaged files of every format: only a dataset or an InputError may come out."""

import contextlib
import gzip
import io
import os
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from reading_cases import VALUES, as_text, cells, load, saved
from scipy import io as scipy_io
from scipy import sparse

from eigenlens import InputError

ROUNDS = int(os.environ.get("EIGENLENS_FUZZ_ROUNDS", "60"))
PIECES = [
    *(
        piece.encode()
        for piece in (*',;\t "\n\r#!.-|\0', "", "NA", "1e308", "-999", "inf", "id", "Label", "gene", "Total")
    ),
    *(piece.encode() for piece in ("year", "\n\n", ",,,", "1,234", "深", "99999999999999999999", "²", "batch", "0")),
    b"\xff",
]
OPTIONS = [
    *[{}] * 4,
    {"samples_in": "columns"},
    {"header": 0},
    {"header": 2},
    {"label": ["2"], "id": "3"},
    {"measure": ["1"]},
    {"features": ["depth", "ph"]},
    {"features": ["V1", "V2", "V3"]},
]


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def xlsx():
    book = pytest.importorskip("openpyxl").Workbook()
    for row in cells(float):
        book.active.append(row)
    return written(book.save)


def xls():
    book = pytest.importorskip("xlwt").Workbook()
    sheet = book.add_sheet("lakes")
    for (row, column), cell in np.ndenumerate(np.array(cells(float), object)):
        sheet.write(row, column, cell)
    return written(book.save)


SEEDS = {
    "csv": lambda: as_text(cells()).encode(),
    "tiny": lambda: b"a,b\n1,2\n3,4\n",
    "transposed": lambda: as_text(zip(*cells(), strict=True), delimiter="\t").replace("region", "Label").encode(),
    "european": lambda: ("Seen\n\n" + as_text(cells(), delimiter=";").replace(".", ",") + "* geschätzt").encode(
        "cp1252"
    ),
    "spaces": lambda: written(lambda file: np.savetxt(file, VALUES, "%8.2f")),
    "geo": lambda: b"!Sample_title\ta\tb\n!series_matrix_table_begin\nID_REF\tx\ty\n1\t2\t3\n!series_matrix_table_end",
    "utf-16": lambda: as_text(cells()).encode("utf-16"),
    "gzip": lambda: gzip.compress(as_text(cells()).encode(), mtime=0),
    "npy": lambda: written(lambda file: np.save(file, VALUES)),
    "npz": lambda: written(lambda file: np.savez(file, x=VALUES, y=np.arange(8))),
    "mtx": lambda: written(lambda file: scipy_io.mmwrite(file, sparse.coo_array(VALUES))),
    "parquet": lambda: written(
        lambda file: pyarrow.parquet.write_table(pa.table(dict(zip("abc", VALUES.T, strict=True))), file)
    ),
    "xlsx": xlsx,
    "xls": xls,
    "two tables": lambda: b"id,A,,B,\n,p,q,p,q\nx,1,2,3,4\ny,2,1,7,3\nz,4,4,1,8\n\nMore\n#id,a,b\nx,1,2\ny,3,5\n",
    "cube": lambda: written(lambda file: np.save(file, VALUES.reshape(4, 2, 3))),
}


def damaged(content, chance):
    for _ in range(chance.choice([1, 1, 2, 4, 8])):
        start = chance.randrange(len(content) + 1)
        end = start + chance.choice([0, 0, 1, 1, 3, 20, len(content)])
        piece = chance.choice([*PIECES, chance.randbytes(1), content[start // 2 : start // 2 + 30]])
        content = content[:start] + piece + content[end:]
    return content


@pytest.mark.parametrize("kind", SEEDS)
def test_a_damaged_file_gives_a_result_or_a_clear_error(tmp_path, kind):
    chance, content = random.Random(kind), SEEDS[kind]()
    assert load(saved(tmp_path, content)).values.shape[0] > 1
    for _ in range(ROUNDS):
        path, options = saved(tmp_path, damaged(content, chance)), chance.choice(OPTIONS)
        with contextlib.suppress(InputError):
            dataset = load(path, **options)
            assert dataset.values.shape == (len(set(dataset.sample_ids)), len(set(dataset.feature_names)))
            assert all(len(label.values) == len(dataset.sample_ids) for label in dataset.labels.values())


def test_a_damaged_sheet_gives_a_result_or_a_clear_error(tmp_path):
    chance, data = random.Random(0), saved(tmp_path, cells())
    for _ in range(ROUNDS):
        sheet = saved(tmp_path, damaged(as_text(row[:3] for row in cells()).encode(), chance), "sheet.csv")
        with contextlib.suppress(InputError):
            np.testing.assert_array_equal(load(data, samples=sheet).values, VALUES)
