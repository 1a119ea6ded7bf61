"""How often clean data raises a flag, a problem or a claim, as a Markdown table for docs/reference/validation.md.

python benchmarks/bench_false_alarms.py
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd

from eigenlens import Analysis, analyze

SEED = 20_270_102
SHAPES = ((15, 5), (20, 1000), (60, 2000), (200, 20), (5000, 50))
SCALES, FACTORS = ("none", "unit"), (0, 3)
GAPS, BATCHES, NEW_ROWS = 0.2, 3, 300
TABLES, LARGE_TABLES, LARGE = 100, 40, 100_000  # for each figure; fewer from so many cells
LINKS = {"label_separates", "label_weak"}

Shape = tuple[int, int]
Random = np.random.Generator
# One table's outcomes: a share of its rows, or whether something was said of it.
Trial = Callable[[Random, Shape, str, int], Sequence[float]]

LONG_TAILED: tuple[Callable[[Random, Shape], np.ndarray], ...] = (
    lambda rng, shape: rng.lognormal(0, 0.5, shape),
    lambda rng, shape: rng.standard_t(5, shape),
    lambda rng, shape: rng.poisson(np.geomspace(0.1, 20, shape[1]), shape).astype(float),
    lambda rng, shape: (rng.random(shape) < np.geomspace(0.01, 0.5, shape[1])).astype(float),
)


def normal_rows(rng: Random, n: int, loadings: np.ndarray, gaps: float = 0.0) -> np.ndarray:
    rank, p = loadings.shape
    rows = rng.standard_normal((n, rank)) @ loadings + rng.standard_normal((n, p))
    return np.where(rng.random((n, p)) < gaps, np.nan, rows)


def flagged_share(analysis: Analysis) -> float:
    return float(analysis.outliers["outlier"].mean())


def codes(analysis: Analysis, level: str | None = None) -> set[str]:
    return {finding.code for finding in analysis.findings if level in (None, finding.level)}


def flags(gaps: float) -> Trial:
    def trial(rng: Random, shape: Shape, scale: str, factors: int) -> Sequence[float]:
        loadings = rng.standard_normal((factors, shape[1]))
        model = analyze(normal_rows(rng, shape[0], loadings, gaps), scale=scale)
        return flagged_share(model), flagged_share(model.project(normal_rows(rng, NEW_ROWS, loadings, gaps)))

    return trial


def flags_after_correction(rng: Random, shape: Shape, scale: str, factors: int) -> Sequence[float]:
    loadings, shifts = rng.standard_normal((factors, shape[1])), rng.standard_normal((BATCHES, shape[1]))

    def table(n: int) -> pd.DataFrame:
        batch = np.arange(n) % BATCHES
        values = pd.DataFrame(normal_rows(rng, n, loadings) + shifts[batch]).add_prefix("x")
        return pd.concat([values, pd.Series([f"run {number}" for number in batch], name="batch")], axis=1)

    model = analyze(table(shape[0]), batch="batch", scale=scale)
    return flagged_share(model), flagged_share(model.project(table(NEW_ROWS)))


def problems_in_long_tails(rng: Random, shape: Shape, scale: str, factors: int) -> Sequence[float]:
    draw = LONG_TAILED[rng.integers(len(LONG_TAILED))]
    model = analyze(draw(rng, shape), scale=scale)
    both = model, model.project(draw(rng, (NEW_ROWS, shape[1])))
    return [any(code.startswith("outliers_") for code in codes(analysis, "problem")) for analysis in both]


def structure_in_noise(rng: Random, shape: Shape, scale: str, factors: int) -> Sequence[float]:
    tables = (normal_rows(rng, shape[0], np.zeros((0, shape[1])), gaps) for gaps in (0, GAPS))
    return ["k_none_above_noise" not in codes(analyze(table, scale=scale)) for table in tables]


def link_with_a_random_label(rng: Random, shape: Shape, scale: str, factors: int) -> Sequence[float]:
    values = pd.DataFrame(normal_rows(rng, shape[0], rng.standard_normal((factors, shape[1])))).add_prefix("x")
    label = pd.Series(rng.permutation(np.resize(["a", "b", "c"], shape[0])), name="group")
    return [bool(codes(analyze(pd.concat([values, label], axis=1), scale=scale)) & LINKS)]


LINES: tuple[tuple[str, str, Trial], ...] = (
    ("Rows flagged: training / new", "2", flags(0)),
    (f"The same, with {GAPS:.0%} of the cells missing", "2", flags(GAPS)),
    (f"The same, after correcting {BATCHES} batches", "2", flags_after_correction),
    (
        "Skewed, heavy-tailed, count or binary tables with an outlier problem: `analyze` / `project`",
        "under 5",
        problems_in_long_tails,
    ),
    ("Tables of noise said to have structure: complete / with gaps", "5", structure_in_noise),
    ("Tables said to be linked with a random label", "under 5", link_with_a_random_label),
)


def outcomes(line: int, trial: Trial, shape: Shape) -> Iterator[Sequence[float]]:
    """Scaled and not, of noise and with factors, in equal numbers."""
    kinds = list(product(SCALES, FACTORS))
    for table in range(LARGE_TABLES if shape[0] * shape[1] >= LARGE else TABLES):
        yield trial(np.random.default_rng([SEED, line, *shape, table]), shape, *kinds[table % len(kinds)])


def main() -> None:
    warnings.simplefilter("ignore")
    print("| False alarms, in % | Aim |", *(f"{n:,} × {p:,} |" for n, p in SHAPES))
    print("|---" * (2 + len(SHAPES)) + "|")
    for line, (title, aim, trial) in enumerate(LINES):
        rates = (np.mean(list(outcomes(line, trial, shape)), axis=0) for shape in SHAPES)
        cells = (" / ".join(f"{100 * rate:.1f}" for rate in pair) for pair in rates)
        print(f"| {title} | {aim} |", *(f"{cell} |" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
