import copy
import io
import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import eigenlens
from eigenlens import InputError
from eigenlens.io.model_file.migrations import FORMAT_VERSION

X = np.random.default_rng(0).normal(size=(30, 4))
CLASSES = np.arange(30) % 3
COPIERS = [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))]


class WithoutHandle(eigenlens.PCA):
    """A user's subclass, which treats its state as the dict that scikit-learn promises."""

    def __getstate__(self):
        return {name: value for name, value in super().__getstate__().items() if name != "handle"}

    def __setstate__(self, state):
        self.__dict__.update(state, handle="reopened")


def our_names_in(model):
    names = set()

    class Listening(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Listening(io.BytesIO(pickle.dumps(model))).load()
    return {name for name in names if name.startswith("eigenlens")}


@pytest.mark.parametrize("path", sorted((Path(__file__).parent / "models").glob("*.npz")), ids=lambda path: path.stem)
def test_a_pickle_names_one_function_and_no_class(path):
    assert eigenlens.combat  # as it has been, wherever its result exists
    assert our_names_in(eigenlens.load(path)) == {"eigenlens._unpickle"}


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_protocol_gives_back_every_attribute(protocol):
    for model in eigenlens.PCA(2).fit(X), eigenlens.PCA(), eigenlens.Recommender():
        loaded = pickle.loads(pickle.dumps(model, protocol))
        assert type(loaded) is type(model) and repr(vars(loaded)) == repr(vars(model))


@pytest.mark.parametrize("copier", COPIERS)
def test_what_a_model_file_refuses_is_pickled(copier):
    model = eigenlens.KernelPCA(2, kernel=np.dot, random_state=np.random.default_rng(1)).fit(X)
    model.notes = {"kind": "pca", "fields": {}}
    model.again, model.method = [model], model.transform
    copied = copier(model)
    assert np.array_equal(copied.transform(X), model.transform(X))
    assert copied.random_state.random() == model.random_state.random()
    assert copied.notes == model.notes and copied.notes is not model.notes
    assert copied.again[0] is copied.method.__self__ is copied


def test_tensors_and_devices_are_pickled_as_they_are():
    torch = pytest.importorskip("torch")
    model = eigenlens.PCA(2, device=torch.device("cpu")).fit(X)
    model.scores = model.transform(torch.from_numpy(X))
    loaded = pickle.loads(pickle.dumps(model))
    assert loaded.device == torch.device("cpu") and torch.equal(loaded.scores, model.scores)


@pytest.mark.parametrize("copier", [*COPIERS, copy.copy])
def test_a_subclass_keeps_its_class_and_its_own_state(copier, monkeypatch):
    monkeypatch.setattr(WithoutHandle, "__module__", "__main__")  # pytest's name for this file cannot be imported
    monkeypatch.setattr("__main__.WithoutHandle", WithoutHandle, raising=False)
    model = WithoutHandle(2).fit(X)
    model.handle = lambda: None
    copied = copier(model)
    assert type(copied) is WithoutHandle and copied.handle == "reopened"
    assert np.array_equal(copied.transform(X), model.transform(X))
    assert our_names_in(model) == {"eigenlens._unpickle"}


def test_waiting_rows_are_counted_whatever_a_subclass_does_with_its_state(monkeypatch):
    monkeypatch.setattr(eigenlens.IncrementalPCA, "__getstate__", lambda model: dict(vars(model)))
    loaded = pickle.loads(pickle.dumps(eigenlens.IncrementalPCA(2).partial_fit(X[:20]))).partial_fit(X[20:])
    np.testing.assert_allclose(loaded.components_, eigenlens.PCA(2).fit(X).components_)


def test_a_shallow_copy_shares_arrays_and_a_deep_one_does_not():
    model = eigenlens.PCA(2).fit(X)
    assert copy.copy(model).components_ is model.components_
    for copier in COPIERS:
        copied = copier(model)
        assert copied.components_ is copied.decomposition_.axes
        assert not np.shares_memory(copied.components_, model.components_)


def test_joblib_maps_the_arrays_of_a_search_and_hashes_it_by_content(tmp_path):
    pipeline = make_pipeline(eigenlens.PCA(), eigenlens.LDA())
    search = GridSearchCV(pipeline, {"pca__n_components": [2, 3]}, cv=2).fit(X, CLASSES)
    joblib.dump(search, tmp_path / "search.joblib")
    loaded = joblib.load(tmp_path / "search.joblib", mmap_mode="r")
    assert isinstance(loaded.best_estimator_[0].decomposition_.axes, np.memmap)
    assert np.array_equal(loaded.predict_proba(X), search.predict_proba(X))
    first, same, other = (joblib.hash(eigenlens.PCA(2).fit(rows)) for rows in (X, X.copy(), X[1:]))
    assert first == same != other


@pytest.mark.parametrize("arguments", [(FORMAT_VERSION + 1, {"empty": "pca"}), (FORMAT_VERSION, {"empty": "later"})])
def test_a_pickle_of_a_later_release_says_to_upgrade(arguments):
    with pytest.raises(InputError, match="Upgrade eigenlens"):
        eigenlens._unpickle(*arguments)
