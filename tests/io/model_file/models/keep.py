"""Writes the model files that are missing: run it for a new format or kind. A kept file is never written again."""

import pkgutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import eigenlens

HERE = Path(__file__).parent
NEW = HERE / "new.csv"
# A model is kept in the first format that has it, and again in each format that changes its shape.
KEPT_AGAIN = {2: {"analysis"}}


def answers(model):
    """What a user asks of this kind of model, as a table of numbers."""
    if isinstance(model, eigenlens.Recommender):
        return model.predict(["u1", "u2", "stranger"], [3, 4, 5])[None]
    if hasattr(model, "variants"):
        return model.transform(some_genotypes(1))
    if hasattr(model, "correction"):
        rows = np.sin(np.arange(12.0)).reshape(3, 4)
        return model.correction.apply(rows, [0, 1, 1], {"keep": ["a", "a", "b"]})
    if hasattr(model, "preparation") and "q1" in model.preparation.columns:
        return model.transform(some_answers(1))
    if isinstance(model, eigenlens.PCA) or hasattr(model, "preparation"):
        return np.asarray(eigenlens.project(model, NEW).scores)
    if hasattr(model, "identify"):
        matches = model.identify(np.arange(60.0).reshape(2, 6, 5))
        return np.column_stack([matches.distance, matches.person, matches.known])
    if not hasattr(model, "feature_names_in_"):
        return model.transform(np.sin(np.arange(3.0 * model.n_features_in_)).reshape(3, -1))
    scores = np.asarray(model.transform(pd.read_csv(NEW)[model.feature_names_in_].dropna()))
    return np.hstack([scores, model.inverse_transform(scores)]) if hasattr(model, "inverse_transform") else scores


def some_genotypes(seed):
    return np.rint(1 + np.sin(np.outer(np.arange(12) + seed / 2, np.arange(1, 41))))


def some_answers(seed):
    words = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])
    points = np.rint(2 + 2 * np.sin(np.outer(np.arange(12) + seed / 2, np.arange(1, 5)))).astype(int)
    return pd.DataFrame(words[points], columns=["q1", "q2", "q3", "q4"])


def makers():
    penguins = pd.read_csv(eigenlens.example_path())
    penguins.loc[::20, "bill_depth_mm"] = np.nan
    few = penguins.iloc[::4, :6].drop(columns="island")
    whole = few.dropna()
    X, species = whole.iloc[:, 1:], whole["species"]
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(6), 5)
    images = rng.uniform(40, 200, (6, 6, 5))[who] + rng.normal(0, 5, (30, 6, 5))
    users, items = np.nonzero(rng.random((40, 30)) < 0.6)
    ratings = (3 + rng.normal(size=(40, 2)) @ rng.normal(size=(2, 30))).clip(1, 5).round()[users, items]
    vectors = rng.normal(size=(400, 16)) * 0.6 ** np.arange(16)

    def analysis(table=few, **options):
        return lambda: eigenlens.analyze(table, k=2, **options).model

    def sparse_analysis():
        from anndata import AnnData
        from scipy.sparse import csr_matrix

        rows = penguins.dropna().rename(index=str)
        table = AnnData(csr_matrix(rows[X.columns]), rows[["year"]], pd.DataFrame(index=X.columns))
        return analysis(table, normalize=True, batch="year", top_variable=3)()

    def with_selections():
        """These steps are saved only after one that needs every feature. Here each keeps all four."""
        model, everything = analysis(normalize=True)(), np.arange(4)
        names = "enough_reads", "enough_values", "steady_in_controls", "marked_genes", "variable_genes"
        steps = [pkgutil.resolve_name(eigenlens.catalogue.STEPS[name])(everything) for name in names]
        return replace(model, preparation=replace(model.preparation, steps=(*steps, *model.preparation.steps)))

    return {
        "analysis": analysis(penguins, log=True, batch="year", keep="species", scale="unit"),
        "analysis_top": analysis(normalize=True, top_variable=3),
        **{f"analysis_{name}": analysis(recipe=name) for name in ("rnaseq", "metabolomics", "composition")},
        "analysis_proteomics": analysis(recipe="proteomics", fill="low"),
        "analysis_spectra": analysis(snv=True, derivative=1, window=3),
        "analysis_selections": with_selections,
        "analysis_changes": analysis(changes="returns"),
        "analysis_reversed": analysis(composite=True, reverse="bill_depth_mm"),
        "analysis_sparse": sparse_analysis,
        "analysis_usual": analysis(penguins, batch="year", keep="species"),
        **{f"analysis_{name}": analysis(method=name) for name in ("robust", "kernel", "autoencoder")},
        "analysis_lda": analysis(method="lda", label="species"),
        "analysis_screen": analysis(method="lda", label="species"),
        "analysis_mixed": analysis(penguins, method="mixed"),
        "analysis_survey": analysis(some_answers(0)),
        "genotypes": analysis(some_genotypes(0), recipe="genotypes"),
        "pca": lambda: eigenlens.PCA(2, scale=True, whiten=True).fit(penguins.iloc[:, 2:6].dropna()),
        "incremental": lambda: eigenlens.IncrementalPCA(2).partial_fit(X[:40]).partial_fit(X[40:]),
        "probabilistic": lambda: eigenlens.ProbabilisticPCA(2).fit(few.iloc[:, 1:].dropna(how="all")),
        "robust": lambda: eigenlens.RobustPCA(2).fit(X),
        "kernel": lambda: eigenlens.KernelPCA(2, kernel="rbf", gamma=1e-6, fit_inverse_transform=True).fit(X),
        "lda": lambda: eigenlens.LDA().fit(X, species),
        "autoencoder": lambda: eigenlens.Autoencoder(2, hidden=(8,), scale=True, max_steps=100).fit(X),
        "eigenfaces": lambda: eigenlens.Eigenfaces().fit(images, who),
        "faces_command": lambda: eigenlens.Eigenfaces(6, method="fisher").fit(images, who).model_,
        "recommender": lambda: eigenlens.Recommender().fit([f"u{user}" for user in users], items, ratings),
        "compression": lambda: eigenlens.compress(vectors, 0.9),
        "combat": lambda: eigenlens.combat(vectors[:12, :4], [0, 1] * 6, [*"aab"] * 4, full_output=True),
    }


if __name__ == "__main__":
    # Not at the top, since ../pickles/keep.py runs the functions above under released versions.
    from eigenlens.io.model_file import save
    from eigenlens.io.model_file.migrations import FORMAT_VERSION

    for name, make in makers().items():
        path = HERE / f"{name}-{FORMAT_VERSION}.npz"
        is_new = not any(HERE.glob(f"{name}-*.npz"))
        if is_new or (name in KEPT_AGAIN.get(FORMAT_VERSION, ()) and not path.exists()):
            model = make()
            np.savetxt(path.with_suffix(".txt"), answers(model))
            save(model, path)
