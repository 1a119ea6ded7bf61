import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from shared_data import dataset, reference

from eigenlens.errors import InputError
from eigenlens.pca import choose
from eigenlens.pca.choose import RULES, fit_by_rule
from eigenlens.pca.fit import fit
from eigenlens.stats import noise, rules
from eigenlens.stats.cross_validation import prediction_errors
from eigenlens.stats.spectrum import Spectrum

NOISE_AWARE = ["elbow", "parallel", "gavish-donoho", "cv"]


def planted(n, p, spreads, seed=0):
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.normal(size=(p, len(spreads))))[0].T
    return rng.normal(size=(n, len(spreads))) * spreads @ axes + rng.normal(size=(n, p))


def spectrum_of(eigenvalues, n=1000):
    shares = np.array(eigenvalues, float) / sum(eigenvalues)
    return Spectrum(shares, np.full(len(shares), 1 / len(shares)), n - 1, len(shares))


@pytest.mark.parametrize("rule", NOISE_AWARE)
@pytest.mark.parametrize("shape", [(400, 30), (60, 300), (150, 150)])
def test_a_planted_rank_is_found(rule, shape):
    assert fit_by_rule(planted(*shape, [12, 11, 10, 9]), rule).n_components == 4


def test_the_elbow_is_found_past_a_long_plateau():
    assert fit_by_rule(planted(2000, 200, np.full(70, 10)), "elbow").n_components == 70


def test_simple_rules_on_a_spectrum_worked_by_hand():
    spectrum = spectrum_of([50, 27, 12, 6, 5])  # the stick's pieces are 45.7, 25.7, 15.7, 9 and 4
    assert rules.cumulative(spectrum).k == 4
    assert [rules.cumulative(spectrum, share).k for share in (0.76, 0.77)] == [2, 3]
    assert rules.kaiser(spectrum).k == 2
    assert rules.broken_stick(spectrum).k == 2
    assert rules.elbow(spectrum).k == 2


@pytest.mark.parametrize(("name", "columns"), [("wine", range(13)), ("usarrests", range(1, 5))])
def test_parallel_analysis_agrees_with_r(name, columns):
    X = np.loadtxt(dataset(f"{name}.csv"), delimiter=",", skiprows=1, usecols=columns)
    expected = reference("parallel-analysis")[name]
    thresholds = noise.noise_levels(Spectrum.of(fit(X, scale=True))).threshold * X.shape[1]
    np.testing.assert_allclose(thresholds, expected["normal"]["q95"], rtol=0.03)
    assert fit_by_rule(X, "parallel", scale=True).n_components == expected["k_psych"]
    assert fit_by_rule(X, "kaiser", scale=True).n_components == expected["k_kaiser"]


@pytest.mark.parametrize("shape", [(200, 60), (300, 130), (30, 600), (12, 30), (40, 8)])
def test_the_noise_level_matches_shuffled_columns_of_unequal_spread(shape):
    rng = np.random.default_rng(1)
    X = rng.normal(size=shape) * rng.uniform(0.5, 2, shape[1])
    X -= X.mean(axis=0)
    largest = [np.linalg.norm(rng.permuted(X, axis=0), 2) ** 2 / (X**2).sum() for _ in range(100)]
    assert noise.noise_levels(Spectrum.of(fit(X))).threshold[0] == pytest.approx(np.quantile(largest, 0.95), rel=0.07)


def test_gavish_donoho_has_the_published_multiple_for_a_square_table():
    assert 4 / np.sqrt(3) / np.sqrt(noise.marchenko_pastur_median(1.0)) == pytest.approx(2.858, abs=1e-3)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(2, 15), st.integers(0, 60), st.integers(0, 10**6), st.sampled_from([1e-30, 1e-9, 1.0, 1e20]))
def test_minka_agrees_with_scikit_learn_in_any_units(p, spare_rows, seed, unit):
    from sklearn.decomposition import PCA

    rng = np.random.default_rng(seed)
    X = planted(p + spare_rows, p, rng.uniform(0, 6, rng.integers(1, p)), seed)
    assert fit_by_rule(X * unit, "mle").n_components == PCA("mle").fit(X).n_components_


def test_minka_finds_an_exact_rank_and_refuses_wide_data():
    rng = np.random.default_rng(0)
    assert fit_by_rule(rng.normal(size=(50, 3)) @ rng.normal(size=(3, 9)), "mle").n_components == 3
    with pytest.raises(InputError, match="n_components='mle' is only supported if n_samples >= n_features"):
        fit_by_rule(rng.normal(size=(5, 9)), "mle")


@pytest.mark.parametrize("rule", ["cumulative", "kaiser", "broken-stick", "parallel", "mle"])
@pytest.mark.parametrize("count", [1, 3, 5, 12, 25])
def test_a_truncated_spectrum_gives_the_same_answer_or_asks_for_more(rule, count):
    model = fit(planted(200, 60, [9, 7, 5, 4]))
    whole, part = (rules.SPECTRUM_RULES[rule](Spectrum.of(fitted)) for fitted in (model, model.truncate(count)))
    assert not whole.at_least
    assert part.k <= whole.k if part.at_least else part.k == whole.k


@pytest.mark.parametrize("rule", NOISE_AWARE)
def test_more_components_are_fitted_until_the_rule_decides(rule, monkeypatch):
    monkeypatch.setattr(choose, "WHOLE_SPECTRUM", 10)
    monkeypatch.setattr(choose, "SCREE_LENGTH", 4)
    assert fit_by_rule(planted(400, 120, np.linspace(10, 9, 9)), rule).n_components == 9


@pytest.mark.parametrize("rule", RULES)
def test_storage_and_constant_columns_do_not_change_the_answer(rule):
    X = planted(120, 14, [8, 6, 5])
    X[np.abs(X) < 0.5] = 0
    k = fit_by_rule(X, rule, scale=True).n_components
    assert fit_by_rule(scipy.sparse.csc_array(X), rule, scale=True).n_components == k
    # As in scikit-learn, Minka's rule takes a constant column for proof that there is no noise.
    padded = fit_by_rule(np.column_stack([X, np.ones(120)]), rule.replace("-", "_"), scale=True)
    assert padded.n_components == (14 if rule == "mle" else k)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("center", [True, False])
def test_every_rule_keeps_at_least_one_component(rule, center):
    rng = np.random.default_rng(0)
    for X in rng.normal(size=(5, 1)), rng.normal(size=(40, 6)), np.vstack([np.eye(4), -np.eye(4)]):
        assert 1 <= fit_by_rule(X, rule, center=center).n_components <= X.shape[1]


def test_cross_validation_predicts_each_cell_from_the_others():
    X = planted(40, 6, [5, 3]) + 1e4
    model, held_out = fit(X[:30], 3), X[30:]
    Z, errors = held_out - model.mean, np.zeros(3)
    for k in range(3):
        for j in range(6):
            scores = np.linalg.lstsq(np.delete(model.axes[: k + 1], j, axis=1).T, np.delete(Z, j, axis=1).T)[0]
            errors[k] += ((Z[:, j] - model.axes[: k + 1, j] @ scores) ** 2).sum()
    np.testing.assert_allclose(prediction_errors(model, held_out, 1.0), [(Z**2).sum(), *errors])


def test_an_unknown_rule_lists_the_known_ones():
    with pytest.raises(InputError, match=r"'scree' is not a rule.*broken-stick"):
        fit_by_rule(np.eye(3), "scree")


@pytest.mark.parametrize("rule", ["cumulative", "kaiser"])
def test_a_rule_that_needs_more_than_the_first_components_agrees_with_the_whole_spectrum(monkeypatch, rule):
    X = np.random.default_rng(0).normal(size=(400, 200))
    expected = choose.fit_by_rule(X, rule)
    monkeypatch.setattr(choose, "WHOLE_SPECTRUM", 10)
    found = choose.fit_by_rule(X, rule)
    assert found.n_components == expected.n_components > 50
    np.testing.assert_allclose(found.eigenvalues, expected.eigenvalues, rtol=1e-6)
