import json

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import eigenlens
from eigenlens import InputError
from eigenlens.io.model_file.migrations import FORMAT_VERSION
from eigenlens.io.model_file.tree import flatten, rebuild

X = np.random.default_rng(0).normal(size=(30, 4))


def round_trip(value):
    arrays = {}
    return rebuild(json.loads(json.dumps(flatten(value, arrays), allow_nan=False)), arrays)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "pca.model"
    eigenlens.PCA(2).fit(X).save(path)
    return path


def rewritten(saved, path, change, writer=np.savez, **more):
    with np.load(saved) as archive:
        arrays = dict(archive)
    manifest = json.loads(arrays["manifest"].tobytes())
    change(manifest)
    writer(path, **arrays | {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8)} | more)
    return path


leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | npst.arrays("f4", (2, 1))
keys = st.text() | st.integers() | st.sampled_from(["array", "kind"])
trees = st.recursive(leaves, lambda t: st.lists(t) | st.tuples(t, t) | st.dictionaries(keys, t), max_leaves=8)


@settings(derandomize=True, max_examples=80, deadline=None)
@given(trees)
def test_any_tree_of_plain_values_comes_back(tree):
    assert repr(round_trip(tree)) == repr(tree)


def test_numpy_and_sparse_values_keep_their_types():
    values = [np.float32(1.5), np.int64(3), np.dtype("f4"), np.array([["a", None]], object), np.array(["名"])]
    assert repr(round_trip(values)) == repr(values)
    assert np.array_equal(round_trip(scipy.sparse.csc_array(X)).toarray(), X)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_estimator_comes_back_with_its_parameters_and_bits(tmp_path, dtype):
    data = (X + 1e4).astype(dtype)
    pca = eigenlens.PCA(2, whiten=True, scale=True).fit(data)
    pca.save(tmp_path / "m.npz")
    loaded = eigenlens.load(tmp_path / "m.npz")
    assert (loaded.get_params(), loaded.plan_) == (pca.get_params(), pca.plan_)
    assert loaded.transform(data).tobytes() == pca.transform(data).tobytes()


def test_code_is_refused_and_the_earlier_file_stays(saved):
    pca = eigenlens.PCA(2).fit(X)
    pca.hook = print
    with pytest.raises(InputError, match=r"model\.hook"):
        pca.save(saved)
    assert eigenlens.load(saved).n_components_ == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(format_version=FORMAT_VERSION + 1), "Upgrade"),
        (lambda manifest: manifest["model"].update(kind="pathlib:Path"), "does not have"),
        (lambda manifest: manifest.update(model=3), "damaged"),
        (lambda manifest: manifest["model"]["fields"]["_decomposition"]["fields"].pop("axes"), "damaged"),
    ],
)
def test_a_newer_or_edited_manifest_is_explained(saved, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        eigenlens.load(rewritten(saved, tmp_path / "m.npz", change))


def test_other_files_are_refused(saved, tmp_path):
    np.savez(tmp_path / "data.npz", X=X)
    rewritten(saved, tmp_path / "pickled.npz", id, extra=np.array([{}], object))
    rewritten(saved, tmp_path / "inflating.npz", id, np.savez_compressed, extra=np.zeros(2_000_000))
    for path in [*tmp_path.iterdir(), tmp_path, tmp_path / "absent.npz", eigenlens.example_path()]:
        with pytest.raises(InputError, match=path.name):
            eigenlens.load(path)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_damage_gives_an_error_or_the_same_model(saved, place, flip):
    content = bytearray(saved.read_bytes())
    at = int(place * len(content))
    content[at] ^= flip
    damaged = saved.with_name("damaged.npz")
    damaged.write_bytes(content if flip % 4 else content[:at])
    try:
        loaded = eigenlens.load(damaged)
    except InputError as error:
        assert "damaged.npz" in str(error)
    else:
        assert np.array_equal(loaded.transform(X), eigenlens.load(saved).transform(X))
