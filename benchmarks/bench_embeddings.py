"""Fit and scores of real embeddings, beside scikit-learn's default.

python benchmarks/bench_embeddings.py [VECTORS.npy]

The targets are for the 250,002 x 768 word vectors of FacebookAI/xlm-roberta-base, saved with numpy.save.
"""

import sys
from functools import partial

import numpy as np
import sklearn.decomposition
from harness import SUBJECT, report, seconds

import eigenlens

CLASSES = {"sklearn": sklearn.decomposition.PCA, SUBJECT: eigenlens.PCA}
TARGETS = {2: 2.5, 10: 2.5, 64: 1.8, 256: 1.3, 0.9: 1.3, None: 1.3}


def main() -> None:
    if len(sys.argv) < 2:
        print("Skipped: give a .npy file of embeddings.")
        return
    vectors = np.load(sys.argv[1])
    for k, target in TARGETS.items():
        for method in "fit", "fit_transform":
            models = {name: kind(k) for name, kind in CLASSES.items()}
            times = {name: seconds(partial(getattr(model, method), vectors)) for name, model in models.items()}
            plan = models[SUBJECT].plan_
            report(f"{method} k={k}", times, target, f"| {plan.route} {plan.precision}")


if __name__ == "__main__":
    main()
