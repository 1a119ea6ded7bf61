"""The labels' shares of a table's total variance."""

from collections.abc import Sequence

from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.model import Decomposition
from eigenlens.stats.association import Shares, variance_shares
from eigenlens.stats.labels import Label
from eigenlens.stats.tables import sample_indices

FEWEST_ROWS_FOR_SHARES = 2_000
MOST_ROWS_FOR_SHARES = 20_000
CELLS_FOR_SHARES = 1_000_000


def sampled_shares(
    model: Decomposition,
    values: Array,
    labels: Sequence[Label],
    norms: Array | None = None,
    estimated: Array | None = None,
) -> tuple[Shares, list[Finding]]:
    """Each label's share of the variance, from a sample of the rows of a large table."""
    n, p = values.shape
    # Each term of the design explains 1 / rows by chance, so many levels need many rows.
    terms = sum(len(label.levels or "1") for label in labels)
    wanted = max(FEWEST_ROWS_FOR_SHARES, CELLS_FOR_SHARES // p, 200 * terms)
    # Gathering a sample costs more per row than the products do.
    if n <= 3 * min(wanted, MOST_ROWS_FOR_SHARES):
        return variance_shares(model, values, labels, norms, estimated), []
    rows = sample_indices(n, min(wanted, MOST_ROWS_FOR_SHARES))
    note = Finding("shares_from_sample", {"rows": len(rows), "total": n})
    sample = [label.take(rows) for label in labels]
    norms, estimated = (None if each is None else each[rows] for each in (norms, estimated))
    return variance_shares(model, values[rows], sample, norms, estimated), [note]
