"""Every method of `PCA` beside scikit-learn's default, over sizes, storages and spectra.

python benchmarks/bench_estimator.py [GROUP ...]
"""

import argparse
import statistics
import sys
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import sklearn.decomposition
from harness import SUBJECT, power_law, process_cost, report, seconds
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from workloads import is_accurate, log_counts, residual

import eigenlens

CLASSES = {"sklearn": sklearn.decomposition.PCA, SUBJECT: eigenlens.PCA}
SIZES = {"small": (1_000, 20), "usual": (40_000, 90), "large": (400_000, 90)}
STORAGES: dict[str, Callable[[Any], Any]] = {
    "float32": lambda table: table.astype(np.float32),
    "Fortran": np.asfortranarray,
    "integers": lambda table: (table * 100).astype(np.int64),
    "pandas": lambda table: pd.DataFrame(table).add_prefix("c"),
    "Polars": pl.DataFrame,
}


def peak_megabytes(run: Callable[[], Any]) -> float:
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def compare(case: str, runs: dict[str, Callable[[], Any]], note: str = "") -> float:
    times = {name: seconds(run) for name, run in runs.items()}
    peaks = [f"{peak_megabytes(runs[name]):.0f}" if times[name] < 1 else "-" for name in (SUBJECT, "sklearn")]
    return report(case, times, note=f"| MB {' vs '.join(peaks)} {note}")


def compare_fits(case: str, table: Any, k: float | None) -> float:
    theirs = sklearn.decomposition.PCA(k).fit(table)
    error = residual(table, theirs.explained_variance_, theirs.components_)
    plan = eigenlens.PCA(k).fit(table).plan_
    note = f"| {plan.route} {plan.precision}" + (
        "" if is_accurate(error, theirs.components_.dtype) else f" | sklearn off by {error:.0e}"
    )
    case = f"{case} {table.shape[0]}x{table.shape[1]} k={k}"
    return compare(case, {name: lambda kind=kind: kind(k).fit_transform(table) for name, kind in CLASSES.items()}, note)


def methods() -> Iterator[float]:
    for size, shape in SIZES.items():
        table = power_law(*shape)
        for k in 8, None:
            models = {name: kind(k).fit(table) for name, kind in CLASSES.items()}
            calls = [("fit", table), ("transform", table), ("inverse_transform", models[SUBJECT].transform(table))]
            for method, data in [*calls, ("score", table)] + [("transform", table[:1])] * (size == "usual"):
                runs = {name: partial(getattr(model, method), data) for name, model in models.items()}
                yield compare(f"{method} {data.shape[0]}x{shape[1]} k={k}", runs)


def storages() -> Iterator[float]:
    for shape in SIZES.values():
        table = power_law(*shape)
        for name, store in STORAGES.items():
            yield compare_fits(name, store(table), 8)
    for n, p in (1_000, 300), (5_000, 4_000), (40_000, 5_000):
        for layout, dtype in ("csr", np.float32), ("csc", np.float64):
            yield compare_fits(f"{layout} {dtype.__name__}", log_counts(n, p, dtype, 0.03).asformat(layout), 15)


def spectra() -> Iterator[float]:
    for shape in (30_000, 500), (4_000, 3_000), (400, 20_000):
        for name, decay in ("flat", 0), ("steep", 3):
            yield compare_fits(name, power_law(*shape, decay=decay), 12)


def processes() -> Iterator[float]:
    for n, p in (1_000, 20), (100_000, 100), (100_000, 768):
        script = (
            f"import numpy; from {{}} import PCA; PCA(8).fit_transform(numpy.random.default_rng(0).random(({n}, {p})))"
        )
        modules = {"sklearn": "sklearn.decomposition", SUBJECT: SUBJECT}
        times = {
            name: process_cost([sys.executable, "-c", script.format(module)], 3)[0] for name, module in modules.items()
        }
        yield report(f"cold process {n}x{p}", times)
    table = power_law(60_000, 300)
    grid = {"pca__n_components": [5, 10, 20]}
    searches = {
        name: GridSearchCV(make_pipeline(kind(), Ridge()), grid, cv=3, n_jobs=2) for name, kind in CLASSES.items()
    }
    times = {name: seconds(partial(search.fit, table, table[:, 0])) for name, search in searches.items()}
    yield report("GridSearchCV(n_jobs=2) 60000x300", times)


def main() -> None:
    groups = {group.__name__: group for group in (methods, storages, spectra, processes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=", ".join(groups))
    options = parser.parse_args()
    leads = [lead for name in options.groups or groups for lead in groups[name]()]
    mean, slower = statistics.geometric_mean(leads), sum(lead < 1 for lead in leads)
    print(f"{len(leads)} cases: geometric mean {mean:.2f}x, worst {min(leads):.2f}x, {slower} slower")


if __name__ == "__main__":
    main()
