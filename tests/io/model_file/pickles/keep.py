"""`python keep.py NAME` pickles a model of every kind with its answers. A kept file is never written again.

It uses only public names, so it runs under any release. 0.2.0 and after-0.2.0 named classes by their modules, and
kinds-1 names kinds, in format 1.
"""

import pickle
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

import eigenlens

HERE = Path(__file__).parent
ROWS = np.arange(36)
CLASSES = ROWS % 3
X = np.sin(np.outer(ROWS + 1, [1.0, 2.3, 3.7, 5.1])) * [4, 3, 2, 1] + CLASSES[:, None] + 8
WITH_GAPS = np.where(np.arange(X.size).reshape(X.shape) % 13 == 5, np.nan, X)
TABLE = pd.DataFrame(X, columns=[*"abcd"]).assign(day=[*"MT"] * 18, group=[*"xyz"] * 12)
TABLE_WITH_GAPS = TABLE.assign(**dict(zip("abcd", WITH_GAPS.T, strict=True)))
IMAGES = (100 + 40 * np.sin(np.outer(CLASSES + 1, np.arange(12))) + np.tile(X, 3)).reshape(-1, 4, 3)[:12]


def answers(name, model):
    """What a user asks of this model, as an array."""
    match name.partition("_")[0]:
        case "analysis":
            return np.asarray(eigenlens.project(model, TABLE_WITH_GAPS if name.endswith("gaps") else TABLE).scores)[:8]
        case "combat":
            return model.correction.apply(X, ROWS % 2, {"keep": CLASSES})[:8]
        case "recommender":
            return model.predict(["u1", "u2", "stranger"], [1, 2, 3])
        case "faces":
            return model.identify(IMAGES + 3).distance
    return model.transform(WITH_GAPS if name == "probabilistic" else X)[:8]


def models():
    def analysis(table=TABLE, **options):
        return eigenlens.analyze(table, k=2, **options).model

    users, items = np.nonzero(np.sin(np.outer(np.arange(1, 25), np.arange(1, 19))) < 0.7)
    ratings = np.round(3 + 2 * np.sin(users) * np.cos(items))
    vectors = np.random.default_rng(0).normal(size=(400, 4)) * [1, 1, 1, 0.001]
    return {
        "pca": eigenlens.PCA(2, scale=True, whiten=True).fit(X),
        "incremental": eigenlens.IncrementalPCA(2).partial_fit(X[:20]).partial_fit(X[20:]),
        "probabilistic": eigenlens.ProbabilisticPCA(2).fit(WITH_GAPS),
        "robust": eigenlens.RobustPCA(2).fit(X),
        "kernel": eigenlens.KernelPCA(2, kernel="rbf", fit_inverse_transform=True).fit(X[:12]),
        "lda": eigenlens.LDA().fit(X, CLASSES),
        "autoencoder": eigenlens.Autoencoder(2, hidden=(4,), max_steps=20).fit(X),
        "faces": eigenlens.Eigenfaces(3).fit(IMAGES, CLASSES[:12]),
        "recommender": eigenlens.Recommender(2).fit([f"u{user}" for user in users], items, ratings),
        "compression": eigenlens.compress(vectors, 0.9),
        "combat": eigenlens.combat(X, ROWS % 2, CLASSES, full_output=True),
        "analysis_steps": analysis(normalize=True, log=True, batch="day", keep="group", top_variable=3),
        "analysis_gaps": analysis(TABLE_WITH_GAPS),
        "analysis_robust": analysis(method="robust"),
        "analysis_kernel": analysis(method="kernel"),
    }


if __name__ == "__main__":
    # Asking first fills the models' caches, which users' pickles hold too.
    kept = {name: (model, answers(name, model)) for name, model in models().items()}
    with (HERE / f"{sys.argv[1]}.pickle").open("xb") as file:
        pickle.dump(kept, file, protocol=4)
    pipeline = make_pipeline(eigenlens.PCA(3), eigenlens.LDA()).fit(X, CLASSES)
    joblib.dump({"pipeline": (pipeline, answers("pipeline", pipeline))}, HERE / f"{sys.argv[1]}.joblib")
