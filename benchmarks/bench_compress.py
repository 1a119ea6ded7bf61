"""`compress`: its cost on a large file and, given a .npy file of real embeddings, its recall on fresh queries.

Usage: python benchmarks/bench_compress.py [EMBEDDINGS.npy]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import power_law, process_cost
from sklearn.metrics import pairwise_distances

import eigenlens

FRESH = 2000


def nearest(stored: np.ndarray, queries: np.ndarray, metric: str) -> np.ndarray:
    far = -queries @ stored.T if metric == "dot" else pairwise_distances(queries, stored, metric=metric)
    return np.argpartition(far, 10, axis=1)[:, :10]


def fresh_recalls(path: str) -> None:
    stored, fresh = np.split(np.load(path), [-FRESH])
    for metric, target in ("cosine", 0.95), ("cosine", 0.8), ("dot", 0.9), ("l2", 0.9):
        result = eigenlens.compress(stored, target, metric=metric)
        truth, found = nearest(stored, fresh, metric), nearest(result.vectors, result.transform(fresh), metric)
        recall = (truth[:, :, None] == found[:, None]).any(axis=2).mean()
        print(
            f"{metric:7}target {target:<5} k {result.n_components:<4} {result.model.chosen.name:10} "
            f"reported {result.recall:.3f}  fresh {recall:.3f}  int8 {result.candidates['int8'].recall:.3f}"
        )


def cost(n: int, p: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "vectors-in.npy")
        np.save(path, power_law(n, p, np.float32))
        command = [sys.executable, "-m", "eigenlens", "compress", path, "--recall", "0.9", "-o", Path(folder, "out")]
        seconds, megabytes = process_cost(command)
    print(f"compress {n:,} x {p} float32: {seconds:.1f} s, {megabytes:.0f} MB at most")


def main() -> None:
    if len(sys.argv) > 1:
        fresh_recalls(sys.argv[1])
    else:
        cost(1_000_000, 384)


if __name__ == "__main__":
    main()
