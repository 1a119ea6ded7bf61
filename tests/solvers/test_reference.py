"""Against R's prcomp and irlba, and the true values of well-known worked examples."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_allclose
from shared_data import dataset, reference

from eigenlens import PCA


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("name", ["iris", "usarrests", "wine"])
def test_prcomp(name, scale):
    entry = reference("prcomp")[name]
    expected = entry["scaled" if scale else "centred"]
    model = PCA(scale=scale)
    scores = model.fit_transform(pd.read_csv(dataset(f"{name}.csv"))[entry["variables"]])
    signs = np.sign((model.components_.T * expected["rotation"]).sum(axis=0))
    assert_allclose(np.sqrt(model.explained_variance_), expected["sdev"], rtol=1e-11)
    assert_allclose(model.explained_variance_ratio_, expected["variance_ratio"], rtol=1e-11)
    assert_allclose(model.components_.T * signs, expected["rotation"], atol=1e-11)
    assert_allclose(scores[:5] * signs, expected["scores_first5"], atol=1e-10)
    assert_allclose(model.mean_, expected["center"], rtol=1e-14)
    assert model.scale_ == (pytest.approx(expected["scale"], rel=1e-14) if scale else None)


def test_irlba_on_sparse_single_cell_counts():
    expected = reference("sparse-pbmc3k")
    counts = scipy.sparse.csr_array(scipy.io.mmread(dataset("pbmc3k/matrix.mtx.gz")).T)
    model = PCA(20)
    scores = model.fit_transform((scipy.sparse.diags_array(1e4 / counts.sum(axis=1)) @ counts).log1p())
    assert model.plan_.route == "krylov"
    assert_allclose(np.sqrt(model.explained_variance_), expected["sdev"], rtol=1e-10)
    assert_allclose(model.explained_variance_ratio_, expected["variance_ratio"], rtol=1e-10)
    assert_allclose(abs(scores[:5]), np.abs(expected["scores_first5"]), atol=1e-4)


@pytest.mark.parametrize("name", ["ten_by_two", "four_by_two_hand_calculation", "four_by_three_genes", "iris_table"])
def test_worked_examples(name):
    expected = reference("worked-examples")[name]
    table = expected.get("data") or pd.read_csv(dataset("iris.csv")).iloc[:, :4]
    model = PCA()
    scores = model.fit_transform(table)
    assert_allclose(model.explained_variance_, expected["eigenvalues"], rtol=1e-12)
    assert_allclose(model.singular_values_, expected["singular_values"], rtol=1e-12)
    assert_allclose(model.components_.T, expected["eigenvectors"], atol=1e-12)
    assert_allclose(model.get_covariance(), expected["covariance"], atol=1e-12)
    true_scores = expected.get("scores") or expected["scores_first5"]
    assert_allclose(scores[: len(true_scores)], true_scores, atol=1e-12)
