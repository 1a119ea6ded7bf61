"""Generated tables, and a check of any PCA's answer against them."""

from typing import Any

import numpy as np
import scipy.sparse
from harness import power_law


def log_counts(n: int, p: int, dtype: Any = np.float32, fill: float = 0.05, seed: int = 0) -> Any:
    """Sparse rows like single-cell data: a few common columns, many rare ones, and 25 groups of rows."""
    rng = np.random.default_rng(seed)
    popularity = rng.lognormal(0, 1.5, p) * rng.lognormal(0, 0.5, (25, p))
    cumulative = np.cumsum(popularity, axis=1) / popularity.sum(axis=1, keepdims=True)
    draws = rng.poisson(1.3 * fill * p * rng.lognormal(0, 0.3, n))
    rows = np.repeat(np.arange(n, dtype=np.int32), draws)
    columns = np.empty(len(rows), np.int32)
    for group, shares in enumerate(cumulative):
        members = rows % 25 == group
        columns[members] = np.searchsorted(shares[:-1], rng.random(members.sum()))
    return scipy.sparse.csr_matrix((np.ones(len(rows), dtype), (rows, columns)), (n, p)).log1p()


def pixels(n: int, p: int) -> np.ndarray:
    """Bytes that use their whole range."""
    table = power_law(n, p, np.float32)
    return np.rint(table * (80 / table.std()) + 100).clip(0, 255).astype(np.uint8)


def residual(table: Any, values: Any, axes: Any, scale: bool = False) -> float:
    """The largest |Cv - lambda v| / lambda in float64, over the components that are not null."""
    exact = table.astype(np.float64) if scipy.sparse.issparse(table) else np.array(table, np.float64)
    mean = np.asarray(exact.mean(axis=0)).ravel()
    if isinstance(exact, np.ndarray):
        exact -= mean
        exact /= exact.std(axis=0, ddof=1) if scale else 1
        mean = np.zeros_like(mean)
    real = np.asarray(values) > 1e-9 * values[0]
    values, vectors = np.asarray(values, np.float64)[real], np.asarray(axes, np.float64)[real].T
    products = exact.T @ (exact @ vectors - mean @ vectors) / (exact.shape[0] - 1)
    return float((np.linalg.norm(products - vectors * values, axis=0) / values).max())


def is_accurate(error: float, dtype: Any) -> bool:
    return error <= (1e-4 if dtype == np.float32 else 1e-6)
