"""`--weights`, against the formulas of weighted PCA and against repeated rows."""

import numpy as np
import pandas as pd
import pytest
from both_ways import (
    FEATURES,
    ROWS,
    amounts,
    assert_same,
    assert_same_refusal,
    assert_same_table,
    both,
    codes,
    keep_the_sample_small,
)
from numpy.testing import assert_allclose

from eigenlens import InputError, analyze, project
from eigenlens.analysis.statistics.components import fit_and_choose
from eigenlens.pca.missing.components import fit_with_gaps
from eigenlens.sources.weights import RowWeights


def survey(*, gaps=False):
    """The weights go with the values, so that leaving them out would show."""
    frame = amounts(gaps=gaps)
    weights = np.random.default_rng(0).integers(1, 4, ROWS) * np.where(amounts()["b"] > amounts()["b"].median(), 4, 1)
    return frame.assign(w=weights)


def by_formula(values, weights):
    """The correlation matrix's eigenvalues and axes, and the scores."""
    covariance = np.cov(values.T, aweights=weights, ddof=0)
    deviations = np.sqrt(covariance.diagonal())
    eigenvalues, axes = np.linalg.eigh(covariance / np.outer(deviations, deviations))
    scores = (values - np.average(values, axis=0, weights=weights)) / deviations @ axes[:, ::-1]
    return eigenvalues[::-1], axes[:, ::-1], scores


def eigenvalues_of(result):
    return result.summary.variance.eigenvalues


def test_the_results_are_the_weighted_ones():
    frame = survey().assign(age=lambda frame: frame["a"] + np.random.default_rng(1).normal(size=ROWS))
    result = analyze(frame, weights="w", scale=True, k=3, label="age")
    weights = frame["w"].to_numpy()
    eigenvalues, axes, scores = by_formula(frame[FEATURES].to_numpy(), weights)
    signs = np.sign((axes[:, :3] * result.loadings.to_numpy()).sum(axis=0))
    axes, scores = axes[:, :3] * signs, scores[:, :3] * signs
    to_divisor_n = np.sqrt(ROWS / (ROWS - 1))
    assert_allclose(eigenvalues_of(result), eigenvalues)
    assert_allclose(result.loadings, axes, atol=1e-9)
    assert_allclose(result.scores * to_divisor_n, scores, atol=1e-9)
    assert_allclose(result.summary.meaning.correlations[:, :3], axes * np.sqrt(eigenvalues[:3]), atol=1e-9)
    assert_allclose(
        result.row_contributions, weights[:, None] / weights.sum() * scores**2 / eigenvalues[:3], atol=1e-12
    )
    with_age = np.cov(frame["age"], scores.T, aweights=weights)
    expected = with_age[0, 1:] / np.sqrt(with_age[0, 0] * with_age.diagonal()[1:])
    assert_allclose(result.summary.meaning.supplementary["age"][:3], expected)
    is_west, categories = frame["site"] == "west", result.supplementary_categories.reset_index()
    west = categories.loc[categories["level"] == "west", ["PC1", "PC2", "PC3"]].to_numpy()[0]
    assert_allclose(west * to_divisor_n, np.average(scores[is_west], axis=0, weights=weights[is_west]))


def test_the_weighting_is_stated_and_its_column_is_no_label(tmp_path):
    frame = survey()
    result = analyze(frame, weights="w")
    stated = next(finding for finding in result.findings if finding.code == "rows_weighted")
    assert stated.params["effective"] == pytest.approx(frame["w"].sum() ** 2 / (frame["w"] ** 2).sum())
    assert result.summary.association.labels == ("site", "plate")
    folder = result.write(tmp_path)
    assert "Samples were weighted by w" in (folder / "report.html").read_text(encoding="utf-8")
    assert_allclose(project(folder / "model.npz", frame.drop(columns="w")).scores, result.scores, atol=1e-9)


@pytest.mark.parametrize("gaps", [False, True])
def test_a_stream_gives_the_same(gaps, tmp_path, monkeypatch):
    keep_the_sample_small(monkeypatch)
    frame = survey(gaps=gaps)
    frame.loc[frame.index[::9], "w"] = 0
    frame.to_csv(tmp_path / "survey.csv")
    held, streamed = both(analyze, tmp_path / "survey.csv", weights="w", k=2, exclude_rows=["s4", "s300"])
    if gaps:  # a stream's EM takes only a few passes
        assert_allclose(eigenvalues_of(streamed), eigenvalues_of(held), 2e-3)
        assert_same_table(held.row_contributions, streamed.row_contributions, 2e-3)
    else:
        assert_same(held, streamed)


@pytest.mark.parametrize("gaps", [False, True])
def test_only_ratios_matter_and_zero_leaves_a_sample_out(gaps):
    frame = survey(gaps=gaps)
    zeroed = analyze(frame.assign(w=frame["w"] * (np.arange(ROWS) >= 100) / 1e4), weights="w", scale=False)
    assert_allclose(eigenvalues_of(zeroed), eigenvalues_of(analyze(frame[100:], weights="w", scale=False)))
    assert "weights_zero" in codes(zeroed) and len(zeroed.scores) == ROWS
    equal = analyze(frame.assign(w=7.5), weights="w")
    assert_allclose(equal.scores, analyze(frame.drop(columns="w")).scores, atol=1e-9)


def test_missing_cells_are_estimated_as_in_repeated_rows():
    frame = survey(gaps=True)
    repeated = fit_with_gaps(np.repeat(frame[FEATURES].to_numpy(), frame["w"], axis=0), 8, scale="unit")
    # EM stops at a small part of a standard error, and its prior counts for more among fewer rows.
    assert_allclose(eigenvalues_of(analyze(frame, weights="w", scale=True)), repeated.eigenvalues, 3e-3)


def test_a_wide_table_with_missing_cells():
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(60, 2)) * [3, 2]
    values, weights = latent @ rng.normal(size=(2, 90)) + rng.normal(size=(60, 90)), 1 + 9 * (latent[:, 0] > 0)
    frame = pd.DataFrame(np.where(rng.random(values.shape) < 0.05, np.nan, values)).add_prefix("v").assign(w=weights)
    result = analyze(frame, weights="w", scale=True, samples_in="rows")
    assert_allclose(eigenvalues_of(result)[:2], by_formula(values, weights)[0][:2], 0.02)
    assert "weights_gaps_unweighted" in codes(result)


def test_weights_may_be_text_in_a_sample_sheet():
    frame = survey()
    sheet = pd.DataFrame({"sample": frame.index, "w": pd.Categorical(frame["w"].astype(str))})[::-1]
    found = analyze(frame.drop(columns="w"), samples=sheet, weights="w")
    assert_allclose(eigenvalues_of(found), eigenvalues_of(analyze(frame, weights="w")))


@pytest.mark.parametrize("gaps", [False, True])
def test_the_bootstrap_and_cross_validation_follow_the_weights(gaps):
    """The light half of the rows varies along other axes."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 8)) / 3
    values[:100, :4] += 2 * rng.normal(size=(100, 1))
    values[100:, 4:] += 4 * rng.normal(size=(100, 1))
    values[rng.random(values.shape) < 0.02 * gaps] = np.nan
    frame = pd.DataFrame(values, columns=FEATURES).assign(w=np.repeat([1, 1e-5], 100))
    result = analyze(frame, weights="w", k="cv", scale=False, bootstrap=20)
    lower, upper = result.summary.meaning.loading_intervals
    assert result.summary.variance.n_components == 1
    assert (lower[:4] > 0.4).all() and (abs(upper[4:]) < 0.1).all()


@pytest.mark.parametrize("shape", [(300, 10), (50, 300)], ids=str)
def test_uneven_weights_do_not_make_components_of_noise(shape):
    rng = np.random.default_rng(0)
    fits = (
        fit_and_choose(rng.normal(size=shape), scale="unit", weights=RowWeights.of(weights, relative=True))
        for weights in rng.lognormal(0, 1, (100, shape[0]))
    )
    assert sum(variance.reason.code != "k_none_above_noise" for _, variance in fits) <= 10


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (-2, "w is -2 for sample s555, and a weight cannot be negative"),
        (np.nan, "w gives no weight for sample s555"),
        ("heavy", "sample s555"),
    ],
)
def test_a_bad_weight_is_named(cell, message, tmp_path, monkeypatch):
    keep_the_sample_small(monkeypatch)
    frame = survey().astype({"w": object})
    frame.loc["s555", "w"] = cell
    frame.to_csv(tmp_path / "survey.csv")
    assert_same_refusal(message, analyze, tmp_path / "survey.csv", weights="w")


def test_a_column_that_cannot_serve_is_refused():
    with pytest.raises(InputError, match="Fewer than 2 samples"):
        analyze(survey().assign(w=0), weights="w")
    with pytest.raises(InputError, match="site is west for sample s0"):
        analyze(survey(), weights="site")
    with pytest.raises(InputError, match="nowhere"):
        analyze(survey(), weights="nowhere")


@pytest.mark.parametrize("method", ["robust", "kernel", "lda", "autoencoder"])
def test_other_methods_refuse_weights(method):
    with pytest.raises(InputError, match=f"--method {method} cannot weight"):
        analyze(survey(), weights="w", method=method)
