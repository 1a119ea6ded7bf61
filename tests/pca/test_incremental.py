import pickle

import numpy as np
import pytest
import scipy.sparse
import sklearn.decomposition
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import Case, assert_keeps_promise, planted
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator
from sklearn_suite import failures

import eigenlens
from eigenlens import PCA, IncrementalPCA, InputError
from eigenlens.pca import incremental

TABLE = planted(np.random.default_rng(0), 500, np.linspace(4, 1, 9)) + 50


def in_batches(model, table, size):
    for start in range(0, table.shape[0], size):
        model.partial_fit(table[start : start + size])
    return model


@pytest.mark.parametrize("size", [1, 7, 100, 5000])
def test_the_batch_size_does_not_matter(size):
    digits = load_digits().data
    assert_keeps_promise(in_batches(IncrementalPCA(10), digits, size)._decomposition, Case(digits, 10))


def test_attributes_are_those_of_scikit_learn_given_one_batch():
    ours = in_batches(IncrementalPCA(4, whiten=True), TABLE, 60)
    theirs = sklearn.decomposition.IncrementalPCA(4, whiten=True).partial_fit(TABLE)
    names = "components_ explained_variance_ explained_variance_ratio_ singular_values_ mean_ var_ noise_variance_"
    for name in [*names.split(), "n_components_", "n_samples_seen_", "n_features_in_"]:
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-10, atol=1e-12, err_msg=name)
    np.testing.assert_allclose(ours.transform(TABLE), theirs.transform(TABLE), atol=1e-10)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_estimator_checks():
    check_estimator(IncrementalPCA())


@settings(max_examples=25)
@given(st.lists(st.integers(0, 120), min_size=1, max_size=8), st.sampled_from([0, 4, 10]), st.integers(0, 99))
def test_any_split_into_batches_and_models_keeps_the_promise(cuts, decades, seed):
    rng = np.random.default_rng(seed)
    table = planted(rng, 120, np.logspace(0, -decades, 6))
    halves = IncrementalPCA(6), IncrementalPCA(6)
    for batch in filter(len, np.split(table, sorted(cuts))):
        halves[rng.integers(2)].partial_fit(scipy.sparse.csr_array(batch) if rng.integers(2) else batch)
    assert_keeps_promise(halves[0].merge(halves[1])._decomposition, Case(table, 6))


@pytest.mark.parametrize(("decades", "by_cholesky"), [(1, True), (3, True), (5, False), (10, False)])
def test_a_long_stream_takes_the_quick_way_only_where_that_is_safe(decades, by_cholesky):
    table = planted(np.random.default_rng(decades), 180_000, np.logspace(0, -decades, 8))
    model = in_batches(IncrementalPCA(8), table, 9_000)
    assert_keeps_promise(model._decomposition, Case(table, 8))
    assert (model._running.tally.error > 0) == by_cholesky


def test_rows_that_dwarf_the_earlier_ones_do_not_drown_them():
    rng = np.random.default_rng(0)
    table = np.vstack([planted(rng, 70_000, np.linspace(2, 1, 8)), planted(rng, 70_000, [1e8, 1e7], 8)])
    assert_keeps_promise(in_batches(IncrementalPCA(8), table, 70_000)._decomposition, Case(table, 8))


def test_nothing_is_decomposed_until_a_result_is_read(monkeypatch):
    calls, decompose = [], incremental.Tally.decomposition
    monkeypatch.setattr(incremental.Tally, "decomposition", lambda *given: calls.append(1) or decompose(*given))
    model = in_batches(IncrementalPCA(3), TABLE[:400], 50)
    assert (model.n_samples_seen_, calls) == (400, [])
    assert model.components_.shape == (3, 9) and len(model.explained_variance_) == 3 and len(calls) == 1
    np.testing.assert_allclose(model.partial_fit(TABLE[400:]).components_, PCA(3).fit(TABLE).components_, atol=1e-12)


def test_there_are_no_more_components_than_rows_so_far():
    model = IncrementalPCA(5).partial_fit(TABLE[:1])
    with pytest.raises(InputError, match="1 sample"):
        model.transform(TABLE)
    assert model.partial_fit(TABLE[1:3]).n_components_ == 3
    assert model.partial_fit(TABLE[3:]).n_components_ == 5


def test_parameters_may_change_between_batches():
    model = in_batches(IncrementalPCA(2), TABLE, 100)
    assert model.n_components_ == 2
    model.set_params(n_components=0.9, scale=True)
    assert_keeps_promise(model._decomposition, Case(TABLE, 0.9, True))


def test_the_caller_may_reuse_its_array():
    model, batch = IncrementalPCA(3), np.empty((100, 9))
    for start in range(0, 500, 100):
        batch[:] = TABLE[start : start + 100]
        model.partial_fit(batch)
    assert_keeps_promise(model._decomposition, Case(TABLE, 3))


@pytest.mark.parametrize("bad", [np.full((3, 9), np.nan), np.full((60_000, 9), np.inf), np.ones((3, 8))])
def test_a_refused_batch_changes_nothing(bad):
    model = IncrementalPCA(3).fit(TABLE[:200]).partial_fit(TABLE[200:300])
    with pytest.raises(InputError):
        model.partial_fit(bad)
    assert_keeps_promise(model.partial_fit(TABLE[300:])._decomposition, Case(TABLE, 3))


def test_a_refused_first_batch_leaves_the_model_unfitted():
    model = IncrementalPCA(2)
    with pytest.raises(InputError):
        model.partial_fit(np.full((3, 4), np.nan))
    with pytest.raises(NotFittedError):
        model.transform(TABLE)
    assert not hasattr(model, "components_") and not hasattr(clone(model.fit(TABLE)), "components_")


def test_an_empty_batch_adds_nothing_even_as_the_first():
    model = IncrementalPCA(3).partial_fit(TABLE[:0]).partial_fit(TABLE).partial_fit(TABLE[:0])
    assert_keeps_promise(model._decomposition, Case(TABLE, 3))


def test_a_saved_or_pickled_fit_can_be_resumed_and_holds_no_row(tmp_path):
    model = in_batches(IncrementalPCA(3), TABLE[:300], 70)
    pickled = pickle.dumps(model)
    model.save(tmp_path / "half.npz")
    assert TABLE[299].tobytes() not in pickled + (tmp_path / "half.npz").read_bytes()
    for resumed in eigenlens.load(tmp_path / "half.npz"), pickle.loads(pickled):
        assert_keeps_promise(resumed.partial_fit(TABLE[300:])._decomposition, Case(TABLE, 3))


def test_merging_leaves_the_other_model_as_it_was():
    other = IncrementalPCA(3).partial_fit(TABLE[200:])
    merged = IncrementalPCA(3).merge(other).partial_fit(TABLE[:200])
    assert_keeps_promise(merged._decomposition, Case(TABLE, 3))
    assert_keeps_promise(other._decomposition, Case(TABLE[200:], 3))


def test_columns_are_matched_by_name_in_batches_and_checked_in_a_merge():
    frame = pytest.importorskip("pandas").DataFrame(TABLE, columns=list("abcdefghi"))
    model = IncrementalPCA(3).partial_fit(frame[:200]).partial_fit(frame[200:].iloc[:, ::-1])
    assert_keeps_promise(model._decomposition, Case(TABLE, 3))
    with pytest.raises(InputError, match="Column 0 is 'a' in one model and 'i'"):
        model.merge(IncrementalPCA(3).fit(frame.iloc[:, ::-1]))
    with pytest.raises(InputError, match="8 features"):
        model.merge(IncrementalPCA(3).fit(TABLE[:, :8]))


def test_too_many_columns_are_refused_in_batches_but_fitted_whole():
    table = scipy.sparse.random_array((12, 400_000), density=1e-4, rng=0, format="csr")
    with pytest.raises(InputError, match=r"400,000 x 400,000 .* eigenlens\.scan"):
        IncrementalPCA(2).partial_fit(table)
    exact = np.linalg.eigvalsh(np.cov(table[:, np.unique(table.indices)].toarray().T))[::-1]
    np.testing.assert_allclose(IncrementalPCA(2).fit(table).explained_variance_, exact[:2], rtol=1e-6)


def test_scikit_learns_own_tests(tmp_path):
    deliberate = {
        "test_incremental_pca_sparse": "expects partial_fit to refuse sparse batches",
        "test_incremental_pca_validation": "expects a first batch smaller than k to be refused",
        "test_incremental_pca_set_params": "expects a change of n_components to be refused",
    }
    failed, passed = failures("sklearn.decomposition.tests.test_incremental_pca", "IncrementalPCA", tmp_path)
    assert {test.split("[")[0] for test in failed} <= deliberate.keys() and passed > 15
