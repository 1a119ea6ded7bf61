"""Missing cells make chance correlations larger, and the choice of k must know it."""

import numpy as np
import pytest

from eigenlens import analyze, scan
from eigenlens.stats.diagnosis import near_ties
from eigenlens.stats.spectrum import Spectrum


def scattered(rng, n, p):
    return rng.random((n, p)) < 0.35


def uneven(rng, n, p):
    return rng.random((n, p)) < np.where(np.arange(p) < 2, 0.85, 0.02)


def blockwise(rng, n, p):
    return np.outer(np.arange(n) > n // 3, np.arange(p) % 2 == 0)


def gapped(rng, n, p, gaps, variances=()):
    axes = np.linalg.qr(rng.standard_normal((p, len(variances))))[0].T
    X = rng.standard_normal((n, len(variances))) * np.sqrt(variances) @ axes + rng.standard_normal((n, p))
    return np.where(gaps(rng, n, p), np.nan, X)


def finds_structure(data):
    return analyze(data).summary.variance.reason.code != "k_none_above_noise"


@pytest.mark.parametrize("gaps", [scattered, uneven, blockwise])
@pytest.mark.parametrize("shape", [(150, 12), (30, 200)])
def test_noise_with_gaps_is_called_noise(gaps, shape):
    rng = np.random.default_rng(21)
    assert sum(finds_structure(gapped(rng, *shape, gaps)) for _ in range(20)) <= 3  # 1 expected


def test_streamed_noise_with_gaps_is_called_noise(tmp_path):
    rng, claims = np.random.default_rng(22), 0
    for number in range(4):
        np.save(path := tmp_path / f"{number}.npy", gapped(rng, 30_000, 6, scattered))
        claims += finds_structure(scan(path))
    assert claims <= 1


@pytest.mark.parametrize("gaps", [scattered, uneven, blockwise])
@pytest.mark.parametrize("rule", [None, "parallel", "gavish-donoho", "cv"])
def test_planted_factors_are_found_through_gaps(gaps, rule):
    X = gapped(np.random.default_rng(23), 600, 12, gaps, [12, 10, 8])
    assert analyze(X, k=rule, scale="none").n_components == 3


@pytest.mark.parametrize("gaps", [scattered, blockwise])
def test_minka_counts_only_the_evidence_that_the_gaps_leave(gaps):
    X = gapped(np.random.default_rng(23), 600, 12, gaps, [12, 10, 8])
    assert analyze(X, k="mle", scale="none").n_components == 3


def test_cross_validation_is_not_told_a_cell_by_its_rows_estimates():
    rng = np.random.default_rng(24)
    tables = [gapped(rng, 60, 10, lambda rng, n, p: rng.random((n, p)) < 0.45) for _ in range(6)]
    assert [analyze(X, k="cv").n_components for X in tables] == [1] * 6


def test_gaps_blur_the_order_of_weak_components_but_not_of_strong_ones():
    def ties(leading, observed):
        eigenvalues = np.r_[leading, np.ones(18)]
        return near_ties(Spectrum(eigenvalues / eigenvalues.sum(), np.full(20, 0.05), 299, 20), 1, observed)

    assert not ties([2.8, 2], observed=1) and ties([2.8, 2], observed=0.5) == [range(2)]
    assert not ties([280, 200], observed=0.5)
