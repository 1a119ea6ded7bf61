"""How much of a fit runs on one thread, and the most that 16 cores could therefore gain over one.

python benchmarks/bench_cores.py [WORKLOAD ...]

The work is cut for 16 threads, so that merging costs what it would there, but its parts run one after another.
Whatever lies outside them counts as serial, LAPACK too. Memory bandwidth and the GIL can only lower the figure.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import wraps
from typing import Any

from bench_engine import WORKLOADS
from threadpoolctl import threadpool_limits

import eigenlens
from eigenlens.blocks.moments import Moments
from eigenlens.solvers import eigen
from eigenlens.solvers.lanczos.basis import Basis
from eigenlens.threads import as_lane, lanes

CORES = 16
SERIAL_PARTS = {
    "merging": [(Moments, "merge")],
    "Lanczos' upkeep": [(Basis, "grow"), (Basis, "estimates")],
    "eigh": [(eigen, "dense_eigenpairs")],
}
serial: Counter[str] = Counter()


class Clock:
    """Wall time, less what 16 cores would have saved."""

    saved = 0.0  # by running lanes side by side
    in_lanes = 0.0

    def run_lanes(self, run: Callable[[int], None], count: int, _: object) -> None:
        saved, in_lanes, start = self.saved, self.in_lanes, time.perf_counter()
        for lane in range(count):
            run(lane)
        elapsed = time.perf_counter() - start
        self.saved = saved + elapsed - (elapsed - (self.saved - saved)) / count
        self.in_lanes = in_lanes + elapsed

    def counting(self, part: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def counted(*arguments: Any) -> Any:
            start, in_lanes = time.perf_counter(), self.in_lanes
            result = function(*arguments)
            serial[part] += time.perf_counter() - start - (self.in_lanes - in_lanes)
            return result

        return counted


def main() -> None:
    clock = Clock()
    lanes._run_lanes = clock.run_lanes
    for part, places in SERIAL_PARTS.items():
        for owner, name in places:
            setattr(owner, name, clock.counting(part, getattr(owner, name)))
    for name in sys.argv[1:] or list(WORKLOADS)[1:]:
        make, k, _, _ = WORKLOADS[name]
        table, model, times = make(), eigenlens.PCA(k, scale=name == "standardised"), {}
        for threads in 1, 1, CORES, CORES:  # the first of each warms up
            serial.clear()
            clock.saved = clock.in_lanes = 0.0
            with threadpool_limits(1), as_lane(threads):
                start = time.perf_counter()
                model.fit_transform(table)
                elapsed = time.perf_counter() - start
            times[threads] = elapsed - clock.saved
        parts = ", ".join(f"{part} {seconds * 1e3:.0f}" for part, seconds in serial.most_common())
        print(
            f"{name:13} one core {times[1] * 1e3:5.0f} ms, {CORES} cores {times[CORES] * 1e3:4.0f} ms, "
            f"{times[1] / times[CORES]:4.1f}x | serial {(elapsed - clock.in_lanes) * 1e3:.0f} ms: {parts}",
            flush=True,
        )


if __name__ == "__main__":
    main()
