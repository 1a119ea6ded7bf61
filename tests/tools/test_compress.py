import gc
import json
import pickle
import tempfile
import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import eigenlens
from eigenlens import InputError, compress
from eigenlens.cli import main
from eigenlens.tools.compress import compressor as method
from eigenlens.tools.compress import vectors as compress_vectors
from eigenlens.tools.compress.search import QuerySet
from eigenlens.tools.compress.vectors import Vectors

METRICS = ["cosine", "dot", "l2"]


def embeddings(n, p=32, seed=0, mean=0.3):
    """A falling spectrum in a turned basis, about a mean that is not zero."""
    rng = np.random.default_rng(seed)
    basis = np.linalg.qr(rng.standard_normal((p, p)))[0]
    return ((rng.standard_normal((n, p)) * 0.85 ** np.arange(p) + mean) @ basis).astype(np.float32)


def neighbours(stored, queries, metric, top=10):
    stored, queries = stored.astype(float), queries.astype(float)
    far = -queries @ stored.T if metric == "dot" else cdist(queries, stored, {"l2": "euclidean"}.get(metric, metric))
    return np.argpartition(far, top, axis=1)[:, :top]


def overlap(a, b):
    return (a[:, :, None] == b[:, None]).any(axis=2).mean()


def codes(result):
    return [finding.code for finding in result.findings]


@pytest.fixture(scope="module")
def small():
    X = embeddings(600)
    return X, compress(X, 0.9)


@pytest.mark.parametrize("metric", METRICS)
def test_fresh_queries_get_the_reported_recall_and_fewer_dimensions_do_not(metric):
    stored, fresh = np.split(embeddings(5000), [4000])
    result = compress(stored, 0.9, metric=metric)
    truth, short, asked = neighbours(stored, fresh, metric), result.vectors, result.transform(fresh)
    measured = overlap(truth, neighbours(short, asked, metric))
    assert result.reached and measured >= 0.9
    assert measured == pytest.approx(result.recall, abs=0.02)
    fewer = result.n_components - 2
    assert overlap(truth, neighbours(short[:, :fewer], asked[:, :fewer], metric)) < 0.9


@settings(max_examples=25)
@given(st.integers(25, 300), st.sampled_from(METRICS), st.integers(1, 12), st.integers(7, 90), st.integers(0, 99))
def test_the_blocked_search_is_exact(n, metric, top, block, seed):
    X = embeddings(n + 5, 6, seed)
    stored, queries = X[:n][np.argsort(X[:n, 0])], X[n:]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compress_vectors, "BLOCK_ROWS", block)
        asking = QuerySet(Vectors.of(stored), queries, np.full(5, -1), metric, top, lambda done: None)
        (found,) = asking.search(lambda rows: [rows])
    assert overlap(found[:, :top], neighbours(stored, queries, metric, top)) == 1


def test_a_row_is_not_its_own_neighbour():
    X = embeddings(200)
    asking = QuerySet(Vectors.of(X), X[:20], np.arange(20), "l2", 10, lambda done: None)
    (found,) = asking.search(lambda rows: [rows])
    assert np.array_equal(found[:, :10], np.argsort(cdist(X[:20], X), axis=1)[:, 1:11])


def test_the_testing_queries_have_no_part_in_the_choice():
    X, queries = np.split(embeddings(1400), [1000])
    testing = method._split(Vectors.of(X), Vectors.of(queries), np.random.default_rng(0))[2]
    spoilt = queries.copy()
    spoilt[testing] = np.random.default_rng(1).standard_normal((len(testing), 32))
    usual = compress(X, 0.9, metric="dot", queries=queries)
    with pytest.warns(UserWarning, match="not reached"):
        other = compress(X, 0.9, metric="dot", queries=spoilt)
    assert np.array_equal(usual.vectors, other.vectors)
    expected = overlap(
        neighbours(X, spoilt[testing], "dot"), neighbours(other.vectors, other.transform(spoilt[testing]), "dot")
    )
    assert other.recall == pytest.approx(expected, abs=1e-3)
    assert other.recall < usual.recall - 0.03


@pytest.mark.parametrize("n", [100, 5000, 50_000_000])
def test_no_row_has_two_jobs_and_their_number_is_bounded(n):
    parts = method._split(Vectors(None, (n, 384), np.dtype("f4"), ""), None, np.random.default_rng(0))
    rows = np.concatenate(parts)
    assert len(set(rows)) == len(rows) < 50_000


def test_dot_products_keep_the_mean():
    result = compress(embeddings(1000, mean=1), 0.9, metric="dot")
    assert not result.centred
    assert result.candidates["centred"].recall < 0.5 < 0.9 < result.recall


def test_distances_are_unmoved_by_a_large_mean():
    X = embeddings(1000).astype(float)
    near, far = compress(X, 0.9, metric="l2"), compress(X + 1e9, 0.9, metric="l2")
    assert far.centred and far.n_components == near.candidates["centred"].n_components
    assert far.recall == pytest.approx(near.candidates["centred"].recall, abs=0.002)


def test_a_planted_rank_is_found():
    rng = np.random.default_rng(0)
    result = compress(rng.standard_normal((800, 11)) @ np.linalg.qr(rng.standard_normal((64, 11)))[0].T, 1)
    assert (result.n_components, result.recall, result.reached) == (11, 1, True)


def test_an_unreachable_target_is_said_and_loses_nothing():
    X = np.random.default_rng(0).standard_normal((1000, 16)).astype(np.float32)
    with pytest.warns(UserWarning, match="unreachable"):
        result = compress(X, 0.95, metric="l2")
    assert not result.reached and np.array_equal(result.vectors, X)
    assert codes(result)[:2] == ["compress_unreachable", "compress_int8_wins"]


def test_a_limit_on_the_size_holds(small):
    with pytest.warns(UserWarning, match="not reached"):
        result = compress(small[0], 0.95, max_components=3)
    assert result.vectors.shape == (600, 3) and not result.reached and result.recall < 0.8


def test_int8_is_rounding_to_256_steps():
    X, queries = np.split(embeddings(1400, 8) * np.float32([100, *[1] * 7]), [1000])
    low, step = X.min(axis=0), np.ptp(X, axis=0) / 255
    stored, asked = (low + step * np.rint((part - low) / step).clip(0, 255) for part in (X, queries))
    expected = overlap(neighbours(X, queries, "l2"), neighbours(stored, asked, "l2"))
    int8 = compress(X, 0.5, metric="l2", queries=queries).candidates["int8"]
    assert expected < 0.97 and int8.recall == pytest.approx(expected, abs=0.015) and int8.bytes == 8


def test_copies_of_a_row_are_equally_right():
    X = np.repeat(embeddings(40, 8), 50, axis=0)
    assert compress(X, 1).recall == 1


def test_rows_of_zeros_stay_zero_and_do_not_raise_the_recall(small):
    X = np.vstack([small[0], np.zeros((600, 32), np.float32)])
    result = compress(X, 0.9)
    assert not result.vectors[600:].any()
    assert np.linalg.norm(result.vectors[:600], axis=1) == pytest.approx(1, abs=1e-5)
    assert abs(result.n_components - small[1].n_components) <= 3


def test_half_precision_stays_half(small):
    result = compress(small[0].astype(np.float16), 0.9)
    assert result.vectors.dtype == np.float16
    assert result.model.chosen.bytes == 2 * result.n_components


def parquet_of_lists(X, folder):
    pd = pytest.importorskip("pandas")
    columns = {"id": np.arange(len(X)), "text": "a", "tokens": np.arange(len(X)) * 7 % 90, "embedding": list(X)}
    pd.DataFrame(columns).to_parquet(folder / "x.parquet")
    return folder / "x.parquet"


def npy(X, folder, name="x.npy"):
    np.save(folder / name, X)
    return folder / name


def parts(X, folder):
    npy(X[:250], folder, "part-2.npy"), npy(X[250:], folder, "part-10.npy")
    return folder / "part-*.npy"


def text(X, folder):
    np.savetxt(folder / "x.csv", X, delimiter=",")
    return str(folder / "x.csv")


def npz(X, folder):
    np.savez(folder / "x.npz", X)
    return folder / "x.npz"


STORES = {
    "npy": npy,
    "big-endian by column": lambda X, folder: npy(np.asfortranarray(X.astype(">f4")), folder),
    "memory map": lambda X, folder: np.load(npy(X, folder), mmap_mode="r"),
    "parts": parts,
    "scan": lambda X, folder: eigenlens.scan(parts(X, folder)),
    "parquet": parquet_of_lists,
    "text": text,
    "npz": npz,
    "sparse": lambda X, _: scipy.sparse.csr_array(X),
    "frame": lambda X, _: pytest.importorskip("pandas").DataFrame(X).add_prefix("e"),
    "column of vectors": lambda X, _: pytest.importorskip("pandas").Series(list(X)),
    "tensor": lambda X, _: pytest.importorskip("torch").tensor(X),
}


@pytest.mark.parametrize("store", STORES)
def test_every_storage_gives_the_same_vectors(store, small, tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    data = STORES[store](small[0], tmp_path)
    result = compress(data, 0.9)
    assert result.recall == pytest.approx(small[1].recall, abs=2e-3)
    assert result.vectors == pytest.approx(small[1].vectors, abs=1e-4)
    assert np.array_equal(result.transform(data), result.vectors)
    del result
    gc.collect()
    assert not list((tmp_path / "temporary").iterdir())


def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(method, "QUERIES", (30, 30))
    monkeypatch.setattr(method, "FITTED_CELLS", 20_000)
    monkeypatch.setattr(compress_vectors, "BLOCK_ROWS", 1000)
    path = npy(embeddings(240_000), tmp_path)
    compress(embeddings(200), 0.5)
    tracemalloc.start()
    compress(path, 0.9).write_vectors(path, tmp_path / "short.npy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 3
    assert len(np.load(tmp_path / "short.npy")) == 240_000


def test_a_saved_model_gives_the_same_bits_and_holds_no_vectors(small, tmp_path):
    X, result = small
    result.vectors, result.save(tmp_path / "model.npz")
    loaded = eigenlens.load(tmp_path / "model.npz")
    assert np.array_equal(loaded.transform(X), result.vectors)
    assert loaded.transform(X[3].tolist()) == pytest.approx(result.vectors[3], abs=1e-6)
    assert loaded.to_dict() == result.to_dict()
    assert (tmp_path / "model.npz").stat().st_size < result.vectors.nbytes / 2
    with pytest.raises(InputError, match="holds no vectors"):
        loaded.write(tmp_path / "out")


@pytest.mark.parametrize(("lang", "title"), [("en", "Embedding compression"), ("zh", "嵌入向量压缩")])
def test_the_command_writes_what_the_function_gives(small, tmp_path, capsys, lang, title):
    X, result = small
    path, out = npy(X, tmp_path), tmp_path / "out"
    assert main(["compress", str(path), "--recall", "0.9", "-o", str(out), "--json", "--lang", lang]) == 0
    assert json.loads(capsys.readouterr().out) == result.to_dict(lang)
    assert np.array_equal(np.load(out / "vectors.npy"), result.vectors)
    assert title in (out / "report.html").read_text(encoding="utf-8")
    assert main(["project", str(out / "model.npz"), str(path), "-o", str(tmp_path / "new")]) == 0
    scores = np.loadtxt(tmp_path / "new" / "scores.csv", delimiter=",", skiprows=1, quotechar='"')[:, 1:]
    assert scores == pytest.approx(result.vectors, abs=1e-6)


def test_the_input_is_never_overwritten(small, tmp_path, capsys):
    path = npy(small[0], tmp_path, "vectors.npy")
    assert main(["compress", str(path), "-o", str(tmp_path)]) == 2
    assert "overwrite" in capsys.readouterr().err
    assert main(["compress", str(npy(small[0], tmp_path)), "--queries", str(path), "-o", str(tmp_path)]) == 2
    assert "overwrite" in capsys.readouterr().err
    result = compress(path, 0.9)
    for write in (lambda: result.write(tmp_path), lambda: result.save(path), lambda: result.write_vectors(path, path)):
        with pytest.raises(InputError, match="is an input"):
            write()
    assert np.array_equal(np.load(path), small[0])


def test_a_result_on_a_file_can_be_sent_to_another_process(small, tmp_path):
    copy = pickle.loads(pickle.dumps(compress(npy(small[0], tmp_path), 0.9)))
    assert np.array_equal(copy.transform(small[0]), small[1].vectors)


def test_a_file_that_changes_is_refused(small, tmp_path):
    result = compress(npy(small[0], tmp_path), 0.9)
    npy(small[0][:300], tmp_path)
    with pytest.raises(InputError, match="has changed"):
        result.write(tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda X: X, {"recall": 95}, "such as 0.95"),
        (lambda X: X, {"metric": "manhattan"}, "cosine, dot or l2"),
        (lambda X: X, {"top": 0}, "top is 0"),
        (lambda X: X, {"max_components": 0.5}, "whole number"),
        (lambda X: X, {"queries": np.ones((50, 3))}, "3 columns and the vectors 32"),
        (lambda X: X, {"queries": np.ones((1, 32))}, "At least 20"),
        (lambda X: X[:30], {}, "has 30 rows"),
        (lambda X: X[:, :1], {}, "one column"),
        (lambda X: X[0], {}, "2D array"),
        (lambda X: X * 0, {}, "all zeros"),
        (lambda X: X * 0 + 1, {}, "no variance"),
        (lambda X: X * 1e-25, {}, "Multiply them"),
        (lambda X: np.where(np.arange(600)[:, None] == 77, np.nan, X), {}, "nan at row 77, column 0"),
    ],
)
def test_bad_input_is_named(small, change, options, message):
    with pytest.raises(InputError, match=message):
        compress(change(small[0]), **options)


def test_two_columns_of_vectors_are_not_joined(small, tmp_path):
    pd = pytest.importorskip("pandas")
    pd.DataFrame({"title": list(small[0]), "body": list(small[0])}).to_parquet(tmp_path / "x.parquet")
    with pytest.raises(InputError, match="several columns of vectors: body, title"):
        compress(tmp_path / "x.parquet")


def test_bad_files_are_named(small, tmp_path):
    (tmp_path / "cut.npy").write_bytes(npy(small[0], tmp_path).read_bytes()[:5000])
    npy(np.array([{}, {}]), tmp_path, "objects.npy"), npy(np.ones((200, 3, 4)), tmp_path, "tokens.npy")
    for name, message in {
        "cut": "shorter than its header",
        "objects": "holds object",
        "tokens": "shape",
        "gone": "no file",
    }.items():
        with pytest.raises(InputError, match=message):
            compress(tmp_path / f"{name}.npy")


def test_the_tables_of_an_analysis_in_the_same_folder_stay(tmp_path):
    data, out = tmp_path / "x.npy", tmp_path / "out"
    np.save(data, np.random.default_rng(0).normal(size=(150, 4)))
    assert main([str(data), "-o", str(out)]) == 0
    tables = {path: path.read_bytes() for path in out.glob("*.csv")}
    assert main(["compress", str(data), "-o", str(out)]) == 0
    assert out / "loadings.csv" in tables
    assert {path: path.read_bytes() for path in out.glob("*.csv")} == tables
