"""Kinds of table on which PCA commonly goes wrong, and the accuracy promise as an assertion."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from eigenlens.threads import single_threaded_blas


class Case(NamedTuple):
    table: Any
    k: int | float
    scale: bool | str = False


def planted(rng, n, spreads, p=None):
    """Gaussian rows with these standard deviations along random orthogonal axes."""
    with single_threaded_blas:
        axes = np.linalg.qr(rng.standard_normal((p or len(spreads), len(spreads))))[0].T
        return (rng.standard_normal((n, len(spreads))) * spreads) @ axes


def _plain(rng, n, p):
    return planted(rng, n, 5 / np.sqrt(np.arange(1, p + 1)))


def _changed(table, place, value):
    table[place] = value
    return table


def _thinned(rng, n, p, fill):
    return _plain(rng, n, p) * (rng.random((n, p)) < fill)


def _sorted_by_size(table):
    return table[np.argsort(abs(table).sum(axis=1))]


def _one_hot(n, p):
    return np.eye(p)[np.arange(n // p * p) % p] if n >= p else np.eye(n, p)


# Each takes a generator, a row count and a column count of at least 12.
KINDS = {
    "plain": lambda r, n, p: Case(_plain(r, n, p), 5),
    "fraction": lambda r, n, p: Case(_plain(r, n, p), 0.4),
    "large mean": lambda r, n, p: Case(_plain(r, n, p) + 1e9, 4),
    "timestamps": lambda r, n, p: Case(_changed(_plain(r, n, p), np.s_[:, 0], 1.7e9 + r.uniform(0, 3e7, n)), 4),
    "nanoseconds": lambda r, n, p: Case((_plain(r, n, p) * 20).astype(np.int64) + 17 * 10**17, 3),
    "float32 far from zero": lambda r, n, p: Case((_plain(r, n, p) / 100 + 74).astype(np.float32), 3),
    "drifting mean": lambda r, n, p: Case(_plain(r, n, p) + np.linspace(0, 1e5, n)[:, None], 3),
    "huge first cell": lambda r, n, p: Case(_changed(_plain(r, n, p), (0, 0), 1e8), 3),
    "huge last cell": lambda r, n, p: Case(_changed(_plain(r, n, p), (-1, -1), 1e8), 3),
    "sorted rows": lambda r, n, p: Case(_sorted_by_size(_plain(r, n, p) * r.lognormal(0, 1, (n, 1))), 4),
    "heavy tails": lambda r, n, p: Case(_plain(r, n, p) * r.standard_t(1.5, (n, p)), 4),
    "mixed units": lambda r, n, p: Case(_plain(r, n, p) * np.logspace(-4, 4, p), 6),
    "mixed units, scaled": lambda r, n, p: Case(_plain(r, n, p) * np.logspace(-150, 150, p), 4, True),
    "pareto": lambda r, n, p: Case(_plain(r, n, p) * np.logspace(-1, 1, p), 4, "pareto"),
    "condition 1e3": lambda r, n, p: Case(planted(r, n, np.logspace(0, -3, 12), p), 11),
    "condition 1e6": lambda r, n, p: Case(planted(r, n, np.logspace(0, -6, 12), p), 12),
    "condition 1e11": lambda r, n, p: Case(planted(r, n, np.logspace(0, -11, 12), p), 12),
    "low rank": lambda r, n, p: Case(planted(r, n, [4, 3, 2], p), 6),
    "low rank, float32": lambda r, n, p: Case(planted(r, n, [4, 3, 2], p).astype(np.float32), 6),
    "noise": lambda r, n, p: Case(r.standard_normal((n, p)), 5),
    "repeated eigenvalues": lambda r, n, p: Case(
        _one_hot(n, p) * np.where(np.arange(p) < 24, 3, 1 - np.arange(p) / (2 * p)), min(p, 30) - 2
    ),
    "two values": lambda r, n, p: Case(np.where(_plain(r, n, p) + r.standard_normal((n, 1)) / 4 > 0, 0.1, 0.7), 4),
    "near 1e150": lambda r, n, p: Case(_plain(r, n, p) * 1e150, 3),
    "near 1e-200": lambda r, n, p: Case(_plain(r, n, p) * 1e-200, 3),
    "float32 near 1e-25": lambda r, n, p: Case((_plain(r, n, p) * 1e-25).astype(np.float32), 3),
    "float32 near 1e30": lambda r, n, p: Case((_plain(r, n, p) * 1e30).astype(np.float32), 3),
    "constant columns, scaled": lambda r, n, p: Case(_changed(_plain(r, n, p), np.s_[:, 1:3], [0.1, 0]), 3, True),
    "mostly zeros": lambda r, n, p: Case(_thinned(r, n, p, 0.03), 5),
    "mostly zeros, float32, scaled": lambda r, n, p: Case(_thinned(r, n, p, 0.1).astype(np.float32), 5, True),
    "mostly zeros, one far column": lambda r, n, p: Case(
        _changed(_thinned(r, n, p, 0.02), np.s_[:, 3], 1e7 + r.random(n)), 5
    ),
}


def standardised(table, scale=False, center=True):
    """The table as the promise defines it, in extended precision, divided by the returned size."""
    cells = table.toarray() if scipy.sparse.issparse(table) else np.asarray(table)
    # Long integers are shifted first, since on some platforms a long double is only a float64.
    exact = (cells - cells[0] if center and cells.dtype == np.int64 else cells).astype(np.longdouble)
    if center:
        exact -= exact[0].copy()
        exact -= exact.mean(axis=0)
    if scale:
        largest = np.where(exact.any(axis=0), abs(exact).max(axis=0), 1)  # or a float64's squares could underflow
        spreads = largest * np.sqrt(((exact / largest) ** 2).sum(axis=0) / (len(exact) - 1))
        exact /= np.where(spreads == 0, 1, np.sqrt(spreads) if scale == "pareto" else spreads)
    size = abs(exact).max()
    return (exact / size).astype(np.float64), float(size)


def assert_keeps_promise(model, case, scores=None, center=True, tol=None):
    """Compare a Decomposition, and perhaps its scores, with an exact SVD. Its `accuracy` must cover its errors."""
    table, size = standardised(case.table, case.scale, center)
    with single_threaded_blas:  # BLAS threads wait for each other at every step while another test has a core
        _, singular, axes = np.linalg.svd(table, full_matrices=False)
    shares = singular**2 / (singular**2).sum()
    k = np.searchsorted(shares.cumsum(), case.k) + 1 if isinstance(case.k, float) else case.k
    assert model.n_components == k
    single = case.table.dtype in (np.float16, np.float32)
    assert model.axes.dtype == (np.float32 if single else np.float64)
    eps, tol = np.finfo(model.axes.dtype).eps, tol if tol is not None else 1e-4 if single else 1e-6
    condition = singular[0] / np.maximum(singular[:k], 1e-150)
    promised = tol + 100 * eps * condition

    found = model.axes.astype(np.float64)
    np.testing.assert_allclose(found @ found.T, np.eye(k), atol=2e-5 if single else 1e-9)
    gaps = [
        np.delete(abs(shares - share), i).min(initial=share) / max(share, 1e-300) for i, share in enumerate(shares[:k])
    ]
    angles = np.minimum(np.linalg.norm(found - axes[:k], axis=1), np.linalg.norm(found + axes[:k], axis=1))
    value_errors = abs((model.spreads / size * np.sqrt(len(table) - 1) * condition / singular[0]) ** 2 - 1)
    errors = np.maximum(value_errors, angles * np.minimum(gaps, 1))
    measurable = promised < 1
    assert (errors <= promised)[measurable].all(), f"errors {errors} exceed the promise on {model.plan}"
    assert (model.accuracy <= promised)[measurable].all(), f"{model.accuracy} claims less than the promise"
    # The SVD that we compare with has rounding of its own.
    assert (errors <= model.accuracy + 4 * 2.0**-52 * condition)[measurable].all(), f"{errors} > {model.accuracy}"
    assert (abs(model.variance_ratio - shares[:k]) <= (promised + 1e-13) * shares[:k])[measurable].all()
    assert (model.spreads[singular[:k] < 10 * 2.0**-52 * singular[0]] == 0).all(), "a null component has variance"
    if scores is not None:
        difference = np.asarray(scores, np.float64) / size - table @ found.T
        assert (np.linalg.norm(difference, axis=0) <= (promised + 1e-13) * singular[:k])[measurable].all()
