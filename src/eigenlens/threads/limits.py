"""How to read and set the thread limit of each BLAS library in this process.

threadpoolctl finds the libraries, but its setters do not suit a limit that one thread lowers and another restores:

- From 3.8, the first thread to set OpenBLAS's limit owns it, and every other thread is ignored without a word.
- Up to 3.6 it sets MKL and OpenMP builds for the whole process. Later versions set them for the calling thread.

So OpenBLAS and MKL are called directly, in the same way under every version.
"""

import threading
from collections.abc import Callable
from ctypes import c_int
from functools import cache, partial
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from threadpoolctl import LibController

# NumPy's and SciPy's wheels each rename OpenBLAS's functions.
OPENBLAS_PREFIXES, OPENBLAS_SUFFIXES = ("", "scipy_"), ("", "64_", "_64")
OPENBLAS_WAS_SET = "blas_is_num_threads_set_explicitly"
FIRST_PER_THREAD_VERSION = (3, 7)  # of threadpoolctl
MKL_FOLLOWS_THE_PROCESS = 0


class Limit(NamedTuple):
    threads: Callable[[], int]  # how many threads a call from this thread may use
    set: Callable[[int], object]
    setting: Callable[[], int]  # what `set` must be given to put the limit back as it is now
    per_thread: bool
    applies: Callable[[], bool] = lambda: True


def blas_limits() -> list[Limit]:
    """Those that are in force just now."""
    return [limit for limit in _all_limits() if limit.applies()]


@cache
def _all_limits() -> list[Limit]:
    import scipy.linalg  # noqa: F401 - SciPy brings its own BLAS, which must be loaded to be found
    from threadpoolctl import ThreadpoolController

    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    return [limit for library in libraries if library.num_threads for limit in limits_of(library)]


def limits_of(library: "LibController") -> list[Limit]:
    functions = library.dynlib
    if library.internal_api == "mkl" and hasattr(functions, "MKL_Set_Num_Threads_Local"):
        set_local = functions.MKL_Set_Num_Threads_Local
        return [Limit(functions.MKL_Get_Max_Threads, set_local, partial(_mkl_setting, set_local), per_thread=True)]
    for prefix, suffix in product(OPENBLAS_PREFIXES, OPENBLAS_SUFFIXES) if library.internal_api == "openblas" else ():
        if set_count := getattr(functions, f"{prefix}openblas_set_num_threads{suffix}", None):
            count = getattr(functions, f"{prefix}openblas_get_num_threads{suffix}")
            own = Limit(count, set_count, count, per_thread=False)
            uses_openmp = library.threading_layer == "openmp" and hasattr(functions, "omp_set_num_threads")
            return _under_openmp(library, own) if uses_openmp else [own]
    return [_of_unknown_scope(library.get_num_threads, library.set_num_threads)]


def _under_openmp(library: "LibController", own: Limit) -> list[Limit]:
    """OpenBLAS built on OpenMP follows OpenMP's limit, and not its `own`.

    From 0.3.34 that turns round for good once its own has been set. A product then hangs if OpenMP's is the lower.
    """
    from threadpoolctl import __version__

    functions = library.dynlib
    openmp = _of_unknown_scope(functions.omp_get_max_threads, functions.omp_set_num_threads)
    if not hasattr(functions, OPENBLAS_WAS_SET):
        # The user's limit is in whichever of the two their threadpoolctl sets.
        return [openmp._replace(threads=lambda: min(openmp.threads(), library.get_num_threads()))]
    only_read = openmp._replace(set=lambda _: None)
    if tuple(map(int, __version__.split(".")[:2])) < FIRST_PER_THREAD_VERSION:
        return [own, only_read]  # any `threadpool_limits` would turn it round, perhaps in the middle of a fit
    was_set = c_int.in_dll(functions, OPENBLAS_WAS_SET)
    once_set = [limit._replace(applies=lambda: bool(was_set.value)) for limit in (own, only_read)]
    return [openmp._replace(applies=lambda: not was_set.value), *once_set]


def _mkl_setting(set_local: Callable[[int], int]) -> int:
    """A thread that had no limit of its own must be left with none, or it would ignore later limits on the process."""
    setting = set_local(MKL_FOLLOWS_THE_PROCESS)  # MKL tells it only on being given another
    set_local(setting)
    return setting


def _of_unknown_scope(count: Callable[[], int], set_count: Callable[[int], object]) -> Limit:
    """For OpenMP, BLIS and FlexiBLAS the scope depends on the build. So set the limit in another thread, and look."""
    before = count()
    other_thread = threading.Thread(target=set_count, args=(1 if before > 1 else 2,))
    try:
        other_thread.start()
        other_thread.join()
        per_thread = count() == before
    except RuntimeError:  # no thread can be started, so the scope does not matter
        per_thread = False
    finally:
        if count() != before:
            set_count(before)
    return Limit(count, set_count, count, per_thread)
