"""Every face keeps the same number of components for a share of the variance."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import hadamard

from eigenlens import PCA, IncrementalPCA, analyze, explain
from eigenlens.solvers.share import count_for_share


def with_variances(variances, seed, dtype=np.float64):
    """A table whose eigenvalues are in these proportions, turned so that they are computed with rounding."""
    turn = np.linalg.qr(np.random.default_rng(seed).standard_normal((len(variances), len(variances))))[0]
    return (hadamard(16)[:, 1 : len(variances) + 1] * np.sqrt(variances) @ turn + 3).astype(dtype)


def kept_by_every_face(X, share):
    return {
        PCA(share).fit(X).n_components_,
        PCA(share).fit(scipy.sparse.csr_array(X)).n_components_,
        IncrementalPCA(share).partial_fit(X[:9]).partial_fit(X[9:]).n_components_,
        analyze(X, k=share, scale="none").n_components,
        explain(X, share).values.n_kept,
    }


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.integers(1, 20), min_size=3, max_size=6), st.integers(0, 10**6), st.data())
def test_a_share_must_be_passed_by_more_than_rounding(variances, seed, data):
    variances = sorted(variances, reverse=True)
    k = data.draw(st.integers(1, len(variances) - 1))
    X, tie = with_variances(variances, seed), sum(variances[:k]) / sum(variances)
    assert kept_by_every_face(X, tie + data.draw(st.sampled_from([0, 1e-15, -1e-15, -1e-13, 1e-9]))) == {k + 1}
    assert kept_by_every_face(X, tie - 1e-11) == {k}


@pytest.mark.parametrize("seed", range(6))
def test_a_tie_in_float32_is_a_tie(seed):
    assert kept_by_every_face(with_variances([5, 3, 2], seed, np.float32), 0.8) == {3}


@pytest.mark.parametrize("seed", range(4))
def test_a_linear_kernel_counts_as_pca_does(seed):
    X, options = with_variances([5, 3, 2], seed), {"scale": "none", "method": "kernel", "kernel": "linear"}
    assert [analyze(X, k=share, **options).n_components for share in (0.8 - 1e-11, 0.8)] == [2, 3]


def test_the_cumulative_rule_is_a_share_of_90_percent():
    X = with_variances([6, 3, 1], 0)
    assert PCA("cumulative").fit(X).n_components_ == analyze(X, k="cumulative", scale="none").n_components == 3


def test_a_share_next_to_one_can_be_reached():
    assert count_for_share(np.array([0.5, 0.5, 1e-20]), 1 - 1e-14) == 2
    assert count_for_share(np.array([0.5, 0.2]), 0.8) == 3
