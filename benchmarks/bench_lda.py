"""LDA of 200,000 x 200 in 10 classes, against those of scikit-learn's solvers that can transform."""

from functools import partial

import numpy as np
from harness import power_law, report, seconds
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import eigenlens


def main() -> None:
    rng = np.random.default_rng(0)
    labels = rng.integers(10, size=200_000)
    table = power_law(200_000, 200) + rng.normal(0, 0.02, (10, 200))[labels]
    models = {"eigenlens": eigenlens.LDA(), **{name: LinearDiscriminantAnalysis(name) for name in ("eigen", "svd")}}
    for call in "fit", "fit_transform":
        times = {name: seconds(partial(getattr(model, call), table, labels)) for name, model in models.items()}
        error = np.abs(
            models["eigenlens"].explained_variance_ratio_ / models["svd"].explained_variance_ratio_ - 1
        ).max()
        report(f"LDA 200,000 x 200, 10 classes, {call}", times, target=4, note=f"shares within {error:.0e}")


if __name__ == "__main__":
    main()
