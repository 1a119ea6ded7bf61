import numpy as np
import pandas as pd
import pytest
import scipy.signal
import scipy.stats
from both_ways import assert_scores_of, codes
from hypothesis import given, settings
from hypothesis import strategies as st
from omics import paragraph, problems

from eigenlens import InputError, analyze


def log_ratios(values):
    return np.log(values / scipy.stats.gmean(values, axis=1)[:, None])


def shares(seed=0):
    parts = np.random.default_rng(seed).lognormal([3, 2, 0, -2, -3], [0.3, 0.3, 0.5, 1, 1], (40, 5))
    return pd.DataFrame(
        100 * parts / parts.sum(axis=1, keepdims=True), columns=["sand", "silt", "clay", "lime", "salt"]
    )


def spectra(seed=0, points=60):
    rng, axis = np.random.default_rng(seed), np.linspace(0, 1, points)
    peaks = np.exp(-(((axis - np.array([[0.3], [0.7]])) / 0.08) ** 2))
    values = rng.uniform(0.5, 2, (25, 1)) * (rng.uniform(size=(25, 2)) @ peaks) + rng.normal(size=(25, 1)) + axis
    return pd.DataFrame(
        values + rng.normal(0, 0.001, values.shape), columns=[f"nm{900 + 2 * at}" for at in range(points)]
    )


def test_a_taxon_table_gets_centred_log_ratios():
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(1, 2, (60, 1)) * rng.lognormal(0, 1, (60, 12)))
    table = pd.DataFrame(counts, pd.Index([f"OTU_{row}" for row in range(60)], name="#OTU ID")).add_prefix("gut_")
    analysis = analyze(table, k=3)
    assert_scores_of(log_ratios(np.maximum(counts.T, 0.5)), analysis.scores)
    assert "Aitchison" in paragraph(analysis) and "replaced by 0.5" in paragraph(analysis)
    assert "sequencing_depth" in analysis.associations.index


def test_shares_are_asked_about():
    analysis = analyze(shares())
    assert analysis.to_dict()["recipe"] == "none" and "recipe_composition_likely" in problems(analysis)
    assert "recipe_composition_likely" not in codes(analyze(shares().iloc[:, 1:]))


@settings(max_examples=15, deadline=None)
@given(seed=st.integers(0, 999))
def test_log_ratios_do_not_depend_on_a_samples_total(seed):
    table = shares(seed)
    rescaled = table.mul(np.random.default_rng(seed).lognormal(0, 1, len(table)), axis=0)
    assert_scores_of(log_ratios(table), analyze(rescaled, recipe="composition", k=2, keep_totals=True).scores)


def test_a_negative_part_is_refused_by_its_place():
    with pytest.raises(InputError, match=r"clay of sample 0 is -"):
        analyze(shares().assign(clay=lambda table: -table.clay), recipe="composition")


def test_spectra_are_only_centred():
    analysis = analyze(spectra(), k=2)
    assert analysis.to_dict()["recipe"] == "spectra"
    assert_scores_of(spectra(), analysis.scores)


@pytest.mark.parametrize(("order", "window"), [(1, None), (2, None), (1, 3), (2, 21)])
@pytest.mark.parametrize("snv", [False, True])
def test_derivatives_are_scipys(order, window, snv):
    values = scipy.stats.zscore(spectra(), axis=1, ddof=1) if snv else spectra()
    analysis = analyze(spectra(), snv=snv, derivative=order, window=window, k=2)
    assert_scores_of(scipy.signal.savgol_filter(values, window or 11, 2, deriv=order), analysis.scores)
    assert ("Barnes" in paragraph(analysis)) == snv and "Savitzky" in paragraph(analysis)


def test_a_spectrum_with_gaps_is_standardised_by_its_other_points():
    table = spectra().mask(np.random.default_rng(0).random((25, 60)) < 0.02)
    expected = table.sub(table.mean(axis=1), axis=0).div(table.std(axis=1), axis=0)
    np.testing.assert_allclose(analyze(table, snv=True).imputed.where(table.notna()), expected)


def test_a_flat_spectrum_is_left_out():
    table = spectra()
    table.iloc[3] = 0.25
    assert problems(analyze(table, snv=True))["flat_samples"].params["names"] == ["3"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"derivative": 3}, "Give 1 or 2"),
        ({"derivative": 1, "window": 8}, "odd number"),
        ({"derivative": 1, "window": 61}, "at least 61 points"),
        ({"window": 5}, "Add --derivative"),
        ({"min_valid": 70}, "from 0 to 1"),
        ({"max_rsd": 0.3}, "percentage"),
        ({"recipe": "rna"}, "Choose one of auto, none"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        analyze(spectra(), **options)
