"""Whole jobs from a file to results on disk, beside each field's own program. It needs scanpy, and R's DESeq2."""

import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from harness import SUBJECT, process_cost, report

from eigenlens.io.write.csv import write_csv

COMMAND = [sys.executable, "-m", "eigenlens"]
SCANPY = """
import sys, scanpy
cells = scanpy.read_h5ad(sys.argv[1])
scanpy.pp.normalize_total(cells, target_sum=1e4)
scanpy.pp.log1p(cells)
scanpy.pp.highly_variable_genes(cells, n_top_genes=2000)
scanpy.pp.pca(cells, n_comps=50)
cells.obsm.to_df().to_csv(sys.argv[2])
"""
DESEQ2 = """
paths <- commandArgs(TRUE)
counts <- as.matrix(read.csv(paths[1], row.names = 1))
write.csv(prcomp(t(DESeq2::vst(counts[rowSums(counts >= 10) >= 3, ])), rank. = 10)$x, paths[2])
"""


def gene_names(count: int) -> list[str]:
    return [f"ENSG{number:011}" for number in range(count)]


def cell_counts(n: int, genes: int, seed: int = 0) -> Any:
    """An AnnData of ten kinds of cell."""
    import anndata

    rng = np.random.default_rng(seed)
    rates = rng.lognormal(-3.7, 1.6, genes) * rng.lognormal(0, 1.5 * (rng.random((10, genes)) < 0.1))
    sizes = [min(500, n - start) for start in range(0, n, 500)]
    blocks = (rates[rng.integers(10, size=size)] * rng.lognormal(0, 0.3, (size, 1)) for size in sizes)
    counts = scipy.sparse.vstack([scipy.sparse.csr_matrix(rng.poisson(means), dtype=np.float32) for means in blocks])
    return anndata.AnnData(counts, var={"var_names": gene_names(genes)})


def bulk_counts(genes: int, n: int, seed: int = 0) -> np.ndarray:
    """With the genes in rows."""
    rng = np.random.default_rng(seed)
    logs = rng.normal(1.5, 3, (genes, 1)).clip(max=11) + rng.normal(0, 0.3, (genes, 5)) @ rng.normal(0, 0.5, (5, n))
    return rng.negative_binomial(10, 10 / (10 + np.exp(logs) * rng.lognormal(0, 0.3, n)))


def single_cells(folder: Path, n: int = 100_000, genes: int = 20_000) -> None:
    cell_counts(n, genes).write_h5ad(path := folder / "cells.h5ad")
    command = [*COMMAND, path, "-k", 50, "-o", folder / "out"]
    ours, our_peak = process_cost(command, repeats=3)
    theirs, their_peak = process_cost([sys.executable, "-c", SCANPY, path, folder / "scores.csv"], repeats=3)
    case = f"{n:,} cells x {genes:,} genes, {path.stat().st_size / 1e6:.0f} MB"
    report(case, {SUBJECT: ours, "scanpy": theirs}, 3, f"peak {our_peak:.0f} MB against {their_peak:.0f}")
    streamed, peak = process_cost([*command, "--memory", "1GB"], repeats=1)
    print(f"With --memory 1GB it takes {streamed:.1f} s and {peak:.0f} MB.")


def bulk_samples(folder: Path, genes: int = 60_000, n: int = 500) -> None:
    counts, path = bulk_counts(genes, n), folder / "counts.csv"
    write_csv(path, [{"gene_id": gene_names(genes), **{f"s{j}": counts[:, j] for j in range(n)}}])
    (script := folder / "deseq2.R").write_text(DESEQ2)
    ours, our_peak = process_cost([*COMMAND, path, "-o", folder / "out"], repeats=3)
    theirs, their_peak = process_cost(["Rscript", script, path, folder / "scores.csv"], repeats=1)
    peaks = f"peak {our_peak:.0f} MB against {their_peak:.0f}"
    report(f"{genes:,} genes x {n} samples", {SUBJECT: ours, "DESeq2": theirs}, 5, peaks)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        if find_spec("scanpy"):
            single_cells(Path(folder))
        if shutil.which("Rscript"):
            bulk_samples(Path(folder))


if __name__ == "__main__":
    main()
