"""Memory, threads, processes and imports."""

import multiprocessing
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
import scipy.sparse
from planted import planted
from threadpoolctl import threadpool_info, threadpool_limits

from eigenlens import PCA, InputError, threads
from eigenlens.blocks.base import FLOAT16, FLOAT32, FLOAT64
from eigenlens.solvers.planner import Problem, plan_attempts


def low_rank_and_noise(n, p):
    rng = np.random.default_rng(0)
    return planted(rng, n, np.arange(20, 0, -1), p) + rng.random((n, p))


def peak_bytes(table, k):
    """Beyond the input and the output."""
    with threadpool_limits(2):
        PCA(k).fit_transform(table)  # compiles
        tracemalloc.start()
        model = PCA(k)
        scores = model.fit_transform(table)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return peak - scores.nbytes - model.components_.nbytes, model.plan_.route


@pytest.mark.parametrize("holder", [np.asarray, np.asfortranarray, lambda table: table.astype(np.int64), pl.DataFrame])
def test_the_covariance_route_makes_no_copy(holder):
    table = low_rank_and_noise(200_000, 40)
    peak, route = peak_bytes(holder(table), 5)
    assert route == "covariance"
    assert peak < 0.1 * table.nbytes


def test_the_gram_route_makes_no_copy():
    table = low_rank_and_noise(300, 40_000)
    peak, route = peak_bytes(table, 5)
    assert route == "gram"
    assert peak < 0.1 * table.nbytes + 4 * 8 * 300**2


def test_the_krylov_route_makes_one_float32_copy():
    table = low_rank_and_noise(3000, 3000)
    peak, route = peak_bytes(table, 5)
    assert route == "krylov"
    assert peak < 0.62 * table.nbytes


def test_sparse_input_is_not_made_dense():
    rng = np.random.default_rng(0)
    table = scipy.sparse.random_array((40_000, 30_000), density=3e-4, rng=rng) @ scipy.sparse.diags_array(
        rng.pareto(2, 30_000)
    )
    assert peak_bytes(table, 5)[0] < 0.01 * 8 * 40_000 * 30_000


@pytest.mark.parametrize(
    ("n", "p", "k", "entries", "routes"),
    [
        (150, 4, 2, None, ["svd"]),
        (10**6, 30, 5, None, ["covariance", "svd"]),
        (10**5, 800, 20, None, ["covariance", "covariance", "svd"]),
        (10**5, 800, 800, None, ["covariance", "svd"]),
        (100, 10**5, 10, None, ["gram", "svd"]),
        (10**4, 8000, 10, None, ["krylov", "krylov", "covariance", "covariance", "svd"]),
        (10**6, 10**5, 50, 10**8, ["krylov"]),
        (10**6, 10**5, 0.5, 10**8, ["krylov"]),
    ],
)
def test_the_planners_choice(n, p, k, entries, routes):
    steps, reason = plan_attempts(Problem(n, p, k, FLOAT64, 1e-6, 2**33, entries))
    assert [step.route for step in steps] == routes
    assert reason.message("en") != reason.message("zh")


@pytest.mark.parametrize(
    ("n", "p", "route"), [(50_000, 8_192, "covariance"), (20_000, 8_192, "krylov"), (10**6, 20_000, "krylov")]
)
def test_tensor_cores_form_a_larger_matrix_where_it_is_small_beside_the_table(n, p, route):
    steps, _ = plan_attempts(Problem(n, p, 20, FLOAT32, 1e-4, 2**36, rough=FLOAT16))
    assert steps[0].route == route


def test_a_result_too_large_for_memory_is_refused():
    with pytest.raises(InputError, match="fewer components"):
        plan_attempts(Problem(10**6, 10**5, 10**5, FLOAT32, 1e-4, 2**33, 10**8))


def test_a_fraction_that_outgrows_memory_is_refused(monkeypatch):
    table = scipy.sparse.random_array((3000, 2500), density=0.01, rng=0)
    for module in "sources.base", "solvers.lanczos.iteration":
        monkeypatch.setattr(f"eigenlens.{module}.memory_budget", lambda: 25 * 10**6)
    with pytest.raises(InputError, match="smaller fraction"):
        PCA(0.9).fit(table)


def blas_threads():
    return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]


def test_concurrent_fits_agree_and_restore_the_thread_limits():
    table = low_rank_and_noise(20_000, 40)
    expected, before = PCA(3).fit_transform(table), blas_threads()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: PCA(3).fit_transform(table), range(12)))
    assert all(np.array_equal(result, expected) for result in results)
    assert blas_threads() == before


def test_a_callers_thread_limit_holds():
    with threadpool_limits(1):
        assert threads.thread_count() == 1
        PCA(3).fit(low_rank_and_noise(20_000, 40))
        assert set(blas_threads()) == {1}


def test_the_first_failure_in_order_is_the_one_raised():
    def work(item):
        if item >= 5:
            raise InputError(f"item {item}")
        return item

    assert threads.in_parallel(work, range(5)) == [0, 1, 2, 3, 4]
    for _ in range(50):
        with pytest.raises(InputError, match="item 5"):
            threads.in_parallel(work, range(9))


def test_an_interrupt_stops_the_other_threads():
    def work(item):
        if item == 0:
            raise KeyboardInterrupt
        while True:
            threads.stop_if_cancelled()

    before = blas_threads()
    with pytest.raises(KeyboardInterrupt):
        threads.in_parallel(work, [0, 1])
    assert blas_threads() == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_can_fit():
    table = low_rank_and_noise(20_000, 40)
    expected = PCA(3).fit(table).components_
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(int(not np.array_equal(PCA(3).fit(table).components_, expected))), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def python(code, **environment):
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_small_fit_loads_neither_numba_nor_scikit_learn():
    code = """
import sys, numpy as np, scipy.sparse
from eigenlens.pca.fit import fit_with_scores
table = np.random.default_rng(0).random((5000, 100))
fit_with_scores(table, 5), fit_with_scores(scipy.sparse.csr_array(table[:4000]), 5)
print({"numba", "sklearn"} & set(sys.modules))
"""
    assert python(code) == "set()"


def test_a_thread_can_fit_after_the_main_thread_has_ended():
    code = """
import threading, numpy as np
from eigenlens.pca.fit import fit
table = np.random.default_rng(0).random((20_000, 40))
fit(table, 2)
threading.Thread(target=lambda: (threading.main_thread().join(), print(fit(table, 2).n_components))).start()
"""
    assert python(code) == "2"


def test_the_kernels_work_on_a_plain_processor_with_no_cache_folder():
    code = """
import numpy as np, numba.core.caching as caching
caching.CacheImpl._locator_classes = []
from eigenlens.pca.fit import fit_with_scores
table = np.random.default_rng(0).random((30_000, 150), np.float32) / np.arange(1, 151, dtype=np.float32)
model, scores = fit_with_scores(table, 5)
exact = np.linalg.eigvalsh(np.cov(table.T))[:-6:-1]
variances = model.eigenvalues, scores.var(0, "f8", ddof=1)
print(model.plan.precision, *(np.allclose(found, exact, 1e-5, 0) for found in variances))
"""
    assert python(code, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="") == "float32 True True"
