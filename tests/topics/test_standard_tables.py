"""KMO, Bartlett's test, the standard tables and rotations, against their definitions worked out another way."""

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st
from omics import paragraph, problems

from eigenlens import InputError, analyze


def items(seed=0, n=200, p=9, k=3):
    """Each belongs to one of k correlated factors."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(n, k)) + 0.6 * rng.normal(size=(n, 1))
    values = factors[:, np.arange(p) % k] * rng.uniform(0.7, 2, p) + rng.normal(size=(n, p))
    return pd.DataFrame(values * rng.uniform(1, 9, p) + 50).add_prefix("x")


def crossed(left, right):
    return np.corrcoef(left, right, rowvar=False)[: left.shape[1], left.shape[1] :]


@pytest.mark.parametrize("scale", ["none", "unit", "pareto"])
def test_kmo_and_bartlett_follow_their_definitions(scale):
    values = items().to_numpy() * 10.0 ** np.arange(-2, 7)
    standardised, partial = scipy.stats.zscore(values), np.zeros((9, 9))
    for pair in zip(*np.triu_indices(9, 1), strict=True):
        others, both = np.delete(standardised, pair, axis=1), standardised[:, pair]
        partial[pair] = partial[pair[::-1]] = np.corrcoef((both - others @ np.linalg.lstsq(others, both)[0]).T)[0, 1]
    plain = np.corrcoef(values.T) - np.eye(9)
    found = analyze(values, scale=scale, recipe="none").to_dict()
    assert found["kmo"] == pytest.approx((plain**2).sum() / (plain**2 + partial**2).sum(), abs=1e-7)
    each = (plain**2).sum(axis=0) / (plain**2 + partial**2).sum(axis=0)
    np.testing.assert_allclose(list(found["kmo_by_feature"].values()), each, atol=1e-7)
    assert found["bartlett"]["df"] == 36
    assert found["bartlett"]["chi2"] == pytest.approx(-(199 - 23 / 6) * np.log(np.linalg.det(plain + np.eye(9))))


def test_bartletts_p_is_uniform_for_unrelated_columns():
    tables = np.random.default_rng(0).normal(size=(150, 40, 4))
    assert scipy.stats.kstest([analyze(table).summary.kmo.bartlett.p for table in tables], "uniform").pvalue > 0.01


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_singular_matrix_names_its_columns(dtype):
    table = items().assign(gap=lambda table: table.x1 - table.x4, flat=1.0).astype(dtype)
    analysis = analyze(table, varimax=True, measure=["gap", "flat"])
    assert problems(analysis)["kmo_singular"].params["names"] == ["x1", "x4", "gap"]
    assert analysis.to_dict()["kmo"] is analysis.to_dict()["bartlett"] is None


def test_a_wide_table_has_no_kmo_and_noise_is_a_problem_only_for_factors():
    assert analyze(items(n=8)).to_dict()["kmo"] is None
    noise = np.random.default_rng(3).normal(size=(60, 6))
    assert "bartlett_not_significant" not in problems(analyze(noise, k=2))
    assert "bartlett_not_significant" in problems(analyze(noise, k=2, varimax=True))


@settings(max_examples=12)
@given(st.integers(0, 99), st.integers(2, 4), st.sampled_from(["varimax", "promax", "oblimin"]), st.booleans())
def test_each_table_says_what_the_scores_show(seed, k, rotation, is_scaled):
    table = items(seed, p=12, k=k)
    analysis = analyze(table, k=k, scale=is_scaled, **{rotation: True})
    standardised, unit = scipy.stats.zscore(table, ddof=1), 1 if is_scaled else table.std().to_numpy()[:, None]
    scores, pattern = analysis.rotated_scores.to_numpy(), getattr(analysis, rotation).to_numpy()
    np.testing.assert_allclose(scores.std(axis=0, ddof=1), 1)
    np.testing.assert_allclose(standardised @ analysis.score_coefficients.to_numpy(), scores, atol=1e-9)
    np.testing.assert_allclose(np.linalg.lstsq(scores, standardised)[0].T * unit, pattern, atol=1e-9)
    np.testing.assert_allclose(crossed(table, analysis.scores) * unit, analysis.component_matrix, atol=1e-9)
    structure = analysis.rotated_matrix if rotation == "varimax" else analysis.structure_matrix
    np.testing.assert_allclose(crossed(table, scores) * unit, structure.loc[list(table)], atol=1e-9)
    np.testing.assert_allclose(np.corrcoef(scores.T), analysis.to_dict()["rotation"]["correlations"], atol=1e-9)
    np.testing.assert_allclose((scores @ (pattern / unit).T).var(axis=0, ddof=1), analysis.communalities["extraction"])
    explained = analysis.total_variance.iloc[:k]
    assert explained.rotated_variance.sum() == pytest.approx(explained.eigenvalue.sum())
    assert explained.rotated_variance.is_monotonic_decreasing
    assert rotation in paragraph(analysis)


def test_the_rotated_matrix_is_sorted_by_factor():
    rotated = analyze(items(), k=3, scale="unit", varimax=True).rotated_matrix
    assert list(abs(rotated).idxmax(axis=1)) == ["RC1"] * 3 + ["RC2"] * 3 + ["RC3"] * 3
    assert abs(rotated).RC2[3:6].is_monotonic_decreasing
    assert len({int(name[1:]) % 3 for name in rotated.index[:3]}) == 1


@pytest.mark.parametrize("seed", range(3))
def test_oblimin_is_the_minimum_that_a_general_optimiser_finds(seed):
    analysis = analyze(items(seed), k=3, scale="unit", oblimin=True)
    lengths = np.sqrt(analysis.communalities[["extraction"]].to_numpy())

    def pattern(entries):
        axes = entries.reshape(3, 3) / np.linalg.norm(entries.reshape(3, 3), axis=0)
        return analysis.component_matrix.to_numpy() @ np.linalg.inv(axes).T

    def criterion(entries):
        squares = (pattern(entries) / lengths) ** 2
        return np.triu(squares.T @ squares, 1).sum()

    best = pattern(scipy.optimize.minimize(criterion, np.eye(3).ravel(), tol=1e-12).x)
    np.testing.assert_allclose(np.sort(abs(best)), np.sort(abs(analysis.oblimin)), atol=1e-5)


def test_promax_fits_the_fourth_power_of_the_normalised_varimax_loadings():
    varimax, promax = (analyze(items(), k=3, scale="unit", **{name: True}) for name in ("varimax", "promax"))
    lengths = np.linalg.norm(varimax.varimax, axis=1)[:, None]
    normalised = varimax.varimax.to_numpy() / lengths
    fitted = normalised @ np.linalg.pinv(normalised) @ (np.sign(normalised) * normalised**4) * lengths
    np.testing.assert_allclose(abs(crossed(fitted, promax.promax)).max(axis=0), 1)


def test_rotations_that_cannot_be_made():
    assert "rotated_one" in problems(analyze(items(), k=1, oblimin=True))
    with pytest.raises(InputError, match="two rotations"):
        analyze(items(), varimax=True, promax=True)
    with pytest.raises(InputError, match="Only 3 components"):
        analyze(items(n=4), k=4, promax=True, samples_in="rows")
