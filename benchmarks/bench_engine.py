"""Fit and get the scores, on twelve kinds of table, beside the fastest peer that keeps the accuracy promise.

python benchmarks/bench_engine.py [WORKLOAD ...]
"""

import importlib.util
import sys
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse.linalg
from harness import SUBJECT, in_fresh_process, power_law, report, seconds
from workloads import is_accurate, log_counts, pixels, residual

DIRECT = ("sklearn", "intelex")
ITERATIVE = ("sklearn", "sklearn arpack", "propack")
# name: (table, n_components, peers, target lead)
WORKLOADS = {
    "tiny": (partial(power_law, 150, 4), 2, DIRECT, 4),
    "narrow": (partial(power_law, 2_000_000, 32), 5, DIRECT, 4),
    "standardised": (lambda: power_law(500_000, 100) * np.logspace(-2, 3, 100), 10, DIRECT, 8),
    "tall": (partial(power_law, 100_000, 768), 20, DIRECT, 3),
    "embeddings": (partial(power_law, 200_000, 768, np.float32), 64, DIRECT, 3),
    "square": (partial(power_law, 10_000, 4_000), 50, ITERATIVE, 6),
    "fraction": (partial(power_law, 6_000, 2_000), 0.75, (*DIRECT, "sklearn covariance_eigh"), 3),
    "wide": (partial(power_law, 500, 100_000), 20, ITERATIVE, 10),
    "sparse": (partial(log_counts, 20_000, 12_000), 50, ("sklearn", "propack"), 8),
    "pixels": (partial(pixels, 70_000, 784), 50, DIRECT, 6),
    "plot": (partial(power_law, 200_000, 768, np.float32), 2, (*DIRECT, "sklearn randomized", "propack"), 3),
    "all": (partial(power_law, 2_400, 2_000), 2_000, (*DIRECT, "sklearn covariance_eigh"), 1.1),
}


def by_propack(table: Any, k: int) -> tuple[Any, Any]:
    as_operator = scipy.sparse.linalg.aslinearoperator
    means = as_operator(np.ones((table.shape[0], 1), table.dtype)) @ as_operator(
        np.asarray(table.mean(axis=0)).reshape(1, -1)
    )
    _, singular, axes = scipy.sparse.linalg.svds(as_operator(table) - means, k, solver="propack", maxiter=30 * k, rng=0)
    return singular[::-1] ** 2 / (table.shape[0] - 1), axes[::-1]


def by_estimator(contender: str, scale: bool, table: Any, k: float) -> tuple[Any, Any]:
    from sklearn.preprocessing import StandardScaler

    library, _, solver = contender.partition(" ")
    module = {"sklearn": "sklearn.decomposition", "intelex": "sklearnex.decomposition"}.get(library, library)
    options: dict[str, Any] = {"svd_solver": solver} if solver else {}
    if scale and contender == SUBJECT:
        options["scale"] = True
    model, by_scaler = importlib.import_module(module).PCA(k, **options), scale and contender != SUBJECT
    model.fit_transform(StandardScaler().fit_transform(table) if by_scaler else table)
    return model.explained_variance_ * (1 - by_scaler / table.shape[0]), model.components_


def measure(name: str, contender: str) -> tuple[float, float, bool]:
    make, k, _, _ = WORKLOADS[name]
    table, scale, answer = make(), name == "standardised", []
    solve = by_propack if contender == "propack" else partial(by_estimator, contender, scale)
    elapsed = seconds(lambda: answer.__setitem__(slice(None), solve(table, k)))
    error = residual(table, *answer, scale=scale)
    return elapsed, error, is_accurate(error, table.dtype)


def main() -> None:
    for name in sys.argv[1:] or WORKLOADS:
        _, _, peers, target = WORKLOADS[name]
        present = [peer for peer in peers if peer != "intelex" or importlib.util.find_spec("sklearnex")]
        results = {contender: in_fresh_process(measure, name, contender) for contender in (*present, SUBJECT)}
        inaccurate = [f"{contender} ({error:.0e})" for contender, (_, error, good) in results.items() if not good]
        rivals = [peer for peer in present if results[peer][2]] or present
        note = f"| error {results[SUBJECT][1]:.0e}" + f" | inaccurate: {', '.join(inaccurate)}" * bool(inaccurate)
        report(name, {contender: results[contender][0] for contender in (*rivals, SUBJECT)}, target, note)


if __name__ == "__main__":
    main()
