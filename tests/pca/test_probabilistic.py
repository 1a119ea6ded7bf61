import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.stats import multivariate_normal
from shared_data import dataset, reference, shared_path
from sklearn.utils.estimator_checks import check_estimator

import eigenlens
from eigenlens import PCA, InputError, ProbabilisticPCA
from eigenlens.pca.missing import em as probabilistic_em
from eigenlens.pca.missing import posterior as probabilistic_posterior


def planted(n=200, p=8, k=2, noise=0.5, missing=0.15, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, k)) * np.linspace(3, 1, k) @ random.normal(size=(k, p))
    X += noise * random.normal(size=(n, p)) + random.normal(size=p)
    hidden = random.random(X.shape) < missing
    hidden[range(n), random.integers(p, size=n)] = False
    return X, np.where(hidden, np.nan, X), hidden


def columns(name, count):
    return np.loadtxt(dataset(name), delimiter=",", skiprows=1, usecols=range(count))


@pytest.mark.parametrize("k", [1, 2, 3])
def test_complete_data_gives_the_closed_form(k):
    X, expected = columns("iris.csv", 4), reference("ppca")["iris"][k - 1]
    model = ProbabilisticPCA(k).fit(X)
    assert_allclose(model.noise_variance_, expected["noise_variance"])
    assert_allclose(abs(model.loadings_.T), np.abs(expected["W"]))
    assert_allclose(model.get_covariance(), expected["covariance"])
    assert_allclose(model.score_samples(X)[:5], expected["loglik_first5"])
    assert_allclose(model.score(X), expected["loglik_per_row"])
    assert_allclose(model.transform(X), PCA(k).fit_transform(X), atol=1e-12)


def test_imputes_the_masked_wine_table():
    X = columns("wine.csv", 13)
    X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    hidden = np.loadtxt(shared_path("reference", "wine-mask.csv"), delimiter=",", skiprows=1) == 1
    gappy = np.where(hidden, np.nan, X)
    assert np.sqrt(np.mean((ProbabilisticPCA(3).fit(gappy).impute(gappy) - X)[hidden] ** 2)) <= 0.755


@settings(max_examples=15)
@given(st.integers(0, 99), st.integers(1, 5), st.sampled_from([False, True, "pareto"]))
def test_inference_is_that_of_the_full_gaussian(seed, k, scale):
    _, gappy, hidden = planted(n=60, p=5, seed=seed)
    gappy *= [1, 10, 100, 1, 3]
    model = ProbabilisticPCA(k, scale=scale).fit(gappy)
    covariance, filled, densities = model.get_covariance(), model.impute(gappy), model.score_samples(gappy)
    mean = model.impute(np.full((1, 5), np.nan))[0]
    for row in range(12):
        gap, seen = hidden[row], ~hidden[row]
        known = covariance[seen][:, seen]
        expected = mean[gap] + covariance[gap][:, seen] @ np.linalg.solve(known, (gappy[row] - mean)[seen])
        assert_allclose(filled[row, gap], expected, atol=1e-6)
        assert_allclose(densities[row], multivariate_normal(mean[seen], known).logpdf(gappy[row, seen]))
    assert_array_equal(filled[~hidden], gappy[~hidden])
    assert_allclose(model.components_ @ model.components_.T, np.eye(k), atol=1e-12)
    if k == 5:
        assert_allclose(model.inverse_transform(model.transform(gappy)), filled)


def test_a_general_optimiser_finds_no_better_likelihood():
    _, gappy, hidden = planted(n=400, p=4, k=1, noise=1)
    model = ProbabilisticPCA(1).fit(gappy)
    groups = [(~gap, gappy[(hidden == gap).all(axis=1)][:, ~gap]) for gap in np.unique(hidden, axis=0)]

    def loss(x):
        covariance = np.outer(x[:4], x[:4]) + np.exp(x[8]) * np.eye(4)
        return -sum(multivariate_normal(x[4:8][s], covariance[s][:, s]).logpdf(rows).sum() for s, rows in groups)

    best = minimize(loss, np.r_[np.ones(4), np.zeros(5)], tol=1e-3)
    assert_allclose(model.score_samples(gappy).sum(), -best.fun, atol=1e-3)
    assert_allclose(model.noise_variance_, np.exp(best.x[8]), rtol=1e-3)


@pytest.mark.parametrize("k", [2, 5])
def test_the_fit_has_converged_and_repeats(k):
    _, gappy, _ = planted(p=20)
    model, strict = ProbabilisticPCA(k).fit(gappy), ProbabilisticPCA(k, tol=1e-10).fit(gappy)
    assert_allclose(model.explained_variance_, strict.explained_variance_, rtol=1e-5)
    assert_allclose(model.components_, strict.components_, atol=1e-4)
    assert_array_equal(model.components_, ProbabilisticPCA(k).fit(gappy).components_)
    assert model.n_iter_ < (15 if k == 2 else 150)


def test_one_gap_hardly_changes_ordinary_pca():
    X, _, _ = planted(n=2000)
    exact = PCA(2, scale=True).fit(X)
    X[0, 0] = np.nan
    model = ProbabilisticPCA(2, scale=True).fit(X)
    assert_allclose(model.components_, exact.components_, atol=2e-3)
    assert_allclose(model.explained_variance_, exact.explained_variance_, rtol=2e-3)
    assert_allclose(model.explained_variance_ratio_, exact.explained_variance_ratio_, rtol=2e-3)


@pytest.mark.parametrize("k", [3, 5])
def test_an_exactly_low_rank_table_is_recovered(k):
    X, gappy, _ = planted(p=20, k=3, noise=0, missing=0.3)
    assert_allclose(ProbabilisticPCA(k).fit(gappy).impute(gappy), X, atol=1e-5)


@pytest.mark.parametrize(("shift", "unit"), [(1e9, 1), (0, 1e150), (0, 1e-200)])
def test_units_and_large_means_do_not_matter(shift, unit):
    _, gappy, _ = planted()
    expected = ProbabilisticPCA(2).fit_transform(gappy)
    assert_allclose(ProbabilisticPCA(2).fit_transform(gappy * unit + shift) / unit, expected, atol=1e-4)


def test_columns_of_very_different_sizes_converge():
    X, _, hidden = planted(n=300, p=20, k=3, missing=0.1)
    X *= np.logspace(-4, 4, 20)
    model = ProbabilisticPCA(12).fit(np.where(hidden, np.nan, X))
    assert model.n_iter_ < 300
    assert_allclose(model.explained_variance_[:5], PCA(5).fit(X).explained_variance_, rtol=0.15)


def test_the_quick_sums_equal_the_plain_ones(monkeypatch):
    _, gappy, _ = planted(n=1500, p=30, missing=0.1)
    quick = ProbabilisticPCA(2).fit(gappy)
    densities = quick.score_samples(gappy)
    monkeypatch.setattr(probabilistic_posterior, "FEW_GAPS", 0)
    monkeypatch.setattr(probabilistic_posterior, "SHARP", 0)
    plain = ProbabilisticPCA(2).fit(gappy)
    assert_allclose(quick.loadings_, plain.loadings_, atol=1e-9)
    assert_allclose(densities, plain.score_samples(gappy))


@pytest.mark.parametrize(("missing", "noise"), [(0.05, 0.5), (0.5, 0.5), (0.1, 0.01)])
def test_the_kernels_equal_numpy(monkeypatch, missing, noise):
    _, gappy, _ = planted(n=700, p=20, k=3, noise=noise, missing=missing)
    plain = ProbabilisticPCA(3).fit(gappy)
    filled, densities = plain.impute(gappy), plain.score_samples(gappy)
    monkeypatch.setattr(probabilistic_posterior, "repays_compiling", lambda *_: True)
    compiled = ProbabilisticPCA(3).fit(gappy)
    assert_allclose(compiled.loadings_, plain.loadings_, atol=1e-8)
    assert_allclose(compiled.impute(gappy), filled, atol=1e-8)
    assert_allclose(compiled.score_samples(gappy), densities, atol=1e-6)


@pytest.mark.parametrize(("emptiest", "share"), [(0, 0.5), (0.9, 1)])
def test_components_within_the_noise_reach_the_same_maximum_in_fewer_passes(monkeypatch, emptiest, share):
    _, gappy, _ = planted(n=2000, p=40, k=2, missing=0.1)
    gappy[np.random.default_rng(1).random(gappy.shape) < np.linspace(0, emptiest, 40)] = np.nan
    quick = ProbabilisticPCA(5).fit(gappy)
    monkeypatch.setattr(probabilistic_em, "NEAR", 0)
    plain = ProbabilisticPCA(5).fit(gappy)
    assert quick.n_iter_ < share * plain.n_iter_
    assert_allclose(quick.get_covariance(), plain.get_covariance(), atol=1e-5)


def test_wide_data_is_imputed_close_to_the_noise():
    X, gappy, hidden = planted(n=40, p=30_000, k=3)  # a features x features matrix would take 7 GB
    assert np.std((ProbabilisticPCA(3).fit(gappy).impute(gappy) - X)[hidden]) < 0.58


@pytest.mark.parametrize("k", [3, 8, 11])
def test_features_with_few_cells_are_not_filled_with_absurd_values(k):
    X, gappy, hidden = planted(n=12, p=500, k=3, noise=1, missing=0.25)
    error = (ProbabilisticPCA(k).fit(gappy).impute(gappy) - X)[hidden]
    assert np.std(error) < np.std((np.nanmean(gappy, axis=0) - X)[hidden])


def test_a_feature_missing_in_a_whole_group_is_not_extrapolated_wildly():
    random = np.random.default_rng(0)
    X = np.outer(np.arange(20) < 10, 3 * random.normal(size=2000)) + random.normal(size=(20, 2000))
    X[:10, :200] = np.nan
    filled = ProbabilisticPCA(1).fit(X).impute(X)
    assert abs(filled[:10, :200]).max() < 3


def test_constant_columns_get_no_weight_and_empty_rows_no_place():
    _, gappy, _ = planted()
    gappy[:, 0] = np.where(np.isnan(gappy[:, 0]), np.nan, 0.1)
    model = ProbabilisticPCA(2, scale=True).fit(padded := np.vstack([gappy, np.full(8, np.nan)]))
    assert not model.components_[:, 0].any() and (model.impute(gappy)[:, 0] == 0.1).all()
    assert_array_equal(model.components_, ProbabilisticPCA(2, scale=True).fit(gappy).components_)
    assert np.isnan(model.transform(padded)[-1]).all() and model.findings_[0].code == "em_empty_rows"


def test_samples_follow_the_model():
    model = ProbabilisticPCA(2, scale=True).fit(planted()[1])
    rows, spread = model.sample(50_000), np.sqrt(np.diag(model.get_covariance()))
    assert_allclose((np.cov(rows.T) - model.get_covariance()) / np.outer(spread, spread), 0, atol=0.03)
    assert_allclose((rows.mean(axis=0) - model.mean_) / spread, 0, atol=0.02)


@pytest.mark.parametrize("k", [1, 4])
def test_the_default_rank_is_the_planted_one(k):
    assert ProbabilisticPCA().fit(planted(n=400, p=30, k=k)[1]).n_components_ == k


def test_frames_masked_arrays_and_saved_models(tmp_path):
    pd = pytest.importorskip("pandas")
    X, gappy, hidden = planted()
    frame = pd.DataFrame(gappy, columns=list("abcdefgh"), index=np.arange(200) + 7).astype("Float64")
    ProbabilisticPCA(2).fit(frame).save(tmp_path / "model.npz")
    filled = eigenlens.load(tmp_path / "model.npz").impute(frame.iloc[:, ::-1])
    masked = np.ma.array(X, mask=hidden)
    assert filled.index.equals(frame.index)
    assert_allclose(filled[frame.columns], ProbabilisticPCA(2).fit(masked).impute(masked))
    with pytest.raises(InputError, match="learned about them: c"):
        ProbabilisticPCA(2).fit(frame.assign(c=np.nan))


@pytest.mark.parametrize("k", [0, 9, 0.5])
def test_an_impossible_count_is_refused(k):
    with pytest.raises(InputError, match="from 1 to 8"):
        ProbabilisticPCA(k).fit(planted()[1])


def test_follows_scikit_learns_rules():
    check_estimator(ProbabilisticPCA(1), on_skip=None)


@pytest.mark.parametrize("seed", range(3))
def test_the_rank_is_sought_past_the_misfit_that_a_wide_feature_of_its_own_causes(seed):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(3000, 8)) / np.arange(1, 9) @ rng.normal(size=(8, 8))
    table[:, 0] = rng.normal(size=3000) * np.linalg.eigvalsh(np.cov(table[:, 1:].T))[-1] ** 0.5
    expected = np.linalg.eigvalsh(np.cov(table.T))[:-3:-1]
    table[rng.random(3000) < 0.5, 0] = np.nan
    found = ProbabilisticPCA().fit(table).explained_variance_
    np.testing.assert_allclose(found[:2], expected, rtol=0.06)
