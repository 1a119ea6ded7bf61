"""The recommended number of components on planted tables, and the account that is given of it."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from shared_data import dataset

from eigenlens import analyze
from eigenlens.analysis.statistics.components import choose, fit_and_choose
from eigenlens.pca.fit import checked_scale, fit
from eigenlens.stats.noise import noise_edge


def factors(rng, n, p, variances):
    axes = np.linalg.qr(rng.standard_normal((p, len(variances))))[0].T
    return rng.standard_normal((n, len(variances))) * np.sqrt(variances) @ axes


def recommended(X, scale=False):
    return fit_and_choose(X, scale=checked_scale(scale))[1].recommended


@pytest.mark.parametrize("shape", [(31, 20), (120, 25), (24, 90)])
def test_levels_that_drift_keep_few_components(shape):
    rng = np.random.default_rng(5)
    for _ in range(10):
        X = rng.lognormal(8, 1, (shape[0], 1)) * np.exp(np.cumsum(rng.normal(0.1, 0.03, shape), axis=1))
        assert recommended(X, scale=True) <= 3


@pytest.mark.parametrize("shape", [(31, 20), (200, 30)])
def test_smooth_curves_are_not_followed_down_to_their_rounding(shape):
    rng, (n, p) = np.random.default_rng(4), shape
    X = rng.lognormal(8, 1, (n, 1)) * np.exp(rng.normal(1, 0.2, (n, 1)) * np.linspace(0, 1, p))
    assert max(recommended(X, scale=True), recommended(X.round(2), scale=True)) <= 3


def test_an_exact_rank_is_kept_unless_it_comes_of_interpolation():
    rng = np.random.default_rng(3)
    assert recommended(factors(rng, 100, 12, [900, 16, 2])) == 3
    X = rng.lognormal(8, 1, (60, 1)) * np.exp(np.cumsum(rng.normal(0.1, 0.03, (60, 11)), axis=1))
    assert recommended(np.column_stack([X, (X[:, 1:] + X[:, :-1]) / 2]), scale=True) <= 3


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("shape", [(20_000, 10), (400, 16), (80, 300)])
def test_a_noisy_column_is_not_a_factor(shape, scale):
    rng = np.random.default_rng(6)
    deviations = np.r_[1.1, 0.4, np.full(shape[1] - 2, 0.08)]
    for _ in range(3):
        assert recommended(factors(rng, *shape, [12, 10, 9]) + deviations * rng.standard_normal(shape), scale) == 3


@pytest.mark.parametrize("storage", [np.asarray, np.float32, scipy.sparse.csr_array])
def test_clean_weak_factors_count_although_the_first_holds_99_percent(storage):
    rng = np.random.default_rng(7)
    X = np.column_stack([factors(rng, 300, 40, [1e5, 15, 8]) + rng.standard_normal((300, 40)), np.ones(300)])
    variance = fit_and_choose(storage(X), scale="none")[1]
    assert variance.ratio[0] > 0.99
    assert (variance.recommended, variance.deciding_rule) == (3, "noise-floor")


def test_a_wide_column_does_not_hide_the_factors_behind_it():
    rng = np.random.default_rng(8)
    X = factors(rng, 500, 20, [20, 10]) + rng.standard_normal((500, 20))
    assert recommended(np.column_stack([X, 1000 * rng.standard_normal(500)])) == 3


def test_unrelated_columns_in_different_units_have_no_component():
    rng = np.random.default_rng(9)
    tables = rng.standard_normal((20, 200, 6)) * [100, 50, 20, 8, 3, 1]
    assert sum(fit_and_choose(X, scale="none")[1].reason.code != "k_none_above_noise" for X in tables) <= 3


@pytest.mark.parametrize("computed", [7, 12, 30])
def test_the_leading_components_are_enough(computed):
    rng = np.random.default_rng(10)
    X = factors(rng, 400, 80, [3000, 30, 20, 12, 8]) + rng.uniform(0.5, 1.2, 80) * rng.standard_normal((400, 80))
    assert choose(fit(X, computed), X, scale="none").recommended == 5


@pytest.mark.parametrize(("name", "k"), [("iris", 2), ("usarrests", 2), ("wine", 3), ("octane", 2), ("gasoline", 4)])
def test_well_known_tables(name, k):
    assert analyze(dataset(f"{name}.csv")).n_components == k


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(3, 60), st.integers(1, 24), st.integers(0, 10**6), st.sampled_from([0, 0.01, 1]), st.booleans())
def test_the_deciding_rule_and_the_noise_line_give_the_recommendation(n, p, seed, noise, scale):
    rng = np.random.default_rng(seed)
    X = factors(rng, n, p, rng.lognormal(1, 2, rng.integers(1, p + 1)))
    X += noise * rng.lognormal(0, rng.random(), p) * rng.standard_normal((n, p))
    variance = fit_and_choose(X, scale=checked_scale(scale))[1]
    assert [v.k for v in variance.verdicts if v.rule == variance.deciding_rule] == [variance.recommended]
    above = np.flatnonzero(variance.ratio > variance.noise_ratio + 1e-12)
    assert list(above) == ([] if variance.deciding_rule == "at-least-one" else list(range(variance.recommended)))


@pytest.mark.parametrize(
    ("lang", "row", "paper"),
    [
        ("en", "Noise floor (decided the recommendation)", "chosen at the noise floor"),
        ("zh", "噪声基底（推荐值的依据）", "根据碎石图的噪声基底确定"),
    ],
)
def test_the_page_names_the_rule_that_decided(tmp_path, lang, row, paper):
    rng = np.random.default_rng(11)
    analysis = analyze(factors(rng, 200, 20, [900, 12, 9]) + rng.standard_normal((200, 20)), scale="none", lang=lang)
    rules = analysis.to_dict()["rules"]
    assert {name: rule["k"] for name, rule in rules.items() if rule["decided"]} == {"noise-floor": 3}
    page = analysis.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert row in page and paper in page


@pytest.mark.parametrize(("dof", "p"), [(10, 5000), (100, 100), (10**6, 20)])
def test_the_edge_of_equal_columns_is_marchenko_and_pasturs(dof, p):
    expected = 3 * (1 + np.sqrt(p / dof)) ** 2
    assert noise_edge(np.full(p, 3.0), dof).edge == pytest.approx(expected)
    assert noise_edge(np.full(2 * p, 3.0), dof, counts=0.5).edge == pytest.approx(expected)
