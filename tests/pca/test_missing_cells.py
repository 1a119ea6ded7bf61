"""An analysis with gaps, held and streamed, against the exact PCA of the same table without them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from shared_data import shared_path

import eigenlens
from eigenlens import ProbabilisticPCA, analyze
from eigenlens.data.streaming import survey
from eigenlens.pca.missing.gaps import GappedRows
from eigenlens.pca.missing.imputer import fit_imputer

PLAIN = {"samples_in": "rows", "log": False, "normalize": False}


def factors(rng, n, p, k, noise=0.5):
    loadings = np.linspace(3, 1, k)[:, None] * rng.standard_normal((k, p)) / k**0.5
    return rng.standard_normal((n, k)) @ loadings + noise * rng.standard_normal((n, p))


def decaying(rng, n, p):
    return rng.standard_normal((n, p)) / np.sqrt(np.arange(1, p + 1)) @ np.linalg.qr(rng.standard_normal((p, p)))[0]


def holed(rng, table, share):
    return np.where(rng.random(table.shape) < share, np.nan, table)


def trending(rng, n, p):
    """Equivalent series in unlike units. Every fifth stops early, when it has shown a tenth of its variance."""
    table = (np.exp(np.linspace(0, 3, n))[:, None] + 0.3 * rng.standard_normal((n, p))) * 10 ** rng.uniform(0, 3, p)
    gapped = table.copy()
    gapped[2 * n // 3 :, 4::5] = np.nan
    return table, gapped


def exact(table, scale="none"):
    power = {"none": 0, "pareto": 0.5, "unit": 1}[scale]
    standardised = (table - table.mean(axis=0)) / table.std(axis=0, ddof=1) ** power
    return np.linalg.svd(standardised, compute_uv=False) ** 2 / (len(table) - 1)


def codes(analysis):
    return {finding.code for finding in analysis.findings}


@pytest.fixture(params=["held", "streamed"])
def analysed(request, tmp_path, monkeypatch):
    """`analyze` of an array, or of a file of which a quarter of the rows are in hand."""

    def run(table, **options):
        if request.param == "held":
            return analyze(table, **PLAIN, **options)
        for name in "FEWEST_SAMPLED", "ENOUGH_SAMPLED", "MOST_SAMPLED":
            monkeypatch.setattr(survey, name, len(table) // 4)
        np.save(tmp_path / "table.npy", table)
        return analyze(eigenlens.scan(tmp_path / "table.npy"), **PLAIN, **options)

    return run


@pytest.mark.parametrize(("n", "p", "k"), [(2000, 60, 20), (2000, 120, 40), (300, 500, 20), (400, 600, 40)])
def test_many_clear_factors_are_all_found(analysed, n, p, k):
    rng = np.random.default_rng(k + p)
    table = factors(rng, n, p, k)
    found = analysed(holed(rng, table, 0.2), scale="none")
    assert found.n_components == k
    assert_allclose(found.summary.variance.eigenvalues[:k], exact(table)[:k], rtol=0.04)


@pytest.mark.parametrize(("n", "p"), [(2000, 30), (2000, 100), (400, 300)])
def test_a_spectrum_with_no_clear_rank_is_kept(analysed, n, p):
    rng = np.random.default_rng(p)
    table = decaying(rng, n, p)
    found = analysed(holed(rng, table, 0.15), scale="none").summary.variance.eigenvalues
    assert_allclose(found[:12], exact(table)[:12], rtol=0.06)


@pytest.mark.parametrize("p", [20, 200])
def test_unequal_noise_is_kept(analysed, p):
    rng = np.random.default_rng(p)
    table = factors(rng, 2000, p, 4, noise=rng.lognormal(0, 1, p))
    found = analysed(holed(rng, table, 0.3), scale="none").summary.variance.eigenvalues
    assert_allclose(found[:6], exact(table)[:6], rtol=0.07)


def test_the_noise_of_a_wide_table_has_the_complete_tables_eigenvalues():
    rng = np.random.default_rng(0)
    table = factors(rng, 60, 1000, 3, noise=2)
    found = analyze(holed(rng, table, 0.3), scale="unit").summary.variance.eigenvalues
    assert_allclose(found[:50], exact(table, "unit")[:50], rtol=0.07)
    assert_allclose(found.sum(), 1000)


def test_a_component_of_a_few_wide_features_is_not_lost_among_the_others():
    rng = np.random.default_rng(0)
    table = rng.standard_normal((80, 2000))
    table[:, :20] = 20 * (table[:, :20] + rng.standard_normal((80, 1)))
    found = analyze(holed(rng, table, 0.2), scale="none", **PLAIN).summary.variance.eigenvalues
    assert_allclose(found[0], exact(table)[0], rtol=0.06)


def test_a_block_of_gaps_adds_no_component():
    rng = np.random.default_rng(0)
    for rank in (1, 2, 3) * 3:
        table = factors(rng, 40, 500, rank)
        table[:25, :300] = np.nan
        assert len(fit_imputer(table, "unit").loadings) == rank


@pytest.mark.parametrize("scale", ["unit", "pareto"])
@pytest.mark.parametrize(("n", "p"), [(600, 5), (120, 150)])
def test_a_series_that_stops_early_is_scaled_as_if_it_went_on(analysed, n, p, scale):
    table, gapped = trending(np.random.default_rng(1), n, p)
    found, expected = analysed(gapped, scale=scale, k=2, varimax=True), exact(table, scale)
    variance = found.summary.variance
    assert_allclose(variance.eigenvalues[0], expected[0], rtol=0.01)
    assert_allclose(variance.eigenvalues[0] / variance.ratio[0], expected.sum(), rtol=1e-9 if scale == "unit" else 0.01)
    assert_allclose(found.model.projector.column_spreads, table.std(axis=0, ddof=1), rtol=0.1)
    assert scale != "unit" or abs(found.varimax.to_numpy()).max() <= 1


@pytest.mark.parametrize("scale", ["unit", "pareto"])
@pytest.mark.parametrize("k", [1, 2, 5, None])
def test_the_estimator_scales_a_series_that_stops_early_likewise(k, scale):
    table, gapped = trending(np.random.default_rng(2), 300, 5)
    model, expected = ProbabilisticPCA(k, scale=scale).fit(gapped), exact(table, scale)
    total = model.explained_variance_[0] / model.explained_variance_ratio_[0]
    assert_allclose(model.explained_variance_[0], expected[0], rtol=0.01)
    assert_allclose(total, expected.sum(), rtol=1e-9 if scale == "unit" else 0.01)
    assert_allclose(model.mean_, table.mean(axis=0), rtol=0.03)


def test_the_standardised_variances_of_real_lakes_sum_to_their_number():
    pytest.importorskip("python_calamine")
    found = analyze(shared_path("datasets", "messy", "german_lakes.xlsx"), scale="unit")
    assert "cells_imputed" in codes(found)
    assert_allclose(found.summary.variance.eigenvalues.sum(), len(found.loadings))


@pytest.mark.parametrize("k", [1, 2, None])
def test_one_column_beside_a_constant_one_keeps_its_variance(k):
    rng = np.random.default_rng(0)
    table = np.column_stack([holed(rng, 3 * rng.standard_normal(400), 0.25), np.full(400, 2.0)])
    expected = np.nanvar(table[:, 0], ddof=1)
    assert_allclose(ProbabilisticPCA(k).fit(table).explained_variance_[0], expected, rtol=0.005)
    assert_allclose(analyze(table, scale="none", k=k).summary.variance.eigenvalues[0], expected, rtol=0.005)


@pytest.mark.parametrize("k", [1, 2, 3, None])
def test_a_wide_feature_of_its_own_leaves_the_estimators_components(k):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        table = rng.normal(size=(3000, 8)) / np.arange(1, 9) @ rng.normal(size=(8, 8))
        table[:, 0] = rng.normal(size=3000) * exact(table[:, 1:])[0] ** 0.5
        gapped = table.copy()
        gapped[rng.random(3000) < 0.5, 0] = np.nan
        found = ProbabilisticPCA(k).fit(gapped).explained_variance_[:2]
        assert_allclose(found, exact(table)[: len(found)], rtol=0.06)


@pytest.mark.parametrize(("n", "p"), [(1000, 60), (150, 400)])
def test_the_estimator_chooses_more_than_ten_components(n, p):
    rng = np.random.default_rng(0)
    assert ProbabilisticPCA().fit(holed(rng, factors(rng, n, p, 20), 0.2)).n_components_ == 20


def test_a_total_of_other_columns_fills_their_gaps_exactly():
    rng = np.random.default_rng(0)
    parts = factors(rng, 300, 5, 2)
    table = np.column_stack([parts, parts.sum(axis=1)])
    gapped = table.copy()
    gapped[np.arange(100), rng.integers(6, size=100)] = np.nan
    found = analyze(gapped, scale="none")
    assert_allclose(found.imputed, table, atol=1e-4)
    assert found.summary.variance.eigenvalues[5] == 0


def amounts(rng, n):
    """The last is steep in the others, so that a straight line through it goes below zero."""
    level = rng.standard_normal((n, 1))
    table = np.hstack([level + 0.2 * rng.standard_normal((n, 3)), np.exp(level)])
    gapped = table.copy()
    gapped[::3, 3] = np.nan
    return table, gapped


def test_an_amount_is_not_estimated_below_zero(analysed):
    _, gapped = amounts(np.random.default_rng(0), 800)
    gapped[1::7, 0] = np.nan
    found = analysed(gapped)
    filled = found.model.imputer.impute(gapped)
    assert filled[:, 3].min() == 0 and filled[1::7, 0].min() < -1
    (finding,) = (finding for finding in found.findings if finding.code == "cells_imputed_as_zero")
    assert finding.params["names"] == ["V4"]


@pytest.mark.parametrize("trained_with_gaps", [False, True])
def test_nor_is_it_in_new_rows(trained_with_gaps, tmp_path):
    rng = np.random.default_rng(0)
    analyze(amounts(rng, 400)[trained_with_gaps], **PLAIN).save(tmp_path / "model.npz")
    low = np.array([[-3, -3, -3, np.nan], [-2.5, -2.5, -2.5, np.nan]])
    projected = eigenlens.project(tmp_path / "model.npz", low)
    assert_allclose(projected.scores, eigenlens.project(tmp_path / "model.npz", np.nan_to_num(low)).scores)
    assert "cells_imputed_as_zero" in codes(projected)


def test_rows_with_gaps_are_not_taken_for_better_represented():
    rng = np.random.default_rng(0)
    table = factors(rng, 600, 30, 2, noise=1.5)
    gapped = np.vstack([holed(rng, table[:300], 0.5), table[300:]])
    found, whole = analyze(gapped, k=2, scale="none"), analyze(table, k=2, scale="none")
    cos2, expected = (analysis.row_cos2[:300].sum(axis=1).mean() for analysis in (found, whole))
    assert_allclose(cos2, expected, atol=0.04)
    assert_allclose(found.row_contributions.sum(), 1)


@settings(max_examples=25)
@given(st.integers(0, 999), st.integers(2, 9), st.floats(0.1, 0.8))
def test_gaps_are_solved_as_by_conditioning_each_row(seed, p, share):
    rng = np.random.default_rng(seed)
    root, mean, rows = rng.normal(size=(p, 2 * p)), rng.normal(size=p), rng.normal(size=(30, p))
    covariance, observed = root @ root.T, rng.random(rows.shape) > share
    observed[0, 0] = False
    filled, summed = GappedRows(rows * observed, observed).expected(mean, np.linalg.inv(covariance))
    for row, seen, found in zip(rows - mean, observed, filled, strict=True):
        slopes = np.linalg.solve(covariance[seen][:, seen], covariance[seen])
        assert_allclose(found, row[seen] @ slopes, atol=1e-8)
        summed -= covariance - covariance[:, seen] @ slopes
    assert_allclose(summed, 0, atol=1e-7)


@settings(max_examples=25)
@given(st.integers(0, 999), st.sampled_from([6, 30, 90]), st.sampled_from([3, 12, 70]), st.floats(0.02, 0.5))
def test_any_scaled_table_has_variance_p_whatever_its_units(seed, n, p, share):
    rng = np.random.default_rng(seed)
    table = factors(rng, n, p, 2)
    gapped = holed(rng, table, share)
    gapped[:3], gapped[:, 0], gapped[-1, -1] = table[:3], table[:, 0], np.nan
    found, other = (analyze(gapped * units, scale="unit", **PLAIN) for units in (1, 10 ** rng.uniform(-5, 5, p)))
    assert_allclose(found.summary.variance.eigenvalues.sum(), p)
    assert_allclose(other.summary.variance.eigenvalues, found.summary.variance.eigenvalues, atol=1e-4 * p)
    assert abs(found.summary.meaning.correlations).max() <= 1 + 1e-9
    assert_array_equal(found.imputed.to_numpy()[~np.isnan(gapped)], gapped[~np.isnan(gapped)])


@pytest.mark.parametrize(("n", "p"), [(300, 300), (1200, 420)])
def test_a_smooth_spectrum_has_no_step_at_the_rank_of_its_factors(analysed, n, p):
    rng = np.random.default_rng(n)
    table = decaying(rng, n, p)
    found = analysed(holed(rng, table, 0.3), scale="none")
    assert abs(found.n_components - analyze(table, scale="none", **PLAIN).n_components) <= 4
    assert_allclose(found.summary.variance.eigenvalues[:50], exact(table)[:50], rtol=0.15)


def test_weak_factors_are_all_found_and_the_step_after_them_is_left_alone(analysed):
    rng = np.random.default_rng(3)
    table = factors(rng, 8000, 200, 12, noise=3.8)
    found = analysed(holed(rng, table, 0.5), scale="none")
    assert found.n_components == 12
    errors = abs(found.summary.variance.eigenvalues[:30] / exact(table)[:30] - 1)
    assert errors[:12].mean() < 0.04
    assert errors[12:].max() < 0.02


def test_a_table_with_few_more_rows_than_columns_keeps_its_eigenvalues():
    rng = np.random.default_rng(0)
    table = factors(rng, 45, 40, 3)
    found = analyze(holed(rng, table, 0.4), scale="unit", **PLAIN)
    assert_allclose(found.summary.variance.eigenvalues[:3], exact(table, "unit")[:3], rtol=0.08)


@pytest.mark.parametrize("seed", range(4))
def test_a_noiseless_table_whose_rows_drop_out_keeps_its_variance(seed):
    rng = np.random.default_rng(seed)
    table = factors(rng, 400, 24, 2, noise=0)
    gapped = np.where(np.arange(24) < rng.integers(1, 26, (400, 1)), table, np.nan)
    found = analyze(gapped, scale="none", **PLAIN)
    assert_allclose(found.summary.variance.eigenvalues[:2], exact(table)[:2], rtol=0.1)


def test_a_streamed_estimate_of_zero_is_told_of_though_its_row_is_not_sampled(analysed):
    rng = np.random.default_rng(0)
    table = rng.uniform(1, 2, (1000, 1)) + 0.01 * rng.standard_normal((1000, 4))
    table[::10, 0] = np.nan
    table[1] = np.nan, -1, -1, -1
    assert "cells_imputed_as_zero" in codes(analysed(table, scale="none"))


@pytest.mark.parametrize("has_gaps", [False, True])
def test_cross_validation_passes_over_a_fold_that_holds_all_the_variance(has_gaps):
    table = np.zeros((10, 3))
    table[0] = 1, 2, 3
    table[5, 1] = np.nan if has_gaps else 0
    assert analyze(table, k="cv", **PLAIN).n_components == 1


@pytest.mark.parametrize("powers", [(0, 4), (-9, 0, 9)])
@pytest.mark.parametrize("seed", range(3))
def test_a_chosen_rank_does_not_count_wide_columns(powers, seed):
    rng = np.random.default_rng(seed)
    table = rng.standard_normal((25, 40)) * 10.0 ** rng.choice(powers, 40)
    gapped = holed(rng, table, 0.15)
    errors = (ProbabilisticPCA().fit(gapped).impute(gapped) - table) / table.std(axis=0)
    assert errors[np.isnan(gapped)].std() < 1.4


def test_a_signed_column_without_a_negative_cell_by_chance_is_no_amount():
    rng = np.random.default_rng(0)
    table = factors(rng, 20, 2000, 2) + rng.normal(0, 2, 2000)
    assert "cells_imputed_as_zero" not in codes(analyze(holed(rng, table, 0.3), **PLAIN))
