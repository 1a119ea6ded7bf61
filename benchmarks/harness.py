"""Timing contenders side by side. Each `bench_*.py` builds its cases from these pieces."""

import multiprocessing
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

SUBJECT = "eigenlens"


def power_law(n: int, p: int, dtype: Any = np.float64, decay: float = 1.0, seed: int = 0) -> np.ndarray:
    """A table whose leading eigenvalues fall as rank**-decay, over noise, with a small mean. 0 gives a flat one."""
    rng = np.random.default_rng(seed)
    table = rng.standard_normal((n, p), dtype=np.float32)
    if decay:
        rank = min(n, p, 300)
        spreads = np.arange(1, rank + 1, dtype=np.float32) ** (-decay / 2)
        directions = np.linalg.qr(rng.standard_normal((p, rank)))[0].T.astype(np.float32)
        table *= spreads[-1] / 2 * min(1, n / p) ** 0.5
        table += rng.standard_normal((n, rank), dtype=np.float32) @ (spreads[:, None] * directions)
    table = table.astype(dtype, copy=False)
    table += rng.uniform(-0.2, 0.2, p).astype(dtype)
    return table


def seconds(run: Callable[[], Any], repeats: int = 3) -> float:
    """The median time of `run` after one warm-up call. A call of over 3 s is timed once."""
    times: list[float] = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        time.sleep(0.1)  # lets the BLAS threads of the last contender stop spinning
        while len(times) <= repeats or sum(times[1:]) < 0.1:
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
            if times[-1] > 3:
                return times[-1]
    return statistics.median(times[1:])


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """The result of a module-level function, away from this process's imports, threads and memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def process_cost(command: Sequence[Any], repeats: int = 1) -> tuple[float, float]:
    """A command's median seconds and peak resident megabytes, on Linux.

    A small process starts it, since a child's peak begins at its parent's size.
    """
    launcher = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
    runs = [
        subprocess.run(launcher, check=True, stdout=subprocess.PIPE, text=True).stdout.split() for _ in range(repeats)
    ]
    return statistics.median(float(run[0]) for run in runs), max(int(run[1]) for run in runs) / 1024


def report(case: str, times: Mapping[str, float], target: float | None = None, note: str = "") -> float:
    """Print one line comparing `times["eigenlens"]` with the fastest of the others, and return the lead."""
    peers = {name: value for name, value in times.items() if name != SUBJECT}
    rival = min(peers, key=peers.__getitem__)
    lead = peers[rival] / times[SUBJECT]
    verdict = "" if target is None else f"target {target:g}x {'met' if lead >= target else 'MISSED'}"
    ours, theirs = f"{times[SUBJECT] * 1e3:10.2f} ms", f"{rival:>14}{peers[rival] * 1e3:10.2f} ms"
    print(f"{case:44}{ours}  {theirs} {lead:6.2f}x  {verdict} {note}".rstrip(), flush=True)
    return lead
