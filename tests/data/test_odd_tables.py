"""Whatever mixture of columns a table has, it gets a reading that can be told in both languages, or a clear error."""

import numpy as np
import pandas as pd
import pytest

from eigenlens import InputError, analyze

NAMES = "id class year date time lat lon x y Total weight target age value trait q1 q2 q3 PC1 rank SN 地区".split()  # noqa: SIM905
CELLS = [
    lambda random, n: random.normal(size=n),
    lambda random, n: random.lognormal(5, 3, n),
    lambda random, n: random.integers(0, 2, n),
    lambda random, n: random.integers(1, 6, n),
    lambda random, n: np.sort(random.integers(1, 4, n)),
    lambda random, n: random.choice([1, 2, 3, 4, 99, -999], n),
    lambda random, n: random.poisson(0.5, n),
    lambda random, n: np.arange(n) + 2000,
    lambda random, n: np.arange(n) % 3,
    lambda random, n: np.arange(n) // 3,
    lambda random, n: random.permutation(n),
    lambda random, n: np.zeros(n),
    lambda random, n: np.full(n, np.nan),
    lambda random, n: np.where(random.random(n) < 0.9, np.nan, 1),
    lambda random, n: random.choice([1.5, np.inf, 1e30, -1e30], n),
    lambda random, n: random.choice(["Total", "north", "", "a b"], n),
    lambda random, n: np.array([f"r{row}" for row in range(n)]),
    lambda random, n: np.array(list("uvw"))[np.arange(n) % 3],
]


def odd_table(seed):
    random = np.random.default_rng(seed)
    n, p = random.choice([1, 2, 3, 5, 9, 12, 30, 90]), random.choice([2, 3, 4, 8, 25])
    kinds = random.choice(random.choice(len(CELLS), 4), p)
    names = [random.choice(NAMES) if random.random() < 0.3 else f"c{column}" for column in range(p)]
    frame = pd.DataFrame({name: CELLS[kind](random, n) for name, kind in zip(names, kinds, strict=True)})
    return frame, random.choice([None, None, "rows", "columns"])


@pytest.mark.parametrize("first_seed", range(0, 300, 60))
def test_an_odd_table_is_read_or_refused(first_seed, tmp_path):
    read = 0
    for seed in range(first_seed, first_seed + 60):
        frame, samples_in = odd_table(seed)
        (frame.T if samples_in == "columns" else frame).to_csv(tmp_path / "t.csv", index=samples_in == "columns")
        try:
            analysis = analyze(tmp_path / "t.csv", samples_in=samples_in, k=1)
        except InputError:
            continue
        assert all(finding.message("en") != finding.message("zh") for finding in analysis.findings)
        assert len(analysis.scores) == analysis.summary.data.n_samples
        read += 1
    assert read > 10
