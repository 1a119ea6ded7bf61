"""Estimated cells do not count as measured ones in the statistics of labels, or in the bootstrap."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import eigenlens
from eigenlens.analysis.statistics.labels import category_table, describe_labels
from eigenlens.analysis.statistics.observations import Observations
from eigenlens.pca.fit import fit
from eigenlens.stats.association import associate
from eigenlens.stats.labels import Label


def factors(rng, n, p):
    return rng.standard_normal((n, 2)) @ (rng.standard_normal((2, p)) * [[1], [0.6]]) + rng.standard_normal((n, p))


def holed(rng, X, share):
    """`share` is one number, or one for each row. The first column stays whole."""
    return np.where((rng.random(X.shape) < np.reshape(share, (-1, 1))) & (np.arange(X.shape[1]) > 0), np.nan, X)


def analysed(X, group, **options):
    table = pd.DataFrame(X).add_prefix("x").assign(group=np.where(group, "a", "b"))
    return eigenlens.analyze(table, scale="none", **options).summary


@pytest.mark.parametrize("gaps", [(0.05, 0.7), (0.7, 0.05), (0.3, 0.3)])
def test_p_values_and_v_tests_hold_when_gaps_depend_on_the_group(gaps):
    rng, group, p_values, v_tests = np.random.default_rng(0), np.arange(80) < 20, [], []
    for _ in range(300):
        # Of unrelated columns, the best estimate is the mean.
        X = holed(rng, rng.standard_normal((80, 6)), np.where(group, *gaps))
        table = Observations(np.nan_to_num(X), [""] * 80, (), (Label.category("g", group),), estimated=np.isnan(X))
        model = fit(table.values, 1)
        p_values.append(describe_labels(model.transform(table.values), table)[0].p_values[0, 0])
        v_tests.append(category_table(model, table)["PC1_v_test"][0])
    assert 0.02 < np.mean(np.less(p_values, 0.05)) < 0.085
    assert np.std(v_tests) == pytest.approx(1, abs=0.12)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(2, 5), st.integers(2, 9), st.integers(0, 100))
def test_groups_of_equal_size_lose_nothing_by_allowing_for_unequal_variances(levels, size, seed):
    scores = np.random.default_rng(seed).standard_normal((levels * size, 3))
    labels = [Label.category("g", np.arange(len(scores)) % levels)]
    np.testing.assert_allclose(
        associate(scores, labels, unequal_variances=labels).p_values, associate(scores, labels).p_values
    )


def test_a_quantity_with_unequal_variances_is_rarely_significant_by_chance():
    rng, dose = np.random.default_rng(0), np.linspace(0, 1, 60) ** 3
    scores, labels = rng.standard_normal((60, 2000)) * (0.3 + dose[:, None]), [Label.quantity("dose", dose)]
    assert np.mean(associate(scores, labels).p_values < 0.05) > 0.15
    assert 0.03 < np.mean(associate(scores, labels, unequal_variances=labels).p_values < 0.05) < 0.08


@pytest.mark.parametrize("shape", [(400, 8), (60, 200)])
@pytest.mark.parametrize("gaps", [(0.3, 0.3), (0.6, 0.05), (0.05, 0.6)])
def test_shares_are_near_the_complete_tables_and_no_feature_is_over_explained(shape, gaps):
    rng, group, ratios = np.random.default_rng(0), np.arange(shape[0]) < shape[0] // 4, []
    for _ in range(4):
        X = factors(rng, *shape) + np.outer(group, rng.choice([-1.5, 1.5], shape[1]))
        whole, gapped = analysed(X, group), analysed(holed(rng, X, np.where(group, *gaps)), group)
        ratios.append(gapped.association.share_alone[0] / whole.association.share_alone[0])
        assert (gapped.meaning.correlations**2).sum(axis=1).max() < 1 + 1e-6
    assert np.mean(ratios) == pytest.approx(1, abs=0.1)
    assert gaps[0] == gaps[1] or "labels_uneven_gaps" in {found.code for found in gapped.findings}


def test_bootstrap_intervals_cover_the_true_loadings():
    rng, axis, covered = np.random.default_rng(0), np.full(5, 5**-0.5), []
    for _ in range(16):
        X = holed(rng, 2 * np.outer(rng.standard_normal(100), axis) + rng.standard_normal((100, 5)), 0.4)
        lower, upper = eigenlens.analyze(X, k=1, scale="none", bootstrap=60).summary.meaning.loading_intervals
        covered.append((lower[:, 0] < axis) & (axis < upper[:, 0]))
    assert np.mean(covered) > 0.88


def test_a_bootstrap_survives_a_column_that_some_draws_never_see():
    X = factors(np.random.default_rng(0), 30, 4)
    X[2:, 3] = np.nan
    assert np.isfinite(eigenlens.analyze(X, k=2, bootstrap=30).summary.meaning.loading_intervals).all()


def test_a_robust_run_with_gaps_keeps_its_complete_rows_and_counts_its_outliers_once():
    rng, n = np.random.default_rng(0), 120
    X, is_complete = factors(rng, n, 100), np.arange(n) % 4 == 0
    X[:10] += 6 * rng.standard_normal((10, 100))
    summary = analysed(holed(rng, X, np.where(is_complete, 0, 0.4)), np.arange(n) % 3 == 0, method="robust", k=2)
    flagged, found = summary.outliers.flagged, {each.code: each.params for each in summary.findings}
    assert flagged[:10].all() and flagged[10:][is_complete[10:]].sum() <= 4
    assert found["robust_fitted"]["count"] == found["robust_labels_regular"]["count"] == flagged.sum()
