"""Fitting and imputing 20,000 x 200 with 10% of the cells missing, against statsmodels' fill-em.

python benchmarks/bench_missing.py [COMPLETE_TABLE.npy]
"""

import sys
from importlib.util import find_spec

import numpy as np
from harness import power_law, report, seconds

import eigenlens

K = 10


def compare(name: str, table: np.ndarray) -> None:
    hidden = np.random.default_rng(1).random(table.shape) < 0.1
    gappy, errors = np.where(hidden, np.nan, table), {}

    def score(tool: str, filled: np.ndarray) -> None:
        errors[tool] = np.sqrt(np.mean((filled[hidden] - table[hidden]) ** 2))

    case = f"missing cells {table.shape[0]:,} x {table.shape[1]}, k={K}, {name}"
    eigenlens.ProbabilisticPCA(K).fit(gappy)  # loads and compiles what it needs
    times = {"eigenlens": seconds(lambda: score("eigenlens", eigenlens.ProbabilisticPCA(K).fit(gappy).impute(gappy)))}
    if not find_spec("statsmodels"):
        print(f"{case}: {times['eigenlens'] * 1e3:.2f} ms. statsmodels is skipped: it is not installed.")
        return
    from statsmodels.multivariate.pca import PCA

    # The target is set against its default, svd. The other method is quicker, and shown for fairness.
    for method, target in ("svd", 5), ("eig", None):

        def fill_em(method: str = method) -> None:
            score(method, PCA(gappy, K, standardize=False, missing="fill-em", method=method).projection)

        both = times | {f"fill-em {method}": seconds(fill_em)}
        report(case, both, target, note=f"RMSE {errors['eigenlens']:.5f} against {errors[method]:.5f}")


def main() -> None:
    if len(sys.argv) == 2:
        compare("given", np.load(sys.argv[1]))
        return
    rng = np.random.default_rng(0)
    compare("low rank", rng.normal(size=(20_000, K)) @ rng.normal(size=(K, 200)) + rng.normal(size=(20_000, 200)))
    compare("power law", power_law(20_000, 200))


if __name__ == "__main__":
    main()
