"""PCA's relatives against MASS, kernlab, rrcov, mvtnorm and pcaMethods."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles

from eigenlens import LDA, KernelPCA, ProbabilisticPCA, RobustPCA, analyze

KERNELS = {
    "wide_rbf": {"kernel": "rbf", "gamma": 0.02},
    "narrow_rbf": {"kernel": "rbf", "gamma": 0.25},
    "poly": {"kernel": "poly", "degree": 2, "gamma": 0.5, "coef0": 1},
}


def standardise(frame, like):
    return (frame - like.mean()) / like.std()


@pytest.mark.parametrize("solver", ["svd", "eigen"])
def test_lda_equals_mass(solver, fruit, measurements, answer, assert_agrees):
    expected = answer("lda")
    model = LDA(solver).fit(measurements, fruit.variety)
    assert_agrees(model.priors_, expected["prior"])
    assert_agrees(model.means_, expected["means"])
    assert_agrees(model.scalings_, expected["scaling"], up_to_sign=True)
    assert_agrees(model.explained_variance_ratio_, expected["proportion_of_trace"])
    assert_agrees(model.transform(measurements[:5]), expected["first_scores"], up_to_sign=True)
    assert_agrees(model.predict_proba(measurements), expected["posterior"])
    assert model.predict(measurements).tolist() == expected["predictions"]


def test_lda_leaving_one_out_equals_mass(fruit, measurements, answer):
    expected = answer("lda")
    model = LDA(priors=expected["prior"])  # MASS keeps the priors of the whole table
    predictions = [
        model.fit(measurements.drop(row), fruit.variety.drop(row)).predict(measurements.loc[[row]])[0]
        for row in fruit.index
    ]
    assert predictions == expected["left_out_predictions"]


def test_an_lda_analysis_equals_mass(tables, answer, assert_agrees):
    expected = answer("lda")
    analysis = analyze(tables / "fruit.csv", method="lda", label="variety", ignore="price")
    summary = analysis.to_dict()
    assert_agrees(np.sqrt(summary["eigenvalues"]), expected["svd"])
    assert_agrees(summary["variance_ratio"], expected["proportion_of_trace"])
    assert_agrees(analysis.scalings, expected["scaling"], up_to_sign=True)
    assert_agrees(analysis.scores[:5], expected["first_scores"], up_to_sign=True)
    assert_agrees(analysis.predictions[[f"p_{name}" for name in expected["classes"]]], expected["posterior"])
    assert analysis.predictions.predicted.tolist() == expected["predictions"]


@pytest.mark.parametrize("name", KERNELS)
def test_kernel_pca_equals_kernlab(name, measurements, answer, assert_agrees):
    expected, n = answer("kernlab")[name], len(measurements)
    standardised = standardise(measurements, like=measurements)
    model = KernelPCA(4, **KERNELS[name]).fit(standardised)
    # kernlab divides the kernel matrix by n.
    assert_agrees(model.eigenvalues_ / n, expected["eig"])
    assert_agrees(model.transform(standardised[:5]) * np.sqrt(n), expected["first_scores"], up_to_sign=True)


@pytest.mark.parametrize("name", KERNELS)
def test_a_kernel_analysis_equals_kernlab(name, measurements, answer, assert_agrees):
    expected, n = answer("kernlab")[name], len(measurements)
    analysis = analyze(measurements, method="kernel", k=4, scale="unit", **KERNELS[name])
    assert_agrees(analysis.variance.eigenvalue[:4] * (n - 1) / n, expected["eig"])
    assert_agrees(analysis.scores[:5] * np.sqrt(n), expected["first_scores"], up_to_sign=True)


def fit_robustly(path):
    return RobustPCA(2).fit(pd.read_csv(path, index_col="id"))


def row_numbers(flags):
    return (np.flatnonzero(flags) + 1).tolist()


def known_to_differ(name, reason):
    return pytest.param(name, marks=pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))


@pytest.mark.parametrize("name", ["cluster", "spectra"])
def test_robust_pca_finds_the_plane_of_rrcov_and_the_same_rows_off_it(name, tables, answer):
    model, expected = fit_robustly(tables / f"{name}.csv"), answer("rrcov")[name]
    assert row_numbers(model.orthogonal_distances_ > model.orthogonal_cutoff_) == expected["off_the_plane"]
    # The two choose their regular rows in different ways, so their estimates need only be near.
    assert subspace_angles(model.components_.T, np.array(expected["loadings"])).max() < 0.06


@pytest.mark.parametrize(
    "name", ["cluster", known_to_differ("spectra", "rrcov also flags a regular row, 0.3% beyond its score cutoff")]
)
def test_robust_pca_flags_the_rows_that_rrcov_does(name, tables, answer):
    assert row_numbers(fit_robustly(tables / f"{name}.csv").outliers_) == answer("rrcov")[name]["flagged"]


@pytest.mark.parametrize("name", ["cluster", known_to_differ("spectra", "on these 36 rows ours is 11% higher")])
def test_the_orthogonal_cutoff_is_near_that_of_rrcov(name, tables, answer):
    cutoff = fit_robustly(tables / f"{name}.csv").orthogonal_cutoff_
    assert_allclose(cutoff, answer("rrcov")[name]["orthogonal_cutoff"], rtol=0.1)


@pytest.mark.parametrize("k", [1, 2, 3])
def test_probabilistic_pca_equals_the_closed_form(k, measurements, answer, assert_agrees):
    expected = answer("ppca")[str(k)]
    model = ProbabilisticPCA(k).fit(measurements)
    assert_agrees(model.noise_variance_, expected["noise_variance"])
    assert_agrees(model.loadings_.T, expected["W"], up_to_sign=True)
    assert_agrees(model.get_covariance(), expected["covariance"])
    assert_agrees(model.score_samples(measurements[:5]), expected["first_log_densities"])
    assert_agrees(model.score(measurements), expected["mean_log_density"])


def test_hidden_cells_are_estimated_as_well_as_by_pcamethods(measurements, tables, answer):
    gappy = standardise(pd.read_csv(tables / "fruit_gaps.csv", index_col="id"), like=measurements)
    errors = ProbabilisticPCA(3).fit(gappy).impute(gappy) - standardise(measurements, like=measurements)
    rmse = np.sqrt(np.mean(errors.to_numpy()[gappy.isna()] ** 2))
    # pcaMethods approximates the same model, so its error is a mark to reach and has no digits to match.
    assert rmse <= 1.01 * answer("imputation")["rmse"]
