"""What `bench_features.py` times of the recipes, the tables of a thesis and the file formats."""

import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import field_peers as peers
import numpy as np
import pandas as pd
import pyreadstat
import scipy.spatial.distance
from bench_genotypes import plink_words, write_cohort
from bench_mixed import mixed_table
from bench_recipes import DESEQ2, SCANPY, bulk_counts, cell_counts
from feature_contenders import SCRIPT, Job, Shape, as_flags, command, framed, has_r_package

import eigenlens

PSYCH = """
paths <- commandArgs(TRUE)
table <- read.csv(paths[1], row.names = 1)
fit <- psych::principal(table, as.integer(paths[3]), rotate = "varimax")
print(c(psych::KMO(table)$MSA, psych::cortest.bartlett(cor(table), nrow(table))$p.value))
write.csv(cbind(fit$scores, rank = rank(-fit$scores %*% fit$Vaccounted[4, ])), paths[2])
"""


def beside(peer: Callable[..., Any], frame: pd.DataFrame, folder: Path, k: int, **options: Any) -> Iterator[Job]:
    """`analyze` of a frame, and the command on its file, beside a function of `field_peers.py`."""
    name = "prince" if peer is peers.mixed else SCRIPT
    yield Job("analyze", partial(eigenlens.analyze, frame, k=k, **options), name, partial(peer, frame, k))
    frame.to_csv(path := folder / "table.csv", float_format="%.7g")
    script = [sys.executable, peers.__file__, peer.__name__, path, folder / "theirs.csv", k]
    yield Job("command", command(folder, path, *as_flags({"k": k} | options)), name, script)


def named(values: np.ndarray, heading: str, pattern: str) -> pd.DataFrame:
    """With the features in rows."""
    index = pd.Index([pattern.format(number) for number in range(len(values))], name=heading)
    return pd.DataFrame(values, index).add_prefix("run_")


def intensities(shape: Shape) -> np.ndarray:
    table, rng = shape.table().T, np.random.default_rng(shape.seed)
    logs = rng.normal(24, 2.5, (shape.p, 1)) + table / table.std()
    return np.where(logs > 21.5, 2**logs, 0).round()


def rnaseq(shape: Shape, folder: Path) -> Iterator[Job]:
    frame = named(bulk_counts(shape.p, shape.n, shape.seed), "gene_id", "ENSG{:011}")
    yield Job("analyze", partial(eigenlens.analyze, frame, k=shape.k))
    frame.to_csv(path := folder / "counts.csv")
    theirs = has_r_package("DESeq2") and ["Rscript", "-e", DESEQ2, path, folder / "theirs.csv"]
    yield Job("command", command(folder, path, "-k", shape.k), "DESeq2", theirs or None)


def single_cells(shape: Shape, folder: Path) -> Iterator[Job]:
    if not find_spec("scanpy"):
        return
    import scanpy

    def by_scanpy() -> None:
        copy = scanpy.pp.normalize_total(cells, target_sum=1e4, copy=True)
        scanpy.pp.log1p(copy)
        scanpy.pp.highly_variable_genes(copy, n_top_genes=2000)
        scanpy.pp.pca(copy, n_comps=shape.k)

    cells = cell_counts(shape.n, shape.p, shape.seed)
    yield Job("analyze", partial(eigenlens.analyze, cells, k=shape.k), "scanpy", by_scanpy)
    cells.write_h5ad(path := folder / "cells.h5ad")
    theirs = [sys.executable, "-c", SCANPY, path, folder / "theirs.csv"]
    yield Job("command", command(folder, path, "-k", shape.k), "scanpy", theirs)


def proteomics(shape: Shape, folder: Path) -> Iterator[Job]:
    yield from beside(peers.proteomics, named(intensities(shape), "Protein", "P{:05}"), folder, shape.k)


def metabolomics(shape: Shape, folder: Path) -> Iterator[Job]:
    yield from beside(peers.metabolomics, named(intensities(shape), "Metabolite", "M{}T60"), folder, shape.k)


def composition(shape: Shape, folder: Path) -> Iterator[Job]:
    counts = np.random.default_rng(shape.seed).poisson(intensities(shape) / 2**22)
    yield from beside(peers.composition, named(counts, "OTU", "OTU_{}"), folder, shape.k)


def spectra(shape: Shape, folder: Path) -> Iterator[Job]:
    frame = pd.DataFrame(shape.table().cumsum(axis=1) + 5, columns=[f"nm{900 + 2 * j}" for j in range(shape.p)])
    yield from beside(peers.spectra, frame.add_prefix("s", axis=0), folder, shape.k, snv=True, derivative=1)


def genotypes(shape: Shape, folder: Path) -> Iterator[Job]:
    stem = folder / "cohort"
    ours = [*write_cohort(stem, shape.n, shape.p // 500 * 500), "-k", shape.k]
    yield Job("analyze", partial(eigenlens.analyze, stem.with_suffix(".bed"), k=shape.k))
    yield Job("command", ours, "plink2", shutil.which("plink2") and ["plink2", *plink_words(stem, shape.k)])


def thesis(shape: Shape, folder: Path) -> Iterator[Job]:
    frame = pd.DataFrame(shape.table()).add_prefix("x").add_prefix("s", axis=0)
    for rotation in "varimax", "promax", "oblimin":
        yield Job(rotation, partial(eigenlens.analyze, frame, k=shape.k, composite=True, **{rotation: True}))
    frame.to_csv(path := folder / "table.csv", float_format="%.7g")
    ours = command(folder, path, "-k", shape.k, "--composite", "--varimax")
    theirs = has_r_package("psych") and ["Rscript", "-e", PSYCH, path, folder / "theirs.csv", shape.k]
    yield Job("command", ours, "R with psych", theirs or None)
    yield Job("command, workbook", [*ours, "--xlsx"])


def distances(shape: Shape, folder: Path) -> Iterator[Job]:
    matrix = scipy.spatial.distance.squareform(scipy.spatial.distance.pdist(shape.table(), "cityblock"))
    names = [f"site{number}" for number in range(shape.n)]
    yield from beside(peers.distances, pd.DataFrame(matrix, names, names), folder, shape.k)


def weights(shape: Shape, folder: Path) -> Iterator[Job]:
    frame = framed(shape.table()).assign(wt=np.random.default_rng(shape.seed).lognormal(0, 0.5, shape.n))
    yield from beside(peers.weighted, frame, folder, shape.k, weights="wt", scale="unit")


def mixed(shape: Shape, folder: Path) -> Iterator[Job]:
    if find_spec("prince"):
        frame = mixed_table(shape.n, shape.p // 2, [2 + j % 7 for j in range(shape.p // 2)])
        yield from beside(peers.mixed, frame, folder, shape.k, method="mixed")


def series(shape: Shape, folder: Path) -> Iterator[Job]:
    times = pd.date_range("2024-01-01", periods=shape.n, freq="min", name="time")
    frame = pd.DataFrame(shape.table().cumsum(axis=0), times).add_prefix("sensor")
    yield from beside(peers.changes, frame, folder, shape.k, changes="difference", scale="unit")


def formats(shape: Shape, folder: Path) -> Iterator[Job]:
    frame = framed(shape.table().round(6)).add_prefix("s", axis=0).reset_index(names="sample")
    writers = {
        ".csv": partial(frame.to_csv, index=False),
        ".csv.gz": partial(frame.to_csv, index=False, compression={"method": "gzip", "compresslevel": 1}),
        ".xlsx": partial(frame.to_excel, index=False, engine="xlsxwriter"),
        ".parquet": frame.to_parquet,
        ".feather": frame.to_feather,
        ".sav": partial(pyreadstat.write_sav, frame),
        ".dta": partial(frame.to_stata, write_index=False),
        ".json": partial(frame.to_json, orient="records"),
    }
    for suffix, write in writers.items():
        write(path := folder / f"table{suffix}")
        ours = partial(eigenlens.analyze, path, k=shape.k, scale="unit")
        yield Job(suffix, ours, SCRIPT, lambda path=path: peers.plain(peers.READERS[path.suffix](path), shape.k))
