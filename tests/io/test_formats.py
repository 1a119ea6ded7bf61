import datetime
import gzip
import io
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from reading_cases import HEADER, IDS, REGIONS, VALUES, assert_is_the_table, cells, finding, load, saved
from scipy import io as scipy_io
from scipy import sparse

from eigenlens import InputError

COLUMNS = {"lake": IDS, "region": REGIONS, **dict(zip(HEADER[2:], VALUES.T.tolist(), strict=True))}
COUNTS = np.random.default_rng(0).poisson(0.7, (6, 30))
GENES = [f"ENSG{number:011}" for number in range(30)]


def workbook(path, **sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_with_a_cover_sheet_margins_and_notes(tmp_path):
    rows = [[], [None, "Lakes"], *([None, *row] for row in cells(float)), [None, "1) at noon"]]
    path = workbook(tmp_path / "book.xlsx", cover=[["Read me", 2021]], lakes=rows, other=[["a", "b"], [1, 2], [3, 5]])
    dataset = load(path)
    assert_is_the_table(dataset)
    assert finding(dataset, "read_header") == {"line": 3}
    assert finding(dataset, "read_sheet") == {"sheet": "lakes", "others": ["cover", "other"]}
    assert load(path, sheet="other").values.tolist() == load(path, sheet="3").values.tolist() == [[1, 2], [3, 5]]
    with pytest.raises(InputError, match="Its sheets are cover, lakes, other"):
        load(path, sheet="data")


def test_a_workbooks_numbers_beside_numbers_typed_as_text(tmp_path):
    day = datetime.datetime(2021, 3, 4)
    rows = [["when", "a", "b"], [day, "1,5", 1], [day, 1.234, "n.d."], [day, "2.500,5", 3]]
    dataset = load(workbook(tmp_path / "book.xlsx", data=rows))
    np.testing.assert_array_equal(dataset.values, [[1.5, 1], [1.234, np.nan], [2500.5, 3]])
    assert dataset.labels["when"].levels == ("2021-03-04",)


def test_merged_group_cells_and_error_cells(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [["site", "a", "b"], ["x", 1, 2], [None, "#DIV/0!", 3], ["y", 2.5, 1], [None, 4, 7]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("A4:A5")
    book.save(tmp_path / "book.xlsx")
    dataset = load(tmp_path / "book.xlsx")
    assert dataset.labels["site"].decoded().tolist() == ["x", "x", "y", "y"]
    assert finding(dataset, "cells_on_lines") == {"count": 1, "names": [3], "column": "a", "texts": ["#DIV/0!"]}


def test_a_stray_cell_far_away_is_refused_before_it_is_loaded(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="column XFD and row 1,048,576"):
        load(tmp_path / "book.xlsx")


def test_xls(tmp_path):
    book = pytest.importorskip("xlwt").Workbook()
    sheet = book.add_sheet("lakes")
    for (row, column), cell in np.ndenumerate(np.array(cells(float), object)):
        sheet.write(row, column, cell)
    book.save(str(tmp_path / "book.xls"))
    assert_is_the_table(load(tmp_path / "book.xls"))


def test_ods(tmp_path):
    pytest.importorskip("odf")
    pytest.importorskip("pandas").DataFrame(COLUMNS).to_excel(tmp_path / "book.ods", index=False)
    assert_is_the_table(load(tmp_path / "book.ods"))


def ods(path, *sheets):
    """Each sheet is rows of (repeats, cells), and each cell (repeats, number or None)."""

    def cell(repeats, value):
        filled = "" if value is None else f' office:value-type="float" office:value="{value}"'
        return f'<table:table-cell table:number-columns-repeated="{repeats}"{filled}/>'

    def row(repeats, cells):
        inside = "".join(cell(*each) for each in cells)
        return f'<table:table-row table:number-rows-repeated="{repeats}">{inside}</table:table-row>'

    tables = "".join(
        f'<table:table table:name="s{at}">{"".join(row(*each) for each in rows)}</table:table>'
        for at, rows in enumerate(sheets)
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<office:spreadsheet>{tables}</office:spreadsheet>")
    return path


STRAY = [(1, [(1, 1)]), (9_998, [(1024, None)]), (1, [(2_999, None), (1, 1)])]


@pytest.mark.parametrize(
    ("sheets", "extent"),
    [
        ([[(1_000_000, [(1024, 1)])]], "1,024 columns and 1,000,000 rows"),
        ([[(1, [(1, 1)]), (99_998, [(9, None)]), (1, [(999, None), (1, 1)])]], "1,000 columns and 100,000 rows"),
        ([STRAY, STRAY], "3,000 columns and 10,000 rows beside 30,000,000 cells"),
    ],
)
def test_a_vast_ods_sheet_is_refused_before_it_is_loaded(sheets, extent, tmp_path, monkeypatch):
    monkeypatch.setattr("python_calamine.CalamineWorkbook", None)
    with pytest.raises(InputError, match=extent):
        load(ods(tmp_path / "book.ods", *sheets))


def test_the_empty_cells_that_pad_an_ods_sheet_do_not_count(tmp_path):
    rows = [(1, [(1, a), (1, b), (16_382, None)]) for a, b in VALUES[:, :2].tolist()]
    dataset = load(ods(tmp_path / "book.ods", [*rows, (1_048_000, [(16_384, None)])]))
    np.testing.assert_array_equal(dataset.values, VALUES[:, :2])


@pytest.mark.parametrize("text_at", [0, 2, 4])
def test_a_long_frame_with_labels_among_its_numbers(text_at):
    values = np.random.default_rng(0).normal(size=(12_000, 3)).round(1) * 10
    frame = pytest.importorskip("pandas").DataFrame(values, columns=list("abc")).assign(year=2001)
    frame["b"] = frame.b.round().astype("Int64")
    frame.insert(text_at, "site", "north")
    frame.loc[5, "b"] = values[5, 1] = np.nan
    np.testing.assert_allclose(load(frame).values, values)


def test_a_detection_limit_leaves_the_callers_frame_as_it_was():
    frame = pytest.importorskip("pandas").DataFrame({"a": np.float32([1, 2, 4]), "b": ["<4", "0.5", "123456789"]})
    assert load(frame).values.tolist() == [[1, 2], [2, 0.5], [4, 123456789]] and frame.b[0] == "<4"


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_frames(library):
    module = pytest.importorskip(library)
    dataset = load(module.table(COLUMNS) if library == "pyarrow" else module.DataFrame(COLUMNS))
    assert_is_the_table(dataset)


def test_pandas_index_dtypes_and_repeated_names(tmp_path):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(COLUMNS).astype({"region": "category", "ph": "Float64"}).set_index("lake")
    assert_is_the_table(load(frame))
    frame.to_parquet(tmp_path / "frame.parquet")
    assert_is_the_table(load(tmp_path / "frame.parquet"))
    mixed = pd.DataFrame(
        [[1.5, "n.d.", 1, True], [2.5, 3.5, None, False], [0.5, 4, 3, True]], columns=[0, "x", "x", "ok"]
    )
    dataset = load(mixed)
    np.testing.assert_array_equal(dataset.values, [[1.5, np.nan, 1], [2.5, 3.5, np.nan], [0.5, 4, 3]])
    assert (dataset.feature_names, list(dataset.labels)) == (["0", "x", "x_2"], ["ok"])


@pytest.mark.parametrize("library", ["pandas", "pyarrow"])
def test_float32_is_kept_and_does_not_round_the_integers_beside_it(library):
    ids = [20_000_001, 20_000_003, 20_000_002]
    table = pa.table({"id": ids, "a": np.float32([1, 2, 4]), "b": np.float32([0.5, 1, 0])})
    frame = table if library == "pyarrow" else pytest.importorskip("pandas").DataFrame(table.to_pandas())
    dataset = load(frame)
    assert (dataset.values.dtype, dataset.sample_ids) == (np.float32, list(map(str, ids)))
    assert load(frame, measure=["id"]).values[:, 0].tolist() == ids


def test_a_pandas_column_of_vectors():
    frame = pytest.importorskip("pandas").DataFrame({"lake": IDS, "v": list(VALUES.astype(np.float32))})
    dataset = load(frame)
    assert (dataset.feature_names, dataset.sample_ids) == (["v_0", "v_1", "v_2"], IDS)
    assert dataset.values.tobytes() == VALUES.astype(np.float32).tobytes()


def test_parquet_with_vectors_dates_and_nulls(tmp_path):
    vectors = pa.array([[1, 2], [3, 4], [5, 7]], pa.list_(pa.float32()))
    days = [datetime.datetime(2021, 3, 4)] * 2 + [None]
    table = pa.table({"name": ["a", "b", "c"], "day": days, "tags": [["x"], [], None], "v": vectors, "n": [1, None, 1]})
    pyarrow.parquet.write_table(table, tmp_path / "table.parquet", row_group_size=2)
    dataset = load(tmp_path / "table.parquet")
    np.testing.assert_array_equal(dataset.values, [[1, 2, 1], [3, 4, np.nan], [5, 7, 1]])
    assert dataset.feature_names == ["v_0", "v_1", "n"]
    assert dataset.labels["day"].decoded().tolist() == ["2021-03-04", "2021-03-04", None]
    assert finding(dataset, "read_nested_columns")["names"] == ["tags"]


def test_every_column_of_an_array_is_a_measurement_and_the_array_is_not_touched():
    array = np.column_stack([np.arange(20), np.full(20, 2007), np.linspace(0, 1, 20)]).astype(np.float32)
    dataset = load(array)
    assert np.shares_memory(dataset.values, array)
    assert (dataset.values.shape, dataset.owns_values, dataset.findings) == ((20, 3), False, ())
    array[3, 2] = np.inf
    before = array.copy()
    assert np.isnan(load(array).values[3, 2])
    np.testing.assert_array_equal(load(array, ignore=["V1"]).values[:, 0], 2007)
    np.testing.assert_array_equal(array, before)
    assert load(array, samples_in="columns").values.shape == (3, 20)


@pytest.mark.parametrize("data", [np.ones(3), np.ones((0, 3)), np.ones((3, 2), complex), [[1, 2], [3]], {"a": 1}, None])
def test_what_is_not_a_table_is_refused(data):
    with pytest.raises(InputError):
        load(data)


def test_numpy_files(tmp_path):
    np.save(tmp_path / "x.npy", VALUES.astype(np.float32))
    assert load(tmp_path / "x.npy").values.tobytes() == VALUES.astype(np.float32).tobytes()
    np.savez(tmp_path / "x.npz", small=np.eye(2), images=COUNTS.reshape(6, 5, 6), person=[1, 1, 2, 2, 3, 3])
    dataset = load(tmp_path / "x.npz")
    np.testing.assert_array_equal(dataset.values, COUNTS)
    assert (dataset.hint, dataset.labels["person"].levels) == ("pixels", ("1", "2", "3"))
    assert load(tmp_path / "x.npz", sheet="small").values.shape == (2, 2)


def test_an_npz_with_a_damaged_first_name_is_called_damaged(tmp_path):
    np.savez(tmp_path / "x.npz", counts=COUNTS)
    damaged = (tmp_path / "x.npz").read_bytes().replace(b"counts.npy", b"counts.???", 1)
    with pytest.raises(InputError, match=r"cannot be read as .*\.npz archive.*If it is damaged"):
        load(saved(tmp_path, damaged, "y.npz"))
    np.save(tmp_path / "objects.npy", np.array([[None]]), allow_pickle=True)
    with pytest.raises(InputError, match="pickled"):
        load(tmp_path / "objects.npy")


def test_an_array_that_claims_to_be_huge_is_refused(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**9, 10**6)})
    with zipfile.ZipFile(tmp_path / "x.npz", "w") as archive:
        archive.writestr("x.npy", header.getvalue())
    for path in (tmp_path / "x.npz", saved(tmp_path, header.getvalue(), "x.npy")):
        with pytest.raises(InputError, match="the limit is half"):
            load(path)


def test_sparse_stays_sparse(tmp_path):
    sparse.save_npz(tmp_path / "x.npz", sparse.csc_array(COUNTS))
    scipy_io.mmwrite(tmp_path / "x.mtx", sparse.coo_array(COUNTS))
    for data in (sparse.coo_matrix(COUNTS), tmp_path / "x.npz", tmp_path / "x.mtx"):
        values = load(data).values
        assert values.format == "csr"
        np.testing.assert_array_equal(values.toarray(), COUNTS)


@pytest.mark.parametrize("prefix", ["", "GSM1_"])
def test_a_10x_folder(tmp_path, prefix):
    scipy_io.mmwrite(tmp_path / f"{prefix}matrix.mtx", sparse.coo_array(COUNTS.T))
    kinds = ["Gene Expression"] * 28 + ["Antibody Capture"] * 2
    features = "".join(f"{gene}\tG{at}\t{kind}\n" for at, (gene, kind) in enumerate(zip(GENES, kinds, strict=True)))
    saved(tmp_path, gzip.compress(features.encode()), f"{prefix}features.tsv.gz")
    saved(tmp_path, "\n".join("abcdef"), f"{prefix}barcodes.tsv")
    saved(tmp_path, b"\0\5\x16\7", f"._{prefix}matrix.mtx")
    dataset = load(tmp_path)
    np.testing.assert_array_equal(dataset.values.toarray(), COUNTS[:, :28])
    assert (dataset.sample_ids, dataset.feature_names, dataset.display_names[1]) == (list("abcdef"), GENES[:28], "G1")
    assert (dataset.samples_in, dataset.hint, len(dataset.paths)) == ("columns", "counts", 3)
    assert load(tmp_path, samples_in="columns").values.shape == (6, 28)
    assert load(tmp_path, samples_in="rows").values.shape == (28, 6)
    saved(tmp_path, "a\nb\n", f"{prefix}barcodes.tsv")
    with pytest.raises(InputError, match="has 2 lines, but the matrix has 6 columns"):
        load(tmp_path)


def test_anndata(tmp_path):
    anndata, pd = pytest.importorskip("anndata"), pytest.importorskip("pandas")
    obs = pd.DataFrame({"batch": [1, 1, 2, 2, 3, 3], "n_genes": [5, 9, 7, 6, 8, 4]}, index=list("abcdef"))
    data = anndata.AnnData(sparse.csr_matrix(COUNTS, dtype=np.float32), obs, pd.DataFrame(index=GENES))
    data.layers["logged"] = np.log1p(COUNTS)
    data.write_h5ad(tmp_path / "cells.h5ad")
    for source in (data, tmp_path / "cells.h5ad"):
        dataset = load(source, label=["batch"])
        np.testing.assert_array_equal(dataset.values.toarray(), COUNTS)
        assert (dataset.values.dtype, dataset.hint, dataset.sample_ids) == (np.float32, "counts", list("abcdef"))
        assert [label.is_category for label in dataset.labels.values()] == [True, False]
        assert load(source, sheet="logged").hint == "expression"


GEO = """!Series_title\t"A study"

!Sample_title\t"one"\t"two"\t"three"\t"four"
!Sample_source_name_ch1\t"a liver"\t"a liver"\t"a lung"\t"a lung"
!Sample_organism_ch1\t"Mus"\t"Mus"\t"Mus"\t"Mus"
!Sample_characteristics_ch1\t"tissue: liver"\t"tissue: liver"\t"tissue: lung"\t"tissue: lung"
!Sample_characteristics_ch1\t"age: 12"\t"age: 30"\t""\t"age: 12"
!series_matrix_table_begin
"ID_REF"\t"A"\t"B"\t"C"\t"D"
1001\t1.5\t2\t3\t4
1007\t5\tnull\t7\t8
!series_matrix_table_end
"""


def test_a_geo_series_matrix(tmp_path):
    dataset = load(saved(tmp_path, GEO))
    np.testing.assert_array_equal(dataset.values.T, [[1.5, 2, 3, 4], [5, np.nan, 7, 8]])
    assert (dataset.feature_names, list(dataset.labels)) == (["1001", "1007"], ["tissue", "age", "title"])
    assert dataset.labels["tissue"].decoded().tolist() == ["liver", "liver", "lung", "lung"]
    np.testing.assert_array_equal(dataset.labels["age"].values, [12, 30, np.nan, 12])
    with pytest.raises(InputError, match="cut short"):
        load(saved(tmp_path, GEO.removesuffix("!series_matrix_table_end\n")))
    with pytest.raises(InputError, match="supplementary files"):
        load(saved(tmp_path, GEO[: GEO.index("1001")] + "!series_matrix_table_end\n"))


def test_featurecounts_annotation_is_not_samples(tmp_path):
    text = "# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\tx\ty\n"
    dataset = load(saved(tmp_path, text + "a\t1;1\t5;9\t7;12\t+;+\t7\t10\t0\nb\t1\t20\t50\t-\t31\t3\t8\n"))
    assert (dataset.sample_ids, dataset.values.tolist(), dataset.hint) == (["x", "y"], [[10, 3], [0, 8]], "counts")


@pytest.mark.parametrize("groups", [["sick", "well"] * 4, ["0", "1"] * 4])
def test_metaboanalyst_tables_read_the_same_in_either_direction(tmp_path, groups):
    rows = [
        ["Sample", "Label", *HEADER[2:]],
        *([row[0], group, *row[2:]] for row, group in zip(cells()[1:], groups, strict=True)),
    ]
    for content, samples_in in ((rows, "rows"), (list(zip(*rows, strict=True)), "columns")):
        dataset = load(saved(tmp_path, content))
        np.testing.assert_array_equal(dataset.values, VALUES)
        assert (dataset.samples_in, dataset.sample_ids, dataset.feature_names) == (samples_in, IDS, HEADER[2:])
        assert dataset.labels["Label"].decoded().tolist() == groups
