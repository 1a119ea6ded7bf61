import numpy as np
import pytest
import scipy.sparse
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenlens.pca.fit import fit
from eigenlens.stats.association import associate, is_testable, variance_shares
from eigenlens.stats.labels import Label


@pytest.fixture
def study():
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=90)
    batch = np.where(rng.random(90) < 0.5, group, rng.integers(4, size=90))
    age = rng.normal(50, 10, 90) + 3 * group
    X = rng.normal(size=(3, 8))[group] + rng.normal(size=(4, 8))[batch] + rng.normal(size=(90, 8))
    return X, group, batch, age


def test_tests_agree_with_scipy_and_skip_missing_labels(study):
    X, group, _, age = study
    scores = fit(X, 4).transform(X)
    labels = [Label.category("group", [None, *group[1:]]), Label.quantity("age", [np.nan, *age[1:]])]
    expected = [
        scipy.stats.f_oneway(*(scores[1:][group[1:] == level] for level in range(3))).pvalue,
        [scipy.stats.pearsonr(column, age[1:]).pvalue for column in scores[1:].T],
    ]
    result = associate(scores, labels)
    np.testing.assert_allclose(result.p_values, expected, rtol=1e-8)
    np.testing.assert_allclose(result.corrected.ravel(), scipy.stats.false_discovery_control(np.ravel(expected)))


@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array, lambda X: X + 1e7])
@pytest.mark.parametrize("scale", [False, True])
def test_shares_agree_with_least_squares(study, storage, scale):
    X, group, batch, age = study
    Z = (X - X.mean(axis=0)) / (X.std(axis=0) if scale else 1)
    terms = [np.eye(3)[group], np.eye(4)[batch], age[:, None]]

    def explained(blocks):
        design = np.hstack([np.ones((90, 1)), *blocks])
        return ((design @ np.linalg.lstsq(design, Z)[0]) ** 2).sum() / (Z**2).sum()

    labels = [Label.category("group", group), Label.category("batch", batch), Label.quantity("age", age)]
    alone, adjusted = variance_shares(fit(storage(X), 1, scale=scale), storage(X), labels)
    np.testing.assert_allclose(alone, [explained([block]) for block in terms], atol=1e-8)
    without = [explained(terms[:i] + terms[i + 1 :]) for i in range(3)]
    np.testing.assert_allclose(adjusted, explained(terms) - np.array(without), atol=1e-8)


def test_a_label_adds_nothing_to_its_own_copy(study):
    X, group, *_ = study
    alone, adjusted = variance_shares(fit(X), X, [Label.category("a", group), Label.category("b", -group)])
    assert (alone > 0.1).all() and (adjusted < 1e-12).all()


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(0, 999), st.integers(12, 60))
def test_nested_and_crossed_labels_add_what_least_squares_says(seed, n):
    rng = np.random.default_rng(seed)
    plate, X = rng.permutation(n) % 6, rng.normal(size=(n, 4))
    codes = [plate, plate // 2, np.where(plate == 0, 3, rng.integers(3, size=n)), rng.permutation(n) % 4]
    terms = [np.eye(6)[column] for column in codes]

    def left(chosen):
        design = np.hstack(chosen)
        return ((X - design @ np.linalg.lstsq(design, X, rcond=1e-10)[0]) ** 2).sum() / (n * X.var(axis=0).sum())

    shares = variance_shares(fit(X, 2), X, [Label.category(str(i), column) for i, column in enumerate(codes)])
    expected = [left(terms[:i] + terms[i + 1 :]) - left(terms) for i in range(4)]
    np.testing.assert_allclose(shares.adjusted, expected, atol=1e-10)


def test_constant_labels_and_names_for_single_rows_are_not_tested():
    assert is_testable(Label.category("pairs", "aabbcc"))
    assert not is_testable(Label.category("ids", "abcdee"))
    assert not is_testable(Label.category("one", "aaaa"))
    assert not is_testable(Label.quantity("empty", [np.nan] * 4))


def test_a_category_decodes_to_what_was_given():
    assert list(Label.category("x", ["b", None, "a", np.nan, "b"]).decoded()) == ["b", None, "a", None, "b"]
