"""LAPACK's steps, taken one by one, give what its whole driver does."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenlens.solvers import tridiagonal
from eigenlens.solvers.eigen import dense_eigenpairs

SPECTRA = {
    "falling": lambda order: 1 / np.arange(1, order + 1),
    "graded": lambda order: np.logspace(0, -30, order),
    "tied": lambda order: np.repeat([3.0, 1, 0], order // 3 + 1)[:order],
    "all equal": np.ones,
    "huge": lambda order: np.linspace(1e80, 0, order),
}


def with_spectrum(values, seed=0):
    axes = np.linalg.qr(np.random.default_rng(seed).standard_normal((len(values),) * 2))[0]
    matrix = (axes * values) @ axes.T
    return (matrix + matrix.T) / 2


def assert_leading(matrix, values, k):
    found, vectors = dense_eigenpairs(matrix, k)[:2]
    assert len(found) >= k
    np.testing.assert_allclose(found, values[: len(found)], rtol=0, atol=1e-13 * values[0])
    np.testing.assert_allclose(vectors @ matrix, found[:, None] * vectors, atol=1e-13 * values[0])
    np.testing.assert_allclose(vectors @ vectors.T, np.eye(len(found)), atol=1e-11)


@given(st.sampled_from(list(SPECTRA)), st.integers(40, 130), st.floats(0, 1), st.integers(0, 99))
def test_a_planted_spectrum_comes_back(name, order, share, seed):
    values = SPECTRA[name](order)
    assert_leading(with_spectrum(values, seed), values, max(1, round(order * share**3)))


@pytest.mark.parametrize("k", [2, 60])
def test_the_whole_driver_takes_over_where_a_step_gives_up(k, monkeypatch):
    nothing = np.zeros(60), np.zeros((60, 60))
    monkeypatch.setattr(tridiagonal.lapack, "dstemr", lambda *_: (1, *nothing, 0))
    monkeypatch.setattr(tridiagonal.lapack, "dstevd", lambda *_: (*nothing, 1))
    values = SPECTRA["falling"](60)
    assert_leading(with_spectrum(values), values, k)
