"""The time of a weighted fit over that of a plain one.

python benchmarks/bench_weights.py
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from harness import power_law, seconds

from eigenlens import PCA

TARGET = 1.3


def sparse_table(n: int, p: int) -> Any:
    rng = np.random.default_rng(0)
    table = scipy.sparse.random_array((n, p), density=0.02, format="csr", rng=rng)
    table.data *= (1 + table.indices) ** -0.5
    return table


def byte_table() -> np.ndarray:
    return (power_law(60_000, 400) * 200 + 128).clip(0, 255).astype(np.uint8)


CASES: dict[str, tuple[Callable[[], Any], int | None]] = {
    "tiny": (partial(power_law, 150, 4), None),
    "small": (partial(power_law, 2_000, 30), 5),
    "survey": (partial(power_law, 20_000, 40), 5),
    "narrow": (partial(power_law, 1_000_000, 10), 2),
    "tall": (partial(power_law, 200_000, 100), 10),
    "frame": (lambda: pd.DataFrame(power_law(200_000, 100)), 10),
    "embeddings": (partial(power_law, 60_000, 512, np.float32), 32),
    "embeddings, few": (partial(power_law, 100_000, 512, np.float32), 2),
    "square": (partial(power_law, 4_000, 3_000), 10),
    "wide": (partial(power_law, 300, 30_000), 10),
    "sparse": (partial(sparse_table, 50_000, 3_000), 10),
    "bytes": (byte_table, 20),
    "bytes, counts": (byte_table, 20),
}


def main() -> None:
    for name, (make, k) in CASES.items():
        table, pca = make(), PCA(k)
        n, p = table.shape
        rng = np.random.default_rng(0)
        weights = rng.integers(1, 5, n) if name.endswith("counts") else rng.lognormal(0, 0.5, n)
        plain = seconds(partial(pca.fit, table))
        weighted = seconds(partial(pca.fit, table, sample_weight=weights))
        case, ratio = f"{name} {n}x{p} k={k}", weighted / plain
        times = f"plain {plain * 1e3:8.2f} ms  weighted {weighted * 1e3:8.2f} ms {ratio:5.2f}x"
        verdict = f"target {TARGET:g}x {'met' if ratio <= TARGET else 'MISSED'}"
        print(f"{case:36}{times}  {verdict} | {pca.plan_.route} {pca.plan_.precision}", flush=True)


if __name__ == "__main__":
    main()
