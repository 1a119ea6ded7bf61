import gzip
import os
import threading
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
import scipy.sparse
import storage
from planted import Case, assert_keeps_promise, planted

from eigenlens import PCA, InputError, scan
from eigenlens.data.held import read_rows
from eigenlens.io.formats.parquet import columns as scan_parquet
from eigenlens.io.scan import Scan
from eigenlens.options import Reading
from eigenlens.sources.capacity import byte_count

TABLE = planted(np.random.default_rng(0), 4000, np.linspace(4, 1, 6)) + 9
COLUMNS = dict(zip("abcdef", TABLE.T, strict=True))


def assert_is(source, table):
    """The source holds this table, row for row."""
    model = PCA(3)
    scores = model.fit_transform(source)
    assert_keeps_promise(model._decomposition, Case(table, 3), scores)


@pytest.fixture
def passes(monkeypatch):
    counted, pieces = [], Scan.pieces
    monkeypatch.setattr(Scan, "pieces", lambda source: counted.append(1) or pieces(source))
    return counted


@pytest.mark.parametrize("store", storage.FILES)
def test_one_pass_is_enough(store, tmp_path, passes):
    model = PCA(3).fit(store(TABLE, tmp_path))
    assert (len(passes), model.n_samples_) == (1, len(TABLE))


def test_a_wide_file_takes_few_passes(tmp_path, passes, monkeypatch):
    monkeypatch.setattr("eigenlens.sources.base.LEAST_WORKSPACE", 0)
    table = planted(np.random.default_rng(0), 1500, 1 / np.sqrt(np.arange(1, 601)))
    model = PCA(5).fit(storage.npy(table, tmp_path))
    assert model.plan_.route == "krylov" and len(passes) <= 10
    assert_keeps_promise(model._decomposition, Case(table, 5))


@pytest.mark.parametrize("suffix", [".npy", ".csv"])
def test_memory_does_not_grow_with_the_rows(suffix, tmp_path):
    peaks = []
    for copies in (60, 240):
        path, table = tmp_path / f"{copies}{suffix}", np.tile(TABLE, (copies if suffix == ".npy" else copies // 2, 1))
        if suffix == ".npy":
            np.save(path, table[: 2500 * copies])
        else:
            pa.csv.write_csv(pa.table(list(table.T), list("abcdef")), path)
        PCA(2).fit(scan(path, memory="8MB"))  # loading the kernels takes memory too, once
        tracemalloc.start()
        PCA(2).fit(scan(path, memory="8MB"))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0] + 1e6


def test_the_next_piece_is_read_while_one_is_swept(tmp_path):
    source, read_ahead = storage.npy(TABLE, tmp_path), threading.Event()
    pieces = list(source.pieces())
    source.pieces = lambda: (read_ahead.set() or piece if number else piece for number, piece in enumerate(pieces))
    assert source.fold(lambda block: read_ahead.wait(20), min)


def test_text_columns_and_stored_indexes_stay_out(tmp_path):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"site": "north", **COLUMNS}, index=np.arange(4000)[::-1] ** 2)
    frame.to_csv(tmp_path / "t.csv")
    frame.to_parquet(tmp_path / "t.parquet")
    for name in "t.csv", "t.parquet":
        assert scan(tmp_path / name).names == list("abcdef")
        assert_is(scan(tmp_path / name), TABLE)


@pytest.mark.parametrize("store", [storage.csv, storage.parquet])
def test_columns_are_picked_and_matched_by_name(store, tmp_path):
    paths = [file.path for file in store(TABLE, tmp_path).files]
    assert_is(scan(paths, ignore="x1"), np.delete(TABLE, 1, axis=1))
    model = PCA(2).fit(scan(paths, columns=["x4", "x0", "x2"]))
    np.testing.assert_allclose(model.transform(scan(paths)), PCA(2).fit_transform(TABLE[:, [4, 0, 2]]), atol=1e-10)
    with pytest.raises(InputError, match="no column x9"):
        scan(paths, columns=["x9"])
    with pytest.raises(InputError, match=r"lacks columns .*: a, b"):
        PCA(2).fit(pa.table(COLUMNS)).transform(scan(paths))


def test_parts_may_order_their_columns_differently_but_not_lack_one(tmp_path):
    whole = pa.table(COLUMNS)
    pq.write_table(whole[:1000], tmp_path / "part.0.parquet")
    pq.write_table(whole[:0], tmp_path / "part.1.parquet")
    pq.write_table(whole[1000:].select(list("fedcba")), tmp_path / "part.2.parquet")
    assert_is(scan(tmp_path), TABLE)
    pq.write_table(whole.drop_columns("c"), tmp_path / "part.3.parquet")
    with pytest.raises(InputError, match=r"part\.3\.parquet has no numbers in a column named c"):
        scan(tmp_path)


def test_a_column_that_only_later_parts_have_is_not_dropped_in_silence(tmp_path):
    pq.write_table(pa.table(COLUMNS).drop_columns("a")[:1000], tmp_path / "1.parquet")
    pq.write_table(pa.table(COLUMNS)[1000:], tmp_path / "2.parquet")
    with pytest.raises(InputError, match=r"2\.parquet has numbers in a column named a"):
        scan(tmp_path)
    assert_is(scan(tmp_path, ignore="a"), TABLE[:, 1:])


def test_a_folder_has_the_rows_that_arrow_finds_in_it(tmp_path):
    folder = tmp_path / "_table"
    for name in "a.parquet", "site=1/b.parquet", "_temporary/0/a.parquet", "_b.parquet", ".hidden/a.parquet":
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(COLUMNS), folder / name)
    assert scan(folder).shape[0] == len(pq.read_table(folder, partitioning=None)) == 2 * len(TABLE)


@pytest.mark.parametrize(("name", "write"), [("t.csv", pa.csv.write_csv), ("t.parquet", pq.write_table)])
def test_ids_are_left_out_with_a_warning_unless_named(name, write, tmp_path, recwarn):
    path, shuffled = tmp_path / name, np.random.default_rng(0).permutation(4000) * 77
    write(pa.table({"n": np.arange(4000), **COLUMNS, "user_id": shuffled}), path)
    assert_is(scan(path, ignore=["n", "user_id"]), TABLE)
    assert_is(scan(path, columns=["user_id", *COLUMNS]), np.column_stack([shuffled, TABLE]))
    assert not recwarn
    with pytest.warns(UserWarning, match="n, user_id: the numbers identify or count the rows"):
        assert_is(scan(path), TABLE)


@pytest.mark.parametrize(("name", "write"), [("t.csv", pa.csv.write_csv), ("t.parquet", pq.write_table)])
def test_text_that_spells_numbers_is_used_as_it_is_in_memory(name, write, tmp_path):
    path, codes = tmp_path / name, np.arange(4000) % 3
    texts = {"b": list(map(repr, TABLE[:, 1].tolist())), "e": [f"{cell} mm" for cell in TABLE[:, 4].tolist()]}
    write(pa.table({"site": ["north"] * 4000, **COLUMNS, **texts, "zip": [f"0{code}" for code in codes]}), path)
    with pytest.warns(UserWarning, match="e: the text spells numbers"):
        source = scan(path, memory="1MB")
    assert source.names == read_rows(path, Reading()).sample.feature_names == list("abcdef")
    assert_is(source, TABLE)
    assert_is(scan(path, columns=["e", "zip", "a"]), np.column_stack([TABLE[:, 4], codes, TABLE[:, 0]]))
    with pytest.raises(InputError, match="no numbers in a column named site"):
        scan(path, columns=["site", "a"])


def test_parts_may_store_a_column_as_text_but_a_word_in_it_is_named(tmp_path):
    whole, texts = pa.table({**COLUMNS, "flag": TABLE[:, 0] > 9}), list(map(repr, TABLE[1000:, 0].tolist()))
    pq.write_table(whole[:1000], tmp_path / "1.parquet")
    pq.write_table(whole[1000:].set_column(0, "a", [texts]), tmp_path / "2.parquet")
    assert_is(scan(tmp_path), np.column_stack([TABLE, TABLE[:, 0] > 9]))
    pq.write_table(whole[1000:].set_column(0, "a", [[*texts[:-1], "<0.1"]]), tmp_path / "2.parquet")
    with pytest.raises(InputError, match=r"row 2999: '<0\.1' in column a"):
        PCA(1).fit(scan(tmp_path, memory="1MB"))


def test_whole_numbers_and_a_gas_are_not_ids(tmp_path):
    names = ["count", "NO", "NO2", "refractive_index"]
    pq.write_table(pa.table([*np.round(TABLE[:, :3].T * 100), TABLE[:, 3]], names), tmp_path / "t.parquet")
    assert scan(tmp_path / "t.parquet").names == names


def test_integers_beside_float32_vectors_keep_their_digits(tmp_path):
    counts, table = np.round(TABLE[:, 0] * 9).astype(np.int64) + 10**9, TABLE[:, 1:].astype(np.float32)
    vectors = pa.FixedSizeListArray.from_arrays(table.ravel(), 5)
    pq.write_table(pa.table({"count": counts, "embedding": vectors}), tmp_path / "t.parquet")
    model, expected = PCA(3).fit(scan(tmp_path / "t.parquet")), np.cov(np.column_stack([counts, table]).T)
    np.testing.assert_allclose(model.explained_variance_, np.linalg.eigvalsh(expected)[:-4:-1], rtol=1e-5)


def test_parts_without_names_must_be_equally_wide(tmp_path):
    np.save(tmp_path / "1.npy", TABLE[:, :4])
    np.save(tmp_path / "2.npy", TABLE)
    with pytest.raises(InputError, match=r"2\.npy has 6 columns"):
        scan(tmp_path / "*.npy")


def test_text_as_a_spreadsheet_saves_it(tmp_path):
    lines = ["长;宽;高;d;e;f", *(";".join(map(repr, row)).replace(".", ",") for row in TABLE.tolist())]
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress("\r\n".join(lines).encode("utf-8-sig")))
    assert scan(tmp_path / "t.csv.gz").names[:2] == ["长", "宽"]
    assert_is(scan(tmp_path / "t.csv.gz"), TABLE)


def test_a_late_word_among_numbers_is_named_by_its_line(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n" + "1.5,2\n3,4.5\n" * 40_000 + "1,broken\n2,3\n")
    with pytest.raises(InputError, match="line 80002: 'broken' in column b"):
        PCA(1).fit(scan(tmp_path / "t.csv"))


@pytest.mark.parametrize("stored", [">f8", "<f2", "u1", "?"])
@pytest.mark.parametrize("order", "CF")
def test_any_real_npy_and_a_stack_of_images(stored, order, tmp_path):
    table = (TABLE > 9 if stored == "?" else abs(TABLE)).astype(stored)
    np.save(tmp_path / "t.npy", np.asarray(table.reshape(-1, 2, 3), order=order))
    assert_is(scan(tmp_path / "t.npy", memory="1MB"), table)


@pytest.mark.parametrize(("slab_rows", "few_columns"), [(4000, 64), (700, 2), (700, 64)])
def test_a_row_group_larger_than_a_piece(slab_rows, few_columns, tmp_path, monkeypatch):
    monkeypatch.setattr(scan_parquet, "SLAB_ROWS", slab_rows)
    monkeypatch.setattr(scan_parquet, "FEW_COLUMNS", few_columns)
    mixed = {**COLUMNS, "count": (TABLE[:, 0] * 3).astype(np.int16), "flag": TABLE[:, 1] > 9}
    pq.write_table(pa.table(mixed), tmp_path / "t.parquet")
    assert_is(scan(tmp_path / "t.parquet", memory="500KB"), np.column_stack(list(mixed.values())))


def test_a_column_of_vectors(tmp_path):
    table = TABLE.astype(np.float32)
    vectors = pa.FixedSizeListArray.from_arrays(table.ravel(), 6)
    pq.write_table(pa.table({"text": ["t"] * len(table), "embedding": vectors}), tmp_path / "t.parquet")
    assert_is(scan(tmp_path / "t.parquet", memory="500KB"), table)


def test_a_null_is_a_missing_cell(tmp_path):
    pq.write_table(pa.table({"a": [1, 2, None, 4], "b": [1.0, 5, 2, 3]}), tmp_path / "t.parquet")
    with pytest.raises(InputError, match="NaN at row 2, column 'a'"):
        PCA(1).fit(scan(tmp_path / "t.parquet"))


@pytest.mark.filterwarnings("ignore")
def test_a_layer_of_an_h5ad_file_and_one_stored_by_column(tmp_path):
    anndata = pytest.importorskip("anndata")
    anndata.AnnData(scipy.sparse.csc_matrix(TABLE), layers={"twice": 2 * TABLE}).write_h5ad(tmp_path / "t.h5ad")
    assert_is(scan(tmp_path / "t.h5ad", layer="twice"), 2 * TABLE)
    with pytest.raises(InputError, match="tocsr"):
        scan(tmp_path / "t.h5ad")


def rewrite(path):
    before = path.stat()
    path.write_bytes(path.read_bytes())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns + 1000))


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.mark.parametrize("change", [rewrite, cut_short, os.remove])
@pytest.mark.parametrize("store", [storage.npy, storage.parquet, storage.csv, storage.h5ad])
def test_a_file_that_changes_between_or_during_passes_is_an_error(store, change, tmp_path):
    source = store(TABLE, tmp_path)
    model = PCA(2).fit(source)
    with pytest.raises(InputError, match="has changed since it was opened"):
        source.fold(lambda block: block.first_row or change(source.files[-1].path), lambda first, _: first)
    with pytest.raises(InputError, match="has changed since it was opened"):
        model.transform(source)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no rows|empty"),
        (b"a,b\n", "no rows"),
        (b"a,b\nx,y\nz,w\n", "no column of numbers"),
        (b"PK\x03\x04 a workbook", "cannot be read in pieces"),
        (b"PAR1\x15 and no more", "cannot be read as Parquet"),
        (b"\x93NUMPY\x01\x00 and no more", "cannot be read as a NumPy array"),
    ],
)
def test_a_file_that_cannot_be_scanned_says_why(content, message, tmp_path):
    (tmp_path / "t").write_bytes(content)
    with pytest.raises(InputError, match=message):
        scan(tmp_path / "t")


def test_other_bad_input(tmp_path):
    with pytest.raises(InputError, match="no file that matches"):
        scan(tmp_path / "*.csv")
    with pytest.raises(InputError, match="Pass arrays to fit"):
        scan(TABLE)
    np.save(tmp_path / "objects.npy", TABLE.astype(object))
    with pytest.raises(InputError, match="pickled Python objects"):
        scan(tmp_path / "objects.npy")
    np.save(tmp_path / "t.npy", TABLE)
    cut_short(tmp_path / "t.npy")
    with pytest.raises(InputError, match="shorter than its header says"):
        scan(tmp_path / "t.npy")


@pytest.mark.parametrize(
    ("suffix", "read"),
    [
        (".npy", np.load),
        (".parquet", pq.read_table),
        (".csv", lambda path: np.loadtxt(path, delimiter=",", skiprows=1)),
    ],
)
def test_scores_are_written_block_by_block(suffix, read, tmp_path):
    source = storage.csv(TABLE, tmp_path)
    model = PCA(3, whiten=True).fit(source)
    model.transform_to_file(source, tmp_path / f"scores{suffix}")
    expected = PCA(3, whiten=True).fit_transform(TABLE)
    np.testing.assert_allclose(np.asarray(read(tmp_path / f"scores{suffix}")), expected, atol=1e-10)


def test_scores_replace_neither_the_data_nor_an_earlier_file_unless_complete(tmp_path):
    np.save(tmp_path / "t.npy", np.vstack([TABLE, np.full(6, np.nan)]))
    (tmp_path / "scores.npy").write_text("earlier")
    model, source = PCA(2).fit(TABLE), scan(tmp_path / "t.npy", memory="1MB")
    with pytest.raises(InputError, match="is the data itself"):
        model.transform_to_file(source, tmp_path / "t.npy")
    with pytest.raises(InputError, match="NaN at row 4000"):
        model.transform_to_file(source, tmp_path / "scores.npy")
    assert (tmp_path / "scores.npy").read_text() == "earlier"


def test_sizes():
    assert [byte_count(size, "m") for size in ("2GB", "1.5 GiB", "500m", 4096)] == [2e9, 1.5 * 2**30, 5e8, 4096]
    for size in "4", "lots", "-1GB":
        with pytest.raises(InputError, match="such as 500MB"):
            byte_count(size, "--memory")
