"""`fit` and `transform` beside scikit-learn's default, on shapes, types, layouts and counts that are drawn at random.

python benchmarks/bench_shapes.py [--seed N] [--cases N] [CASE ...]
"""

import argparse
import statistics
from functools import partial
from typing import Any

import numpy as np
import sklearn.decomposition
from harness import SUBJECT, power_law, report, seconds
from workloads import log_counts

import eigenlens

CLASSES = {"sklearn": sklearn.decomposition.PCA, SUBJECT: eigenlens.PCA}
NOTICEABLE = 5e-3  # seconds of scikit-learn's, under which a call is left out
WIDEST_IN_FULL = 1_500  # the short side, beyond which no case asks for all components


def drawn_case(seed: int, number: int) -> tuple[str, Any, float | None]:
    """A description, a table and its n_components."""
    rng = np.random.default_rng([seed, number])
    cells, ratio = 10 ** rng.uniform(4.5, 7.3), 10 ** rng.uniform(-2.5, 3.5)
    dtype = [np.float64, np.float32][rng.integers(2)]
    layout = rng.choice(["C", "F", "csr", "csc"], p=[0.65, 0.19, 0.08, 0.08])
    cells *= 1 if layout in "CF" else 10
    n, p = max(int((cells * ratio) ** 0.5), 20), max(int((cells / ratio) ** 0.5), 8)
    counts = [2, min(n, p, 200) // 4, 0.8, None]
    if layout in "CF":
        table = np.asarray(power_law(n, p, dtype, rng.uniform(0.5, 1.5), rng.integers(1000)), order=layout)
        k = counts[rng.integers(4 if min(n, p) < WIDEST_IN_FULL else 3)]
    else:
        table, k = log_counts(n, p, dtype, rng.uniform(0.01, 0.08)).asformat(layout), counts[rng.integers(2)]
    return f"{number:3} {n}x{p} {dtype.__name__} {layout} k={k}", table, k


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", nargs="*", type=int, help="only these cases")
    parser.add_argument("--seed", type=int, default=0, help="draws other cases")
    parser.add_argument("--cases", type=int, default=120)
    options = parser.parse_args()
    leads: dict[str, list[float]] = {"fit": [], "transform": []}
    for number in options.numbers or range(options.cases):
        case, table, k = drawn_case(options.seed, number)
        models = {name: kind(k) for name, kind in CLASSES.items()}
        for method, found in leads.items():
            times = {name: seconds(partial(getattr(model, method), table)) for name, model in models.items()}
            if times["sklearn"] > NOTICEABLE:
                plan = models[SUBJECT].plan_
                found.append(report(f"{method[:5]:5} {case}", times, note=f"| {plan.route} {plan.precision}"))
    for method, found in leads.items():
        if found:
            mean, slower = statistics.geometric_mean(found), sum(lead < 1 for lead in found)
            print(f"{method}, {len(found)} cases: geometric mean {mean:.2f}x, worst {min(found):.2f}x, {slower} slower")


if __name__ == "__main__":
    main()
