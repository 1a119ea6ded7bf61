from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles
from shared_data import dataset, reference
from sklearn.utils.estimator_checks import check_estimator

import eigenlens
from eigenlens import PCA, InputError, RobustPCA
from eigenlens.methods.robust.mcd import REJOIN, consistency, univariate_mcd


def gaussian(n, p, seed=0):
    """Two components, along the first two columns, over noise of spread 1."""
    spreads = np.ones(p)
    spreads[:2] = np.array([6, 4]) * max(1, p / 50) ** 0.5
    return np.random.default_rng(seed).normal(size=(n, p)) * spreads


@pytest.mark.parametrize("name", ["hbk", "octane"])
def test_flags_exactly_the_known_outliers(name):
    X = np.loadtxt(dataset(f"{name}.csv"), delimiter=",", skiprows=1)[:, name == "octane" :]
    model, expected = RobustPCA(2).fit(X), reference("robust")[name]
    assert (np.flatnonzero(model.outliers_) + 1).tolist() == expected["known_outliers"]
    assert subspace_angles(model.components_.T, np.array(expected["loadings"])).max() < 0.06
    assert_allclose(model.orthogonal_cutoff_, expected["cutoff_od"], rtol=0.1)


@settings(max_examples=20)
@given(st.integers(0, 99), st.sampled_from([6, 400]), st.sampled_from([0, 0.1, 1]), st.sampled_from([1, 1e3, 1e200]))
def test_a_fifth_of_the_rows_cannot_pull_the_axes(seed, p, tightness, far):
    X = gaussian(150, p, seed)
    clean = PCA(2).fit(X[30:])
    X[:30] = tightness * X[:30] + far * 12 * X[:, 0].std() * np.linalg.qr(gaussian(p, 2, seed))[0][:, 0]
    model = RobustPCA(2).fit(X)
    assert model.outliers_[:30].all() and model.outliers_[30:].mean() < 0.12
    assert subspace_angles(model.components_.T, clean.components_.T).max() < 0.15
    assert_allclose(model.explained_variance_, clean.explained_variance_, rtol=0.35)


def test_outliers_inside_the_plane_do_not_turn_the_axes_and_alpha_buys_more_resistance():
    X = gaussian(1000, 5)
    X[:400, :2] += 60
    model = RobustPCA(2, alpha=0.5).fit(X)
    assert model.outliers_[:400].all() and model.components_[0, 0] > 0.99
    assert_allclose(model.explained_variance_, [36, 16], rtol=0.2)


@pytest.mark.parametrize(("n", "p"), [(20_000, 10), (150, 1500)])
def test_clean_rows_are_flagged_at_about_the_nominal_rate(n, p):
    X = gaussian(n, p)
    model = RobustPCA(2).fit(X)
    assert_allclose(model.explained_variance_ratio_, PCA(2).fit(X).explained_variance_ratio_, rtol=0.15)
    assert 0.02 < model.outliers_.mean() < 0.09  # two cutoffs of 2.5% each
    assert 0.02 < model.is_outlier(gaussian(2000, p, seed=1)).mean() < 0.09


@pytest.mark.parametrize(("n", "p", "k"), [(30, 6, 2), (40, 12, 5)])
def test_the_rate_holds_in_small_tables(n, p, k):
    spreads = np.r_[np.linspace(6, 4, k), np.ones(p - k)]
    tables = np.random.default_rng(0).normal(size=(100, n + 100, p)) * spreads
    models = [RobustPCA(k).fit(X[:n]) for X in tables]
    nominal = 1 - 0.975**2
    assert np.mean([model.outliers_ for model in models]) == pytest.approx(nominal, abs=0.012)
    new = [model.is_outlier(X[n:]) for model, X in zip(models, tables, strict=True)]
    assert np.mean(new) == pytest.approx(nominal, abs=0.02)


def test_outliers_do_not_steer_the_estimates_of_missing_cells():
    rng = np.random.default_rng(0)
    plane = 2 * rng.normal(size=(2, 10))
    truth = rng.normal(size=(120, 2)) @ plane + 0.3 * rng.normal(size=(120, 10))
    truth[:18] += 1e4 * rng.normal(size=(18, 10))
    hidden = rng.random(truth.shape) < 0.1
    analysis = eigenlens.analyze(np.where(hidden, np.nan, truth), method="robust", k=2, scale="none")
    errors = (np.asarray(analysis.imputed)[:, -10:].astype(float) - truth)[18:][hidden[18:]]
    assert errors.std() < 0.45
    assert subspace_angles(analysis.model.projector.axes[:2].T, plane.T).max() < 0.05


def test_the_order_of_rows_units_and_means_do_not_matter():
    X = gaussian(200, 6)
    X[:10] += 20
    model = RobustPCA(2).fit(X)
    assert_array_equal(RobustPCA(2).fit(X[::-1]).components_, model.components_)
    for changed in X + 1e9, X * 1e200, X * 1e-200, X.astype(np.float32), np.c_[X, np.ones(200)]:
        assert_array_equal(RobustPCA(2).fit(changed).outliers_, model.outliers_)
    scaled = RobustPCA(2, scale=True)
    assert_allclose(scaled.fit_transform(X * [1, 1e6, 1e-6, 1, 3, 1]), scaled.fit_transform(X), atol=1e-8)


@pytest.mark.parametrize("k", [2, 3])
def test_rounding_is_not_taken_for_distance_when_the_fit_is_exact(k):
    X = gaussian(200, 2) @ gaussian(2, 6)
    X[:10] += gaussian(10, 6, seed=1)
    model = RobustPCA(k).fit(X)
    assert_array_equal(model.orthogonal_distances_ > model.orthogonal_cutoff_, np.arange(200) < 10)
    assert not model.explained_variance_[2:].any()


@given(st.integers(0, 999))
@settings(max_examples=20)
def test_the_univariate_estimate_starts_from_the_tightest_of_all_subsets(seed):
    values = np.random.default_rng(seed).standard_cauchy(9)
    values[0] = -1e30
    tightest = np.array(min(combinations(values, 6), key=np.var))
    regular = values[(values - tightest.mean()) ** 2 <= 5.023886 * tightest.var() * consistency(6 / 9, 1)]
    expected = regular.mean(), regular.std(ddof=1) * consistency(REJOIN, 1) ** 0.5
    assert_allclose(np.ravel(univariate_mcd(values[None], 6 / 9)), expected)


def test_k_by_share_and_a_saved_model(tmp_path):
    X = gaussian(300, 6)
    assert [RobustPCA(k).fit(X).n_components_ for k in (0.5, None, 0.999)] == [1, 2, 6]
    model = RobustPCA(2).fit(X)
    model.save(tmp_path / "model.npz")
    within, away = eigenlens.load(tmp_path / "model.npz").distances(X)
    scores = model.transform(X)
    assert_allclose(within**2, (scores**2 / model.explained_variance_).sum(axis=1))
    assert_allclose(away, np.linalg.norm(X - model.inverse_transform(scores), axis=1))


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ({"alpha": 0.3}, gaussian(20, 3), "alpha"),
        ({"confidence": 97.5}, gaussian(20, 3), "confidence"),
        ({"n_components": 0}, gaussian(20, 3), "from 1 to"),
        ({}, np.r_[gaussian(2, 3), np.ones((18, 3))], "identical"),
        ({}, np.r_[gaussian(20, 3), [[1, np.nan, 1]]], "NaN at row 20, column 1"),
    ],
)
def test_bad_input_is_refused(options, rows, message):
    with pytest.raises(InputError, match=message):
        RobustPCA(**options).fit(rows)


def test_follows_scikit_learns_rules():
    check_estimator(RobustPCA(), on_skip=None)
