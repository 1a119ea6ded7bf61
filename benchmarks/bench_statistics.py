"""What the default statistics add to a large fit. Target: they at most double its time.

The fit is the one that `analyze` makes, with the scores that it has to write out anyway.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse
from harness import SUBJECT, power_law, report, seconds

from eigenlens.analysis.statistics.components import fit_and_choose
from eigenlens.data.batch import Batch, RowNumbers
from eigenlens.data.rows import HeldRows
from eigenlens.methods.pca.method import METHOD
from eigenlens.options import Options
from eigenlens.pca.fit import fit_with_scores
from eigenlens.prepare.prepared import Prepared
from eigenlens.solvers.scaling import Scale
from eigenlens.stats.labels import Label


def sparse_groups(n: int, p: int) -> scipy.sparse.csr_array:
    """Counts at 2% density, in eight groups of rows that each favour their own columns."""
    rng = np.random.default_rng(0)
    table = scipy.sparse.random_array((n, p), density=0.02, rng=rng)
    table.data *= np.where(table.row % 8 == table.col % 16, 4 + table.row % 8, 1)
    return table.tocsr()


CASES = {
    "narrow 2,000,000 x 30, scaled": (lambda: power_law(2_000_000, 30), "unit"),
    "tall 200,000 x 500": (lambda: power_law(200_000, 500), "none"),
    "float32 100,000 x 768": (lambda: power_law(100_000, 768, np.float32), "none"),
    "square 8,000 x 4,000": (lambda: power_law(8_000, 4_000), "none"),
    "wide 500 x 100,000, scaled": (lambda: power_law(500, 100_000), "unit"),
    "sparse 30,000 x 20,000": (lambda: sparse_groups(30_000, 20_000), "none"),
}


def measure(name: str, values: np.ndarray, scale: Scale, k: int | None) -> None:
    n, p = values.shape
    rng = np.random.default_rng(0)
    labels = (Label.category("group", rng.integers(5, size=n)), Label.quantity("age", rng.random(n)))
    places, by_name = np.arange(n), {label.name: label for label in labels}
    batch = Batch(
        values=values,
        places=places,
        sample_ids=RowNumbers(places),
        feature_names=list(map(str, range(p))),
        labels=by_name,
    )
    prepared, options = replace(Prepared.as_read(HeldRows(batch)), scale=scale), Options(k=k)

    def with_statistics() -> None:
        METHOD.fit(prepared, options).outcome(options, command="")

    computed = k or fit_and_choose(values, scale=scale)[0].n_components
    times = {
        SUBJECT: seconds(with_statistics),
        "fit alone": seconds(lambda: fit_with_scores(values, computed, scale=scale)),
    }
    report(f"{name}, k={k or 'default'}", times, target=0.5)


def main() -> None:
    for name, (make, scale) in CASES.items():
        values = make()
        for k in (10, None):
            measure(name, values, scale, k)


if __name__ == "__main__":
    main()
