"""What `bench_features.py` times: for each feature, a job for each of its interfaces."""

import pickle
from collections.abc import Iterator
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import feature_peers as peers
import joblib
import numpy as np
import pandas as pd
from bench_combat import batches
from bench_recommend import generated_ratings
from feature_contenders import (
    SCRIPT,
    SKLEARN,
    Cost,
    Job,
    Measured,
    Shape,
    analysed,
    as_csv,
    called,
    command,
    framed,
    has_r_package,
    script,
)
from harness import process_cost
from sklearn import decomposition
from sklearn.covariance import MinCovDet
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

import eigenlens
from eigenlens.pca.choose import RULES

TRAINING_STEPS = 500
SVA = """
folder <- commandArgs(TRUE)[1]
table <- as.matrix(read.csv(file.path(folder, "table.csv"), row.names = 1))
sheet <- read.csv(file.path(folder, "sheet.csv"))
suppressMessages(loadNamespace("sva"))
taken <- system.time(corrected <- suppressMessages(sva::ComBat(table, sheet$batch, model.matrix(~sheet$keep))))
write(taken[[3]], file.path(folder, "seconds"))
write.csv(corrected, file.path(folder, "corrected.csv"))
write.csv(prcomp(t(corrected), rank. = 5)$x, file.path(folder, "scores.csv"))
"""


def analyze(shape: Shape, folder: Path) -> Iterator[Job]:
    table = shape.table()
    frame = framed(table)
    yield from analysed(frame, folder, shape.k, "pca")
    yield Job(
        "analyze, all defaults", partial(eigenlens.analyze, frame), SCRIPT, partial(peers.analysed, "pca", frame, 0.9)
    )
    theirs = partial(peers.analysed, "pca", pd.DataFrame(table), shape.k)
    yield Job("analyze, array", partial(eigenlens.analyze, table, k=shape.k, scale="unit"), SCRIPT, theirs)


def statistics(shape: Shape, _: Path) -> Iterator[Job]:
    """What `analyze` does for each label, and on request."""
    table, rng = shape.table(), np.random.default_rng(shape.seed)
    labels = {f"label{j}": np.char.add("level", rng.integers(10, size=shape.n).astype(str)) for j in range(shape.k)}
    yield Job("k labels", partial(eigenlens.analyze, framed(table).assign(**labels), k=3))
    yield Job("varimax", partial(eigenlens.analyze, table, k=shape.k, varimax=True))
    yield Job("bootstrap", partial(eigenlens.analyze, table, k=shape.k, bootstrap=50))


def project(shape: Shape, folder: Path) -> Iterator[Job]:
    frame = framed(shape.table())
    ours = eigenlens.analyze(frame[:2000], k=shape.k, scale="unit")
    theirs = peers.model_named("pca", shape.k, shape.p).fit(frame[:2000].select_dtypes("number"))
    for name, rows in ("frame", frame), ("one row", frame[:1]):
        yield Job(name, partial(eigenlens.project, ours, rows), SCRIPT, partial(peers.placed, theirs, rows))
    path, saved, pickled = as_csv(frame, folder / "table.csv"), folder / "model.npz", folder / "model.pickle"
    ours.save(saved)
    pickled.write_bytes(pickle.dumps(theirs))
    yield Job("command", command(folder, "project", saved, path), SCRIPT, script("project", path, pickled))


def rules(shape: Shape, _: Path) -> Iterator[Job]:
    table = shape.table()
    for rule in RULES:
        if rule != "mle" or shape.n >= shape.p < 500:  # scikit-learn's takes the cube of the columns, in Python
            same = {"mle": "mle", "cumulative": 0.9}.get(rule)
            theirs = same and partial(decomposition.PCA(same).fit, table)
            yield Job(rule, partial(eigenlens.PCA(rule).fit, table), SKLEARN, theirs)


def incremental(shape: Shape, _: Path) -> Iterator[Job]:
    def in_batches(kind: type, reading: bool = False) -> Any:
        model = kind(shape.k)
        for batch in np.array_split(table, max(shape.n // 1000, 3)):
            model.partial_fit(batch)
            if reading:
                model.transform(batch)
        return model.components_

    table, kinds = shape.table(), (eigenlens.IncrementalPCA, decomposition.IncrementalPCA)
    for name, reading in ("partial_fit", False), ("partial_fit, transform", True):
        yield Job(name, partial(in_batches, kinds[0], reading), SKLEARN, partial(in_batches, kinds[1], reading))
    calls = (
        ("fit", table),
        ("transform", table),
        ("transform, one row", table[:1]),
        ("fit, frame", framed(table).iloc[:, :-1]),
    )
    yield from called(kinds[0](shape.k), SKLEARN, kinds[1](shape.k), *calls)


def scan(shape: Shape, folder: Path) -> Iterator[Job]:
    table = shape.table()
    frame = framed(table)
    np.save(folder / "table.npy", table)
    frame.to_parquet(folder / "table.parquet")
    path = as_csv(frame, folder / "table.csv")
    readers = {
        ".npy": np.load,
        ".parquet": lambda path: pd.read_parquet(path).select_dtypes("number"),
        ".csv": lambda path: pd.read_csv(path).select_dtypes("number"),
    }
    for suffix, read in readers.items():
        file = path.with_suffix(suffix)
        yield Job(
            f"fit, {suffix}",
            lambda file=file: eigenlens.PCA(shape.k).fit(eigenlens.scan(file)),
            SCRIPT,
            lambda file=file, read=read: decomposition.PCA(shape.k).fit(read(file)),
        )


def kernel(shape: Shape, folder: Path) -> Iterator[Job]:
    table = shape.table()
    ours = eigenlens.KernelPCA(shape.k, kernel="rbf")
    theirs = decomposition.KernelPCA(shape.k, kernel="rbf", eigen_solver="arpack", random_state=0)
    calls = ("fit_transform", table), ("transform", table[:1000] / 2), ("transform, one row", table[:1])
    yield from called(ours, "sklearn arpack", theirs, *calls, ("fit, frame", framed(table).iloc[:, :-1]))
    yield from analysed(framed(table), folder, shape.k, "kernel", method="kernel")


def classes(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(shape.seed)
    labels = rng.permutation(shape.n) % shape.k
    return shape.table() + rng.normal(0, 0.02, (shape.k, shape.p))[labels], labels


def lda(shape: Shape, folder: Path) -> Iterator[Job]:
    table, labels = classes(shape)
    solver = "eigen" if shape.n > shape.p and shape.k < 200 else "svd"  # the quicker of those that can transform
    calls = [("fit", table, labels), ("fit_transform", table, labels), ("predict", table), ("predict_proba", table)]
    calls += [("transform", table), ("predict, one row", table[:1])]
    ours, theirs, peer = eigenlens.LDA(), LinearDiscriminantAnalysis(solver), f"sklearn {solver}"
    yield from called(ours, peer, theirs, *calls)
    frame = framed(table, labels)
    yield from called(ours, peer, theirs, ("fit, frame", frame.iloc[:, :-1], frame["group"]))
    yield from analysed(frame, folder, 2, "lda", method="lda", label="group", scale=None)


def probabilistic(shape: Shape, folder: Path) -> Iterator[Job]:
    """A tenth of the cells are missing. In the second table all but three components are noise."""
    rng, model, installed = (
        np.random.default_rng(shape.seed),
        eigenlens.ProbabilisticPCA(shape.k),
        find_spec("statsmodels"),
    )
    gaps = np.where(rng.random(shape[:2]) < 0.1, np.nan, 0)
    noisy = rng.normal(size=(shape.n, 3)) @ rng.normal(size=(3, shape.p)) + rng.normal(size=shape[:2]) + gaps
    table = shape.table() + gaps
    for name, cells in ("fit, impute", table), ("fit, impute, rank 3", noisy):
        theirs = installed and partial(peers.fill_em, cells, shape.k)
        yield Job(name, lambda cells=cells: model.fit(cells).impute(cells), "statsmodels", theirs)
    yield from called(model, "", None, ("fit", table), ("transform", table), ("fit, frame", pd.DataFrame(table)))
    yield from analysed(framed(table), folder, shape.k, installed and "probabilistic", "statsmodels")


def robust(shape: Shape, folder: Path) -> Iterator[Job]:
    table = shape.table()
    table[::10] += 1
    # Robust covariance is the nearest that scikit-learn has, and needs more rows than columns.
    theirs = MinCovDet(random_state=0) if shape.n > shape.p else None
    calls = ("fit", table), ("transform", table), ("is_outlier", table)
    yield from called(eigenlens.RobustPCA(shape.k), "MinCovDet", theirs, *calls)
    yield Job("fit, frame", partial(eigenlens.RobustPCA(shape.k).fit, pd.DataFrame(table)))
    yield from analysed(framed(table), folder, shape.k, None, method="robust")


def autoencoder(shape: Shape, folder: Path) -> Iterator[Job]:
    """Both take the same number of Adam steps, on layers of the same widths."""
    if not find_spec("torch"):
        return
    table, ours = np.tanh(4 * shape.table()), eigenlens.Autoencoder(shape.k, max_steps=TRAINING_STEPS)
    seen = table[: 128 * TRAINING_STEPS]
    epochs = round(TRAINING_STEPS / -(-len(seen) // 128))
    widths = (*ours.hidden, shape.k, *ours.hidden[::-1])
    theirs = MLPRegressor(hidden_layer_sizes=widths, batch_size=128, max_iter=epochs, n_iter_no_change=epochs)
    yield from called(ours, "MLPRegressor", theirs, ("fit", table, table), ("transform", table))
    yield from analysed(framed(table), folder, shape.k, None, method="autoencoder", max_steps=TRAINING_STEPS)


def faces(shape: Shape, folder: Path) -> Iterator[Job]:
    """Ten images of each person."""
    from PIL import Image

    side = round(shape.p**0.5)
    table, people = classes(shape._replace(p=side * side, k=shape.n // 10))
    pixels = (128 + 800 * table).clip(0, 255).astype(np.uint8)
    theirs = make_pipeline(decomposition.PCA(shape.k), KNeighborsClassifier(1))
    calls = ("fit", pixels, people), ("predict", pixels), ("predict, one row", pixels[:1])
    yield from called(eigenlens.Eigenfaces(shape.k), "PCA + 1-NN", theirs, *calls)
    for number, (image, person) in enumerate(zip(pixels, people, strict=True)):
        (place := folder / "people" / f"p{person}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.reshape(side, side)).save(place / f"{number}.pgm")
    yield Job("command", command(folder, "faces", folder / "people", "-k", shape.k))


def recommend(shape: Shape, folder: Path) -> Iterator[Job]:
    """Each user has rated 50 items on average."""
    ratings, installed = generated_ratings(shape.n // 50, shape.p, shape.n, shape.seed), find_spec("surprise")
    ours = eigenlens.Recommender().fit(ratings.user, ratings.item, ratings.rating)
    theirs = cache(partial(peers.surprise_model, ratings))
    yield Job(
        "fit",
        partial(ours.fit, ratings.user, ratings.item, ratings.rating),
        "Surprise",
        installed and theirs.__wrapped__,
    )
    if shape.n < 100_000:
        pairs, items = ratings[::10], ratings.item.unique().tolist()

        def best_for(user: int) -> list[int]:
            return sorted(items, key=lambda item: -theirs().predict(user, item).est)[:10]

        def predicted() -> list[float]:
            return [theirs().predict(*pair).est for pair in zip(pairs.user, pairs.item, strict=True)]

        yield Job("predict", partial(ours.predict, pairs.user, pairs.item), "Surprise", installed and predicted)
        user = int(ratings.user[0])
        yield Job("recommend", partial(ours.recommend, user, 10), "Surprise", installed and partial(best_for, user))
    ratings.to_csv(path := folder / "ratings.csv", index=False)
    yield Job("command", command(folder, "recommend", path), "Surprise", installed and script("recommend", path, 0))


def combat(shape: Shape, folder: Path) -> Iterator[Job]:
    table, sheet = batches(*shape[:4])
    sheet = sheet.astype(str).radd("level").set_axis([f"x{i}" for i in range(shape.n)])
    path = as_csv(framed(table.T).iloc[:, :-1], folder / "table.csv")
    sheet.to_csv(folder / "sheet.csv", index_label="sample")
    whole = cache(lambda: Cost(*process_cost(["Rscript", "-e", SVA, folder])))
    timed = Measured(lambda: whole() and Cost(float((folder / "seconds").read_text()), None))
    call = timed if has_r_package("sva") else None
    frame = pd.DataFrame(table, sheet.index).add_prefix("g")
    for name, values in ("array", table), ("frame", frame):
        yield Job(name, partial(eigenlens.combat, values, sheet.batch, sheet.keep), "sva", call)
    yield Job("analyze", partial(eigenlens.analyze, frame.join(sheet), k=5, batch="batch", keep="keep"))
    flags = "--samples", folder / "sheet.csv", "--batch", "batch", "--keep", "keep", "-k", 5
    yield Job("command", command(folder, path, *flags), "R with sva", call and Measured(whole))


def compress(shape: Shape, folder: Path) -> Iterator[Job]:
    table = shape._replace(dtype=np.float32).table()
    yield Job("compress", partial(eigenlens.compress, table, 0.9))
    model = eigenlens.compress(table[:10_000], 0.9)
    theirs = decomposition.PCA(model.n_components).fit(table[:10_000])
    for name, rows in ("transform", table), ("transform, one row", table[:1]):
        yield Job(
            name,
            partial(model.transform, rows),
            SKLEARN,
            lambda rows=rows: normalize(theirs.transform(normalize(rows))),
        )
    np.save(path := folder / "table.npy", table)
    yield Job("command", command(folder, "compress", path, "--recall", 0.9))


def explain(shape: Shape, folder: Path) -> Iterator[Job]:
    frame = framed(shape.table()).iloc[:, :-1]
    yield Job("text", lambda: str(eigenlens.explain(frame)))
    yield Job("page", lambda: eigenlens.explain(frame).save(folder / "steps.html"))
    yield Job("command", command(folder, "explain", as_csv(frame, folder / "table.csv")))


def report(shape: Shape, folder: Path) -> Iterator[Job]:
    analysis = eigenlens.analyze(framed(shape.table()), k=shape.k)
    yield Job("page", partial(analysis.report, folder / "report.html"))
    yield Job("terminal", partial(str, analysis))
    yield Job("to_dict", analysis.to_dict)


def saving(shape: Shape, folder: Path) -> Iterator[Job]:
    """Beside joblib, which scikit-learn's manual suggests."""
    table, saved, dumped = shape.table(), folder / "model.npz", folder / "model.joblib"
    ours, theirs = eigenlens.PCA(shape.k).fit(table), decomposition.PCA(shape.k).fit(table)
    analysis = eigenlens.analyze(framed(table), k=shape.k, samples_in="rows")
    for name, model, peer in ("estimator", ours, theirs), ("analysis", analysis, None):
        save, dump = partial(model.save, saved), peer and partial(joblib.dump, peer, dumped)
        for write in filter(None, (save, dump)):
            write()
        yield Job(f"save, {name}", save, "joblib", dump)
        yield Job(f"load, {name}", partial(eigenlens.load, saved), "joblib", peer and partial(joblib.load, dumped))
