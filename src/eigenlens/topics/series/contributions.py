"""Each feature's part in a sample's T2 and SPE. The parts are never negative, and add up to the statistic."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eigenlens.analysis.sample_tables import named_samples
from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.data.batch import Batch, items_at
from eigenlens.data.rows import Rows, is_in_hand
from eigenlens.io.write.tables import Columns, LazyTable, named_rows
from eigenlens.model import Decomposition
from eigenlens.stats.outliers.measures import without_null
from eigenlens.stats.tables import dense
from eigenlens.topics.series.alarms import Control, Statistic

CELLS_AT_ONCE, FEWEST_AT_ONCE = 2**20, 32
MOST_CELLS_BY_DEFAULT = 5_000_000  # a larger table is written only with --all-tables
NAMES: dict[Statistic, str] = {"t2": "T2", "spe": "SPE"}


class Picked(NamedTuple):
    positions: Array  # among all the samples
    batch: Batch


def contributions(kept: Decomposition, picked: Picked, control: Control) -> Array:
    """Samples x features. For SPE the squared residuals, and for T2 the squares of z S^(-1/2), within the axes."""
    kept, batch = without_null(kept), picked.batch
    axes, cells = kept.axes.astype(np.float64), kept.standardiser.apply(dense(batch.values))
    scores = cells @ axes.T
    parts = np.square((scores / kept.spreads) @ axes if control.statistic == "t2" else cells - scores @ axes)
    if batch.estimated is not None:
        parts[batch.estimated] = 0
    # The statistic of a sample with gaps, or of a new one after a batch correction, is put on the usual scale.
    sums = parts.sum(axis=1)
    return parts * (control.values[picked.positions] / np.where(sums > 0, sums, 1))[:, None]


def pick(rows: Rows, positions: Array) -> Iterator[Picked]:
    """The samples at these rising positions, a few at a time. For a stream it takes a pass."""
    start, at_once = 0, max(CELLS_AT_ONCE // len(rows.sample.feature_names), FEWEST_AT_ONCE)
    for batch in [rows.sample] if is_in_hand(rows) else rows.batches("step_writing") if len(positions) else ():
        low, high = np.searchsorted(positions, [start, start + len(batch)])
        own = positions[low:high]
        for some in row_ranges(len(own), at_once) if len(own) else ():
            yield Picked(own[some], replace(batch, labels={}).take(own[some] - start))
        start += len(batch)


def contributions_table(kept: Decomposition, rows: Rows, controls: Sequence[Control]) -> LazyTable:
    """A line for each sample and each limit that it is beyond, in the order of the samples."""
    schema, features = rows.sample.schema, rows.sample.feature_names
    positions = np.flatnonzero(np.any([control.values > control.limit for control in controls], axis=0))
    names, limits = np.array([NAMES[each.statistic] for each in controls]), np.array([each.limit for each in controls])

    def lines(ids: list[str], which: Array, values: Array, parts: Array) -> Columns:
        columns: Columns = dict(zip(features, parts.T, strict=True))
        for header, cells in ("limit", limits[which]), ("value", values):
            while header in columns:  # a feature keeps its name
                header += "_"
            columns = {header: cells, **columns}
        return named_samples(schema, ids, named_rows("statistic", names[which].tolist(), columns))

    def blocks() -> Iterator[Columns]:
        if not len(positions):
            yield lines([], np.zeros(0, np.intp), np.zeros(0), np.zeros((0, len(features))))
        for picked in pick(rows, positions):
            values = np.column_stack([control.values[picked.positions] for control in controls])
            parts = np.stack([contributions(kept, picked, control) for control in controls], axis=1)
            sample, which = np.nonzero(values > limits)
            yield lines(items_at(picked.batch.sample_ids, sample), which, values[sample, which], parts[sample, which])

    is_large = len(positions) * len(features) > MOST_CELLS_BY_DEFAULT
    return LazyTable(blocks, detail=is_large, key_width=len(schema.key) or 1)


def lines_of(table: LazyTable, sample: str) -> Iterator[tuple[Statistic, Array]]:
    """One sample's contributions in a `contributions_table`. The parts of a key are joined by a space."""
    statistics = {name: statistic for statistic, name in NAMES.items()}
    for block in table.blocks():
        columns = list(block.values())
        naming, (names, _, _, *parts) = columns[: table.key_width], columns[table.key_width :]
        for line, key in enumerate(zip(*naming, strict=True)):
            if " ".join(map(str, key)) == sample:
                yield statistics[str(names[line])], np.array([column[line] for column in parts])
