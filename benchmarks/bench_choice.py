"""How often each rule finds the planted number of components, and how often noise is taken for structure.

python benchmarks/bench_choice.py [rules] [noise] [gaps]

Target: the recommendation is right most often overall, and about 5% of tables of noise are said to have structure.
It was built on other seeds and shapes than these.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator
from planted_tables import KINDS, Planted, white_noise

from eigenlens import analyze
from eigenlens.analysis.statistics.components import fit_and_choose
from eigenlens.pca.choose import RULES, fit_by_rule

RECOMMENDED = "default"
SEED = 2027
SHAPES = [(25, 15), (60, 9), (200, 16), (500, 50), (5000, 12), (3000, 150), (90, 90), (16, 200), (50, 2000)]
TRUNCATED_SHAPE = (1300, 1100)  # only its leading components are computed
TABLES_A_SHAPE = 4
NOISE_SHAPES = [(40, 8), (200, 20), (2000, 50), (100, 100), (40, 500)]
GAP_SHARES = (0.05, 0.2, 0.5)

Gaps = Callable[[Generator, int, int, float], np.ndarray]


def kept_by_each_rule(table: np.ndarray, scale: bool) -> dict[str, int]:
    """A rule that refuses the table is left out."""
    variance = fit_and_choose(table, scale="unit" if scale else "none")[1]
    kept = {RECOMMENDED: variance.n_components} | {verdict.rule: verdict.k for verdict in variance.verdicts}
    if table.shape != TRUNCATED_SHAPE:
        kept["cv"] = fit_by_rule(table, "cv", scale=scale).n_components
    return {rule: kept[rule] for rule in (RECOMMENDED, *RULES) if rule in kept}


def distance(kept: int, planted: Planted) -> int:
    """Every rule keeps at least one component, so one is right for pure noise."""
    kept, fewest = max(kept, 1), max(planted.k, 1)
    return max(fewest - kept, kept - fewest - planted.spare, 0)


def planted_tables(kind: str) -> Iterator[Planted]:
    rng = np.random.default_rng([SEED, list(KINDS).index(kind)])
    for shape in [*SHAPES * TABLES_A_SHAPE, TRUNCATED_SHAPE]:
        yield KINDS[kind](rng, *shape)


def compare_rules() -> None:
    rules = (RECOMMENDED, *RULES)

    def show(title: str, figures: list[str]) -> None:
        cells = (figure.rjust(max(len(rule), 5)) for figure, rule in zip(figures, rules, strict=True))
        print(f"| {title:16}", *cells, sep=" | ", end=" |\n", flush=True)

    show("Right k", list(rules))
    overall: dict[str, list[int]] = defaultdict(list)
    for kind in KINDS:
        distances: dict[str, list[int]] = defaultdict(list)
        for planted in planted_tables(kind):
            for scale in False, True:
                for rule, kept in kept_by_each_rule(planted.table, scale).items():
                    distances[rule].append(distance(kept, planted))
                    overall[rule].append(distances[rule][-1])
        show(kind, [f"{np.mean(np.equal(distances[rule], 0)):.0%}" for rule in rules])
    show("all", [f"{np.mean(np.equal(overall[rule], 0)):.0%}" for rule in rules])
    show("mean error", [f"{np.mean(overall[rule]):.2f}" for rule in rules])


def scattered(rng: Generator, n: int, p: int, share: float) -> np.ndarray:
    return rng.random((n, p)) < share


def uneven(rng: Generator, n: int, p: int, share: float) -> np.ndarray:
    """Some columns lack most of their cells, and others next to none."""
    return rng.random((n, p)) < np.minimum(rng.beta(share, 1 - share, p), 0.85)


def blockwise(rng: Generator, n: int, p: int, share: float) -> np.ndarray:
    """Some of the columns were not measured in the later rows."""
    side = share**0.5
    return np.outer(np.arange(n) >= n * (1 - side), rng.permutation(p) < p * side)


def structure_in_noise(shapes=NOISE_SHAPES, *, gaps: Gaps = scattered, share: float = 0.0, tables: int = 40) -> float:
    """The share of tables of pure noise, `tables` of each shape, in which `analyze` finds a component."""
    rng, claims = np.random.default_rng(SEED), []
    for n, p in shapes * tables:
        analysis = analyze(np.where(gaps(rng, n, p, share), np.nan, rng.standard_normal((n, p))))
        claims.append(analysis.summary.variance.reason.code != "k_none_above_noise")
    return float(np.mean(claims))


def same_k_as_complete(gaps: Gaps, share: float, tables: int = 8) -> float:
    """The share of tables of planted factors in which the gaps leave the recommendation as it was."""
    rng, same = np.random.default_rng(SEED), []
    for n, p in NOISE_SHAPES * tables:
        table = white_noise(rng, n, p).table
        gapped = np.where(gaps(rng, n, p, share), np.nan, table)
        same.append(analyze(gapped).n_components == analyze(table).n_components)
    return float(np.mean(same))


def measure_noise() -> None:
    print(f"structure is found in {structure_in_noise():.1%} of complete tables of noise")


def measure_gaps() -> None:
    for gaps in scattered, uneven, blockwise:
        for share in GAP_SHARES:
            false, same = structure_in_noise(gaps=gaps, share=share), same_k_as_complete(gaps, share)
            print(f"{gaps.__name__:10}{share:4.0%} gaps: structure in {false:5.1%} of noise, the same k in {same:.0%}")


PARTS = {"rules": compare_rules, "noise": measure_noise, "gaps": measure_gaps}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
