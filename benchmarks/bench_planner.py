"""The planner's choice beside every other route, on both sides of each of its thresholds.

python benchmarks/bench_planner.py
"""

from functools import partial
from typing import Any

import numpy as np
from harness import SUBJECT, power_law, report, seconds
from workloads import log_counts

from eigenlens.blocks.base import FLOAT32
from eigenlens.pca.fit import decompose, tolerance_for
from eigenlens.solvers.planner import Attempt, Problem, exact_attempts, plan_attempts
from eigenlens.sources.inputs import as_source

DENSE = [
    (300, 10, 3), (500, 10, 3), (60, 25, 5), (80, 25, 5), (2_900, 50, 5), (3_100, 50, 5),
    (100_000, 120, 5), (100_000, 200, 5), (30_000, 400, 30), (30_000, 500, 30),
    (8_000, 700, 5), (8_000, 1_200, 5), (8_000, 1_800, 5), (6_000, 2_000, 40), (6_000, 3_000, 40), (5_000, 4_500, 40),
    (150, 60_000, 5), (250, 60_000, 5), (900, 12_000, 5), (1_800, 12_000, 5),
]  # fmt: skip
MID_SIZE = [(15_000, 80, 5), (15_000, 100, 5), (5_000, 250, 10), (1_500, 900, 3)]
SPARSE = [
    (1_000, 300, 2),
    (2_000, 600, 10),
    (50_000, 100, 10),
    (50_000, 300, 10),
    (50_000, 1_000, 10),
    (20_000, 2_000, 100),
    (500, 40_000, 10),
]


def routes(source: Any, k: int) -> dict[str, list[Attempt]]:
    """Each route that could come first, with the exact ones behind it."""
    n, p = source.shape
    wide, order = p > n, min(n, p)
    exact = exact_attempts(wide=wide)
    found = {"direct64": exact} | ({"svd": exact[1:]} if n * p < 10**5 else {})
    if n * p > 10**6:
        found["direct32"] = [exact[0]._replace(precision=FLOAT32), *exact]
    if order > 8 * k + 200:
        tolerance, too_little_for_direct = tolerance_for(0, n * p, source.dtype), 47 * order**2
        found["krylov"] = (
            plan_attempts(Problem(n, p, k, source.dtype, tolerance, too_little_for_direct, source.entries))[0] + exact
        )
    return found


def main() -> None:
    usual = [(partial(power_law, n, p), k) for n, p, k in DENSE]
    usual += [(partial(power_law, n, p, np.float32), k) for n, p, k in DENSE[6::3] + MID_SIZE]
    usual += [(partial(log_counts, n, p), k) for n, p, k in SPARSE]
    # The planner sees only the shape, so a spectrum unlike the usual one can make another route the best.
    flat, steep = ([(partial(power_law, n, p, decay=decay), k) for n, p, k in DENSE[7::2]] for decay in (0, 3))
    for spectrum, cases in ("power law", usual), ("flat", flat), ("steep", steep):
        worst = 1 / min(lead(make(), k) for make, k in cases)
        print(
            f"{spectrum}, {len(cases)} cases: the choice took at most {worst:.2f}x the best route's time (target 1.2x)"
        )


def lead(table: Any, k: int) -> float:
    source = as_source(table)
    run = partial(decompose, source, k, keep_scores=True)
    times = {
        name: seconds(partial(run, attempts=steps)) for name, steps in (routes(source, k) | {SUBJECT: None}).items()
    }
    chosen, kind = run()[0].plan, "sparse" if source.entries else source.dtype.name
    return report(
        f"{kind} {source.shape[0]}x{source.shape[1]} k={k}", times, note=f"| {chosen.route} {chosen.precision}"
    )


if __name__ == "__main__":
    main()
