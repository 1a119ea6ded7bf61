"""--method mixed beside prince, from a pandas frame to the scores of five components.

python benchmarks/bench_mixed.py [ROWS]
"""

import sys

import numpy as np
import pandas as pd
from harness import SUBJECT, report, seconds

import eigenlens

COMPONENTS, TARGET = 5, 5


def mixed_table(n: int, numbers: int, levels: list[int]) -> pd.DataFrame:
    """Numbers and columns of text with so many levels, all following five hidden traits."""
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(n, 5)) * [1.6, 1.3, 1.1, 0.9, 0.7]
    values = traits @ rng.normal(size=(5, numbers + len(levels))) + rng.normal(size=(n, numbers + len(levels)))
    table = {f"amount_{j}": values[:, j] for j in range(numbers)}
    for j, count in enumerate(levels):
        codes = pd.qcut(values[:, numbers + j], count, labels=False)
        table[f"choice_{j}"] = np.array([f"option {code}" for code in range(count)])[codes]
    return pd.DataFrame(table)


def compare(case: str, table: pd.DataFrame, peer: type) -> None:
    def ours() -> pd.DataFrame:
        return eigenlens.analyze(table, method="mixed", k=COMPONENTS).scores

    def theirs() -> pd.DataFrame:
        return peer(n_components=COMPONENTS, random_state=0).fit(table).row_coordinates(table)

    report(case, {SUBJECT: seconds(ours), "prince": seconds(theirs)}, TARGET)


def main(n: int = 100_000) -> None:
    import prince

    compare(f"FAMD, {n:,} x (10 + 10 categorical)", mixed_table(n, 10, [2, 3, 4, 5, 6, 8, 10, 12, 15, 20]), prince.FAMD)
    compare(f"FAMD, {n:,} x (5 + 5 categorical)", mixed_table(n, 5, [2, 3, 4, 5, 6]), prince.FAMD)
    compare(f"MCA, {n:,} x 20 categorical", mixed_table(n, 0, [2, 3, 4, 5, 10] * 4), prince.MCA)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
