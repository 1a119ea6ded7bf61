"""Our own threads, with BLAS held to one thread while they run.

Threads over row ranges beat threaded BLAS on tall blocks, and BLAS threads that spin after a call would take their
cores. How many to use comes from BLAS's own setting, so a limit set by joblib, Dask or threadpoolctl holds.
"""

from eigenlens.threads.hold import single_threaded_blas
from eigenlens.threads.lanes import (
    WORTH_A_THREAD,
    as_lane,
    even_ranges,
    in_parallel,
    matmul,
    stop_if_cancelled,
    team_size,
    thread_count,
    threaded_blas,
)

__all__ = [
    "WORTH_A_THREAD",
    "as_lane",
    "even_ranges",
    "in_parallel",
    "matmul",
    "single_threaded_blas",
    "stop_if_cancelled",
    "team_size",
    "thread_count",
    "threaded_blas",
]
