"""The sum of each sample's values."""

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.census import LeftOut
from eigenlens.data.rows import Rows
from eigenlens.stats.tables import over_row_blocks

ROW_TOTALS = "row_totals"  # the trace of each sample's total over all the features that it was read with


def row_totals(batch: Batch) -> Array:
    """Missing cells count for nothing. Features that a step left out still count, if it kept the trace."""
    if ROW_TOTALS in batch.traces:
        return batch.traces[ROW_TOTALS]
    values = batch.values
    if isinstance(values, np.ndarray):
        totals = values.sum(axis=1, dtype=np.float64)
        has_gaps = np.isnan(totals)
        totals[has_gaps] = np.nansum(values[has_gaps], axis=1, dtype=np.float64)
        return totals
    return np.concatenate(over_row_blocks(lambda block: block @ np.ones(block.shape[1]), values))


def with_zero_total(rows: Rows) -> LeftOut:
    """The samples that cannot be normalised."""
    unfit = LeftOut("zero_total_samples")
    for batch in rows.batches():
        unfit.add(batch.places, batch.sample_ids, row_totals(batch) == 0)
    return unfit
