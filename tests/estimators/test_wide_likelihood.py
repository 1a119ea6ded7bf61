"""The Gaussian of a table with fewer rows than columns."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from eigenlens import PCA, IncrementalPCA

TABLE = np.random.default_rng(3).standard_normal((12, 40)) * np.linspace(1, 3, 40) + 5


def in_batches(k, table):
    model = IncrementalPCA(k)
    for batch in np.array_split(table, 3):
        model.partial_fit(batch)
    return model


FITS = {"PCA": lambda k, table: PCA(k).fit(table), "IncrementalPCA": in_batches}


@pytest.mark.parametrize("fit", FITS)
@settings(max_examples=25, deadline=None, derandomize=True)
@given(n=st.integers(6, 30), p=st.integers(5, 60), k=st.integers(1, 4))
def test_the_model_is_tipping_and_bishops_for_any_shape(fit, n, p, k):
    table, new = np.split(np.random.default_rng([n, p]).standard_normal((n + 5, p)) * np.linspace(1, 3, p), [n])
    values, vectors = np.linalg.eigh(np.cov(table.T))
    values[:-k] = values[:-k].mean()
    covariance = vectors * values @ vectors.T
    model = FITS[fit](k, table)
    assert_allclose(model.noise_variance_, values[0])
    assert_allclose(model.get_covariance(), covariance, atol=1e-9)
    assert_allclose(model.get_precision(), np.linalg.inv(covariance), atol=1e-8)
    assert_allclose(model.score_samples(new), multivariate_normal(table.mean(axis=0), covariance).logpdf(new))


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize("k", [11, 12, None])
def test_all_components_leave_the_singular_sample_covariance(fit, k):
    model, covariance = FITS[fit](k, TABLE), np.cov(TABLE.T)
    assert model.noise_variance_ == 0
    assert_allclose(model.get_covariance(), covariance, atol=1e-9)
    assert_allclose(model.get_precision(), np.linalg.pinv(covariance, 1e-10), atol=1e-9)
    assert model.score(TABLE) == -np.inf
