"""Ordinary PCA against prcomp, eigen, svd and irlba."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from eigenlens import PCA, analyze, explain


@pytest.mark.parametrize("scale", ["none", "unit"])
@pytest.mark.parametrize("name", ["fruit", "expression"])
def test_the_estimator_equals_prcomp(name, scale, measurements, expression, answer, assert_agrees):
    expected = answer("prcomp")[name][scale]
    model = PCA(len(expected["sdev"]), scale=scale == "unit")
    scores = model.fit_transform(measurements if name == "fruit" else expression)
    assert_agrees(np.sqrt(model.explained_variance_), expected["sdev"])
    assert_agrees(model.explained_variance_ratio_, expected["variance_ratio"])
    assert_agrees(model.components_.T, expected["rotation"], up_to_sign=True)
    assert_agrees(scores[:5], expected["first_scores"], up_to_sign=True)
    assert_agrees(model.mean_, expected["center"])
    if scale == "unit":
        assert_agrees(model.scale_, expected["scale"])
    else:
        assert model.scale_ is None


@pytest.mark.parametrize("scale", ["none", "unit"])
@pytest.mark.parametrize(
    ("name", "options"),
    [("fruit", {"label": "price"}), ("fruit", {"label": "price", "memory": "1KB"}), ("expression", {})],
    ids=["held", "streamed", "samples in columns"],
)
def test_an_analysis_equals_prcomp(name, options, scale, tables, answer, assert_agrees):
    expected = answer("prcomp")[name][scale]
    k = len(expected["sdev"])
    analysis = analyze(tables / f"{name}.csv", k=k, scale=scale, **options)
    assert_agrees(np.sqrt(analysis.variance.eigenvalue[:k]), expected["sdev"])
    assert_agrees(analysis.variance.variance_ratio[:k], expected["variance_ratio"])
    assert_agrees(analysis.loadings, expected["rotation"], up_to_sign=True)
    assert_agrees(analysis.scores[:5], expected["first_scores"], up_to_sign=True)


def test_raw_counts_are_normalised_logged_and_equal_irlba(tables, answer, assert_agrees):
    expected = answer("irlba")["cells"]
    analysis = analyze(tables / "cells", k=5)
    assert "raw_counts" in {finding.code for finding in analysis.findings}
    assert_agrees(np.sqrt(analysis.variance.eigenvalue[:5]), expected["sdev"])
    assert_agrees(analysis.variance.variance_ratio[:5], expected["variance_ratio"])
    assert_agrees(analysis.scores[:5], expected["first_scores"], up_to_sign=True)


def test_the_krylov_route_equals_irlba(tables, answer, assert_agrees):
    expected = answer("irlba")["enlarged"]
    counts = scipy.sparse.csr_array(scipy.io.mmread(tables / "cells" / "matrix.mtx").T)
    logged = (scipy.sparse.diags_array(1e4 / counts.sum(axis=1)) @ counts).log1p()
    model = PCA(5)
    scores = model.fit_transform(scipy.sparse.kron(logged, logged[:40, :40], format="csr"))
    assert model.plan_.route == "krylov"
    assert_agrees(np.sqrt(model.explained_variance_), expected["sdev"])
    assert_agrees(model.explained_variance_ratio_, expected["variance_ratio"])
    # An iteration's vectors have half as many digits as its eigenvalues.
    assert_agrees(scores[:5], expected["first_scores"], up_to_sign=True, precision=1e-6)


@pytest.mark.parametrize(
    "step", ["mean", "centred", "covariance", "eigenvalues", "eigenvectors", "singular_values", "scores"]
)
def test_each_step_of_the_derivation_equals_r(step, tables, answer, assert_agrees):
    expected = answer("derivation")[step]
    explanation = explain(tables / "points.csv", k=3, lang="en")
    assert_agrees(getattr(explanation.values, step), expected, up_to_sign=step in ("eigenvectors", "scores"))
    assert [value for value in np.abs(expected).flat if f"{value:.4f}" not in explanation.text()] == []
