"""How far an analysis with missing cells is from the exact PCA of the complete table, in memory and in pieces.

It prints the table in docs/reference/validation.md. Each figure is the mean over the seeds of the largest error
among the leading eigenvalues, and of the angle of the first axis.

python benchmarks/bench_missing_accuracy.py [SEEDS]
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import power_law

import eigenlens

Random = np.random.Generator
YEARS = 20


class Case(NamedTuple):
    name: str
    table: Callable[[Random], np.ndarray]
    gaps: Callable[[Random, np.ndarray], np.ndarray]
    scale: str
    compared: int


def factors(n: int, p: int, k: int, noise: float = 0.5, unequal: float = 0) -> Callable[[Random], np.ndarray]:
    def table(rng: Random) -> np.ndarray:
        loadings = np.linspace(3, 1, k)[:, None] * rng.standard_normal((k, p)) / k**0.5
        spreads = noise * rng.lognormal(0, unequal, p)
        return rng.standard_normal((n, k)) @ loadings + spreads * rng.standard_normal((n, p))

    return table


def decaying(n: int, p: int) -> Callable[[Random], np.ndarray]:
    return lambda rng: power_law(n, p, seed=int(rng.integers(1000)))


def panel(rng: Random) -> np.ndarray:
    """31 provinces over the years, with 21 indicators in unlike units that grow by about 10% a year."""
    levels = rng.normal(0, 0.6, (31, 1, 1)) + rng.normal(0, 0.25, (31, 1, 21))
    logs = levels + np.arange(YEARS)[:, None] * rng.normal(0.1, 0.04, 21) + rng.normal(0, 0.05, (31, YEARS, 21))
    return (np.exp(logs) * 10 ** rng.uniform(0, 4, 21)).reshape(-1, 21)


def scattered(rng: Random, table: np.ndarray) -> np.ndarray:
    return rng.random(table.shape) < 0.2


def block(_: Random, table: np.ndarray) -> np.ndarray:
    """The rows that are lowest in the last feature lack a quarter of the features."""
    n, p = table.shape
    return np.outer(table[:, -1].argsort().argsort() < n // 4, np.arange(p) < p // 4)


def cut_short(rng: Random, table: np.ndarray) -> np.ndarray:
    """Every third indicator starts late or stops early, by up to two thirds of the years."""
    year, gaps = np.arange(len(table)) % YEARS, np.zeros(table.shape, bool)
    for column in range(0, table.shape[1], 3):
        lost = rng.integers(1, 2 * YEARS // 3)
        gaps[:, column] = year >= YEARS - lost if column % 2 else year < lost
    return gaps


CASES = [
    Case("30,000 x 60, 20 factors", factors(30_000, 60, 20), scattered, "none", 20),
    Case("3,000 x 800, 40 factors", factors(3000, 800, 40), scattered, "none", 40),
    Case("600 x 5,000, 5 factors, 88% noise", factors(600, 5000, 5, 5.8), scattered, "unit", 5),
    Case("20,000 x 200, eigenvalues that fall as 1/i", decaying(20_000, 200), scattered, "unit", 20),
    Case("20,000 x 200, 5 factors, unequal noise", factors(20_000, 200, 5, 1, unequal=1), scattered, "none", 10),
    Case("100,000 x 12, 4 factors; a group lacks 3 features", factors(100_000, 12, 4), block, "unit", 4),
    Case("620 x 21, a panel; 7 series are cut short", panel, cut_short, "unit", 2),
]


def errors(case: Case, seed: int, path: Path) -> list[float]:
    """In memory and in pieces, the eigenvalues' error and the angle in degrees."""
    rng = np.random.default_rng(seed)
    table = case.table(rng)
    np.save(path, np.where(case.gaps(rng, table), np.nan, table))
    exact = eigenlens.PCA(case.compared, scale=case.scale).fit(table)
    found = []
    for data in path, eigenlens.scan(path, memory="64MB"):
        analysis = eigenlens.analyze(data, scale=case.scale, samples_in="rows", log=False, normalize=False)
        eigenvalues = analysis.summary.variance.eigenvalues[: case.compared]
        cosine = min(abs(analysis.loadings["PC1"] @ exact.components_[0]), 1)
        found += [abs(eigenvalues / exact.explained_variance_ - 1).max(), np.degrees(np.arccos(cosine))]
    return found


def main() -> None:
    seeds = int(sys.argv[1]) if len(sys.argv) == 2 else 2
    print("| Table | Eigenvalues compared | In memory | In pieces |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            means = np.mean([errors(case, seed, Path(folder, "table.npy")) for seed in range(seeds)], axis=0)
            print(
                "| {} | {} | {:.1%}, {:.1f}° | {:.1%}, {:.1f}° |".format(case.name, case.compared, *means), flush=True
            )


if __name__ == "__main__":
    main()
