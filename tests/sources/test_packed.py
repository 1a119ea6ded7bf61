"""A packed table keeps the promise on every route, with NumPy's decoding and with the kernels."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import Case, assert_keeps_promise

from eigenlens.blocks.base import FLOAT32, FLOAT64, INT16
from eigenlens.blocks.packed.block import PackedRows
from eigenlens.blocks.packed.codes import HeldCodes, codes_at, count_codes, pack, unpack
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.genotypes.calls import kept
from eigenlens.pca.fit import decompose
from eigenlens.solvers.planner import Attempt, Problem, exact_attempts, plan_attempts
from eigenlens.sources import packed
from eigenlens.sources.packed import PackedSource


def some_codes(kind, n, p):
    """Features by samples."""
    rng = np.random.default_rng(n)
    chances = rng.uniform(0.1, 0.9, (p, 1)) + rng.normal(0, 0.1, (p, 4))[:, np.arange(n) % 4] * (kind != "noise")
    codes = rng.binomial(3, chances.clip(0, 1)).astype(np.uint8)
    if kind == "duplicates":
        codes[:, n // 2 :] = codes[:, : n - n // 2]
    elif kind == "low rank":
        codes = codes[:, np.arange(n) % 4]
    elif kind == "constant features":
        codes[::3] = 2
    elif kind == "singletons":
        codes[::2] = np.arange(n) == rng.integers(n, size=(len(codes[::2]), 1))
    return codes


def source_and_table(codes, budget=2**40):
    p, n = codes.shape
    tables = np.random.default_rng(1).normal(size=(p, 4)) + 3
    bytes_ = pack(codes)
    bytes_[:, -1] |= 255 << 2 * (n % 4 or 4) & 255  # the spare bits may be any
    rows = np.flatnonzero(np.arange(p) % 7)
    stored = kept([bytes_], n, budget)
    source = PackedSource(PackedRows(stored, rows, tables[rows]), count_codes(bytes_[rows], np.ones(n, bool)))
    return source, np.take_along_axis(tables, codes.astype(int), axis=1)[rows].T


@pytest.fixture(params=["numpy", "compiled"])
def decoding(request, monkeypatch):
    monkeypatch.setattr(packed, "FEWEST_COMPILED", 0 if request.param == "compiled" else 10**12)


@pytest.mark.usefixtures("decoding")
@pytest.mark.parametrize("kind", ["groups", "noise", "duplicates", "low rank", "constant features", "singletons"])
@pytest.mark.parametrize(("n", "p", "budget"), [(301, 2500, 2**40), (1303, 1200, 1), (900, 130, 1), (9, 40, 2**40)])
def test_the_promise(kind, n, p, budget):
    source, table = source_and_table(some_codes(kind, n, p), budget)
    model, scores = decompose(source, 6, keep_scores=True)
    assert_keeps_promise(model, Case(table, 6), scores)


@pytest.mark.usefixtures("decoding")
@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("precision", [INT16, FLOAT32, FLOAT64], ids=str)
@pytest.mark.parametrize("route", ["krylov", "gram"])
def test_each_route(route, precision, center):
    source, table = source_and_table(some_codes("groups", 403, 1700))
    own = exact_attempts(wide=True)[0]._replace(precision=precision)
    if route == "krylov":
        own = Attempt("krylov", FLOAT32 if precision == INT16 else precision, True, 12, 1.0, 1e15)
    model, scores = decompose(source, 14, keep_scores=True, center=center, attempts=[own, *exact_attempts(wide=True)])
    assert_keeps_promise(model, Case(table, 14), scores, center=center)
    assert center is False or model.plan.route == route


@settings(max_examples=25)
@given(st.integers(1, 300), st.integers(2, 400), st.sampled_from([1, 2, 9, 12, 20]))
def test_the_kernels_give_numpys_products(n, p, k):
    source, table = source_and_table(some_codes("noise", n, p))
    axes = np.random.default_rng(k).normal(size=(k, table.shape[1]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packed, "FEWEST_COMPILED", 0)
        source, _ = source_and_table(some_codes("noise", n, p))
    scores = source.scores(Standardiser.about(np.ones(table.shape[1])), axes)
    np.testing.assert_allclose(scores, (table - 1) @ axes.T, atol=1e-10)


@given(st.integers(1, 70), st.integers(0, 99))
def test_codes_come_back_and_are_counted(width, seed):
    rng = np.random.default_rng(seed)
    codes, counted = rng.integers(0, 4, (5, width), np.uint8), rng.random(width) < 0.5
    assert np.array_equal(unpack(pack(codes), width), codes)
    assert np.array_equal(codes_at(pack(codes), np.flatnonzero(counted)), codes[:, counted])
    assert np.array_equal(count_codes(pack(codes), counted), [np.bincount(row[counted], minlength=4) for row in codes])


@given(st.lists(st.integers(0, 2999), unique=True).map(sorted))
def test_a_file_gives_the_rows_that_memory_does(rows):
    bytes_, rows = np.random.default_rng(0).integers(0, 256, (3000, 900), np.uint8), np.array(rows, np.intp)
    assert np.array_equal(kept([bytes_[:1000], bytes_[1000:]], 3600, 1).read(rows), bytes_[rows])
    assert np.array_equal(HeldCodes(bytes_, 3600).read(rows), bytes_[rows])


@pytest.mark.parametrize(("n", "k", "route"), [(2500, 10, "krylov"), (1500, 20, "gram"), (50_000, 20, "krylov")])
def test_components_in_the_noise_are_found_directly_where_people_are_few(n, k, route):
    problem = Problem(n, 200_000, k, FLOAT64, 1e-6, 2**33, integers=INT16, is_turned=True, usual_signals=12)
    assert plan_attempts(problem)[0][0].route == route


NARROWER = """
import numpy as np
from eigenlens.blocks.packed.block import PackedRows
from eigenlens.blocks.packed.codes import HeldCodes, pack
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.solvers.operand import Operand
from eigenlens.sources.packed import PackedSource

rng = np.random.default_rng(0)
codes, tables, vectors = rng.integers(0, 4, (1500, 701), "u1"), rng.normal(size=(1500, 4)), rng.normal(size=(11, 701))
rows = PackedRows(HeldCodes(pack(codes), 701), np.arange(1500), tables, True)
cells = np.take_along_axis(tables, codes, 1)
assert np.array_equal(rows[:], cells)
operand = Operand(PackedSource(rows), Standardiser.about(np.zeros(1500))).transposed()
for precision, error in ("f4", 1e-2), ("f8", 1e-9):
    assert abs(operand.times(vectors, np.dtype(precision)) - vectors @ cells.T @ cells).max() < error
"""


def test_a_processor_with_narrower_vectors(tmp_path):
    held = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", NARROWER], env=os.environ | held, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
