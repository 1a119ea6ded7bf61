"""The Gaussian of a table with fewer rows than columns."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

import eigenlens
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


@pytest.mark.parametrize("fit", FITS)
def test_a_saved_noise_variance_is_mended_unless_it_was_the_users_own(fit, tmp_path):
    model = FITS[fit](3, TABLE)
    right, as_saved_before = model.noise_variance_, model.decomposition_.residual_variance / (12 - 3)
    for saved, expected in (as_saved_before, right), (right, right), (0.25, 0.25):
        model.noise_variance_ = saved
        model.save(tmp_path / "model.npz")
        assert eigenlens.load(tmp_path / "model.npz").noise_variance_ == expected
        assert pickle.loads(pickle.dumps(model)).noise_variance_ == expected
