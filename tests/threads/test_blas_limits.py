"""A fit holds BLAS to one thread in all of its lanes, and leaves the user's limits as they were.

These run on whatever BLAS is installed, and on stand-ins for both scopes of a limit.
"""

import itertools
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

from eigenlens import PCA
from eigenlens.threads import hold, in_parallel, lanes, limits, single_threaded_blas, thread_count, threaded_blas

PATIENCE = 30
TABLE = np.random.default_rng(0).standard_normal((20_000, 40))


@pytest.fixture(autouse=True)
def whole_machine(monkeypatch):
    monkeypatch.setattr(lanes, "allotted_cores", lambda: None)


def installed_limits():
    return set(map(limit_in_force, ThreadpoolController().select(user_api="blas").lib_controllers))


def limit_in_force(library):
    """Up to 3.6, threadpoolctl does not see the limit that OpenBLAS takes from OpenMP."""
    if library.internal_api == "openblas" and library.threading_layer == "openmp":
        return min(library.num_threads, getattr(library.dynlib, "omp_get_max_threads", library.get_num_threads)())
    return library.num_threads


def elsewhere(function):
    with ThreadPoolExecutor(1) as other:
        return other.submit(function).result()


@contextmanager
def held_elsewhere():
    """As if another thread were in the middle of a fit."""
    entered, done = threading.Event(), threading.Event()

    def fit():
        with single_threaded_blas:
            entered.set()
            done.wait(PATIENCE)

    thread = threading.Thread(target=fit)
    thread.start()
    try:
        assert entered.wait(PATIENCE)
        yield
    finally:
        done.set()
        thread.join()


def test_fits_from_a_pool_leave_the_limits_as_they_were():
    before = installed_limits()
    with ThreadPoolExecutor(3) as pool:
        for _ in range(8):
            list(pool.map(lambda _: PCA(2).fit(TABLE), range(4)))
            assert installed_limits() == pool.submit(installed_limits).result() == before


def test_a_fit_of_a_dask_array_leaves_the_limits_as_they_were():
    rows = pytest.importorskip("dask.array").from_array(TABLE, chunks=(2000, -1))
    before = installed_limits()
    for _ in range(4):
        PCA(2).fit_transform(rows).compute()
        assert installed_limits() == before


def test_a_fit_does_not_void_a_later_limit_in_another_thread():
    def limited():
        with threadpool_limits(1):
            return installed_limits(), thread_count()

    PCA(2).fit(TABLE)
    assert elsewhere(limited) == ({1}, 1)


def test_the_installed_blas_is_held_in_every_lane_under_the_users_limit():
    with threadpool_limits(2):
        if thread_count() < 2:
            pytest.skip("this BLAS takes no more threads than there are cores")
        assert in_parallel(lambda _: installed_limits(), [0, 1]) == [{1}, {1}]
        elsewhere(lambda: PCA(2).fit(TABLE))
        assert installed_limits() == {2}


class StandIn:
    """A library of a kind that eigenlens does not know, whose limit starts at 8."""

    internal_api, dynlib = "another", None

    def __init__(self, per_thread):
        self.per_thread, self.state = per_thread, threading.local() if per_thread else SimpleNamespace()

    def get_num_threads(self):
        return getattr(self.state, "count", 8)

    def set_num_threads(self, count):
        self.state.count = count


@pytest.fixture(params=[False, True], ids=["for the process", "for each thread"])
def library(request, monkeypatch):
    library = StandIn(request.param)
    found = limits.limits_of(library)
    assert [limit.per_thread for limit in found] == [library.per_thread]
    monkeypatch.setattr(hold, "blas_limits", lambda: found)
    return library


def test_every_lane_is_held_and_shares_the_callers_threads(library):
    library.set_num_threads(6)
    assert in_parallel(lambda _: (library.get_num_threads(), thread_count()), range(3)) == [(1, 2)] * 3
    assert library.get_num_threads() == 6
    assert lanes._pool().submit(library.get_num_threads).result() == (8 if library.per_thread else 6)


def test_the_first_to_hold_need_not_be_the_last_to_leave(library):
    with held_elsewhere():
        single_threaded_blas.__enter__()
    try:
        assert (library.get_num_threads(), thread_count()) == (1, 8)
    finally:
        single_threaded_blas.__exit__()
    assert library.get_num_threads() == 8


@pytest.mark.parametrize(("before", "meanwhile"), [(8, 3), (1, 8)])
def test_a_limit_that_is_set_or_ends_beside_a_fit_stands(library, before, meanwhile):
    library.set_num_threads(before)
    with held_elsewhere():
        library.set_num_threads(meanwhile)
        assert thread_count() <= meanwhile
    assert library.get_num_threads() == thread_count() == meanwhile


def test_a_lift_gives_the_users_threads_unless_others_rely_on_the_hold(library):
    with single_threaded_blas:
        with threaded_blas():
            assert library.get_num_threads() == 8
            with held_elsewhere():
                assert library.get_num_threads() == (8 if library.per_thread else 1)
        with held_elsewhere(), threaded_blas():
            assert library.get_num_threads() == (8 if library.per_thread else 1)
        assert library.get_num_threads() == 1
    assert library.get_num_threads() == 8


def test_a_quota_caps_the_lanes_and_the_lift(library, monkeypatch):
    monkeypatch.setattr(lanes, "allotted_cores", lambda: 3)
    with single_threaded_blas, threaded_blas():
        assert library.get_num_threads() == thread_count() == 3
    assert library.get_num_threads() == 8


def test_an_error_in_a_lane_or_a_lift_restores_the_limit(library):
    with pytest.raises(ZeroDivisionError):
        in_parallel(lambda item: 1 / item, [1, 0])
    with pytest.raises(ZeroDivisionError), single_threaded_blas, threaded_blas():
        raise ZeroDivisionError
    assert library.get_num_threads() == 8


@pytest.mark.parametrize("after", [False, True])
def test_ctrl_c_at_any_call_of_the_library_restores_the_limit(library, monkeypatch, after):
    [limit], calls = hold.blas_limits(), SimpleNamespace(left=0)

    def interrupting(function):
        def call(*arguments):
            calls.left -= 1
            result = function(*arguments) if after or calls.left else None
            if not calls.left:
                raise KeyboardInterrupt
            return result

        return call

    fragile = limit._replace(**{name: interrupting(getattr(limit, name)) for name in ("threads", "set", "setting")})
    monkeypatch.setattr(hold, "blas_limits", lambda: [fragile])
    for fatal in itertools.count(1):
        calls.left = fatal
        try:
            with single_threaded_blas, threaded_blas():
                pass
            break
        except KeyboardInterrupt:
            assert (library.get_num_threads(), single_threaded_blas.depth) == (8, 0)
    assert fatal > 5


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_child_forked_during_fits_has_the_users_limit(library):
    with held_elsewhere(), single_threaded_blas:
        if not (child := os.fork()):
            try:
                seen = [library.get_num_threads(), *in_parallel(lambda _: library.get_num_threads(), [0, 1])]
                os._exit(int([*seen, library.get_num_threads()] != [8, 1, 1, 8]))
            finally:
                os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_lanes_within_lanes_finish_on_a_small_pool(library, monkeypatch):
    with ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(lanes, "_pool", lambda: pool)
        found = in_parallel(lambda tens: in_parallel(lambda ones: tens + ones, range(4)), [10, 20])
    assert found == [[10, 11, 12, 13], [20, 21, 22, 23]]


def test_a_thread_of_mkl_follows_the_process_again_after_a_fit(monkeypatch):
    state = SimpleNamespace(process=8, local=0)

    def set_local(count):
        earlier, state.local = state.local, count
        return earlier

    mkl = SimpleNamespace(MKL_Set_Num_Threads_Local=set_local, MKL_Get_Max_Threads=lambda: state.local or state.process)
    found = limits.limits_of(SimpleNamespace(internal_api="mkl", dynlib=mkl))
    monkeypatch.setattr(hold, "blas_limits", lambda: found)
    with single_threaded_blas:
        assert mkl.MKL_Get_Max_Threads() == 1
    state.process = 3
    assert thread_count() == 3


def test_a_tiny_fit_asks_nothing_of_blas(monkeypatch):
    asked = []
    monkeypatch.setattr(hold, "blas_limits", lambda: asked.append(True) or [])
    PCA(2).fit(TABLE[:150, :4]).transform(TABLE[:1, :4])
    assert not asked
