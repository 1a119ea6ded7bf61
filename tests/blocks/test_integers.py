"""Z'Z in integers: exact for bytes, within its rounding for anything else, and never asked of an older processor."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import Case, assert_keeps_promise, planted

from eigenlens.blocks.standardiser import Standardiser
from eigenlens.pca import fit as pca
from eigenlens.sources.memory import has_integer_dots

needs_dots = pytest.mark.skipif(not has_integer_dots(), reason="this processor has no integer dot products")


def pixels(n, p, seed=0):
    return np.clip(np.rint(300 * planted(np.random.default_rng(seed), n, np.arange(1, p + 1) ** -0.5) + 90), 0, 255)


@needs_dots
@settings(max_examples=40)
@given(st.integers(1, 1100), st.integers(16, 100), st.sampled_from([np.uint8, np.int16, float]), st.integers(1, 3))
def test_the_scatter_of_bytes_is_exact(n, p, dtype, team):
    from eigenlens.blocks.integers.scatter import exact_scatter

    rng = np.random.default_rng(n)
    cells, origin = rng.choice([0, 255, 255, 1, 128, 77], (n, p)), rng.integers(0, 256, p)
    totals = exact_scatter(cells.astype(dtype, order="CF"[n % 2]), origin.astype(float), team)
    assert np.array_equal(totals.scatter, (cells - origin).T @ (cells - origin))
    assert np.array_equal(totals.sums, (cells - origin).sum(axis=0))


@needs_dots
def test_the_largest_products_of_many_rows_do_not_overflow():
    from eigenlens.blocks.integers.scatter import exact_scatter

    row = np.array([255, 0] * 8)
    totals = exact_scatter(np.tile(row.astype(np.uint8), (200_001, 1)), np.zeros(16), 1)
    assert np.array_equal(totals.scatter, 200_001 * np.outer(row, row))


@needs_dots
@settings(max_examples=40)
@given(st.integers(1, 700), st.integers(1, 70), st.sampled_from(["level", "outliers", "units"]))
def test_a_rounded_scatter_is_close_whatever_the_cells(n, p, kind):
    from eigenlens.blocks.integers.scatter import rounded_scatter

    rng = np.random.default_rng(n)
    cells = {
        "level": np.ones((n, p)) * rng.choice([-1, 1], p),  # the largest sums that a tile can have
        "outliers": rng.standard_cauchy((n, p)) ** 3,
        "units": rng.standard_normal((n, p)) * np.logspace(-9, 9, p),
    }[kind]
    lengths = np.linalg.norm(cells, axis=0)
    scatter = rounded_scatter(cells, Standardiser.about(np.zeros(p))).scatter
    assert (abs(scatter - cells.T @ cells) <= 4e-4 * np.outer(lengths, lengths)).all()


@needs_dots
@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32, np.float64])
@pytest.mark.parametrize("scale", [False, True])
def test_pixels_of_any_type_are_multiplied_as_bytes(dtype, scale):
    case = Case(pixels(17_000, 120).astype(dtype), 10, scale)
    model, scores = pca.fit_with_scores(case.table, 10, scale=scale)
    assert model.plan.precision == "uint8"
    assert_keeps_promise(model, case, scores)


@pytest.mark.parametrize("odd", [0.5, 256, -1, 1e9, np.nan])
def test_one_cell_that_is_no_byte_is_not_taken_for_one(odd):
    table = pixels(17_000, 120)
    table[16_001, 7] = odd
    if np.isnan(odd):
        with pytest.raises(ValueError, match="row 16001, column 7 "):
            pca.fit(table, 5)
    else:
        assert_keeps_promise(pca.fit(table, 5), Case(table, 5))


HELD_TO = """
import numpy as np
from eigenlens.pca.fit import fit
cells = np.random.default_rng(0).binomial(255, 0.5, (6000, 400)).astype(np.uint8)
cells[:, :3] = np.random.default_rng(1).integers(0, [256, 150, 90], (6000, 3))
exact = np.linalg.eigvalsh(np.cov(cells.T))[:-4:-1]
for table in cells, cells / np.float32(2):
    model = fit(table, 3)
    assert np.allclose(model.eigenvalues * (1 if table is cells else 4), exact, rtol=1e-5, atol=0)
    print(model.plan.precision)
"""


@pytest.mark.parametrize(("more", "precisions"), [([], ["float32", "float32"]), (["avxvnni"], ["uint8", "int16"])])
def test_a_processor_with_narrower_vectors(more, precisions, tmp_path):
    from llvmlite import binding

    features = ["avx", "avx2", "fma", *more]
    if not all(binding.get_host_cpu_features().get(feature) for feature in features):
        pytest.skip("this processor lacks the instructions")
    held = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": ",".join(f"+{feature}" for feature in features)}
    environment = os.environ | held | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", HELD_TO], env=environment, capture_output=True, text=True)
    assert done.stdout.split() == precisions, done.stderr
