"""Whether the kind of data calls for equal totals and logarithms."""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.findings import Finding
from eigenlens.options import Preparing

# Logged expression stays under about 20; raw intensities run to the tens of thousands.
UNLOGGED_EXPRESSION = 100
# Typing errors, or a clinical column beside logged genes, reach that too, but in few cells or few features.
UNLOGGED_SHARE, UNLOGGED_FEATURES = 0.001, 5
# The total of a smaller panel is no measure of sequencing depth.
WHOLE_LIBRARY = 500
EQUAL_TOTALS = 1.01  # the largest over the smallest


class Treatment(NamedTuple):
    normalize: bool = False
    log: bool = False
    in_reads: bool = False  # counts, TPM and their like, whose zeros are by convention logged as ln(1 + x)


def choose_treatment(sample: Batch, options: Preparing) -> tuple[Treatment, list[Finding]]:
    """What the data calls for, wherever the options are silent."""
    usual, findings = Treatment(), []
    if sample.schema.hint == "counts":
        usual = Treatment(normalize=True, log=True, in_reads=True)
        findings = [Finding("raw_counts")] if options.normalize is None and options.log is None else []
    elif sample.schema.hint == "expression":
        usual, findings = _for_expression(sample, options)
    normalize = usual.normalize if options.normalize is None else options.normalize
    return usual._replace(normalize=normalize, log=usual.log if options.log is None else options.log), findings


def row_totals(batch: Batch) -> Array:
    if batch.is_sparse:
        return np.asarray(batch.values.sum(axis=1, dtype=np.float64)).ravel()
    return np.add.reduce(batch.values, axis=1, dtype=np.float64, where=~np.isnan(batch.values))


def range_with_zero(batch: Batch) -> tuple[float, float]:
    """The lowest and the highest of the cells and zero."""
    cells = batch.stored_cells
    return float(np.fmin.reduce(cells, None, initial=0)), float(np.fmax.reduce(cells, None, initial=0))


def _for_expression(sample: Batch, options: Preparing) -> tuple[Treatment, list[Finding]]:
    low, high = range_with_zero(sample)
    if low < 0 or high <= UNLOGGED_EXPRESSION:
        return Treatment(), []
    # Array intensities have no zeros. Their pipelines differ on the logarithm, so it is left to the user.
    if not (_is_often_large(sample) and (sample.is_sparse or (sample.values == 0).any())):
        return Treatment(), [Finding("looks_unlogged", {"high": high}, "problem")] if options.log is None else []
    needs_totals = len(sample.feature_names) >= WHOLE_LIBRARY and _totals_differ(sample)
    findings = [Finding("unlogged_expression", {"high": high})] if options.log is None else []
    if needs_totals and options.normalize is None:
        findings.append(Finding("uneven_depth"))
    return Treatment(normalize=needs_totals, log=True, in_reads=True), findings


def _is_often_large(sample: Batch) -> bool:
    large = np.asarray((sample.values > UNLOGGED_EXPRESSION).sum(axis=0))
    is_common = large.sum() >= UNLOGGED_SHARE * np.count_nonzero(sample.stored_cells > 0)
    return bool(is_common and np.count_nonzero(large) >= min(UNLOGGED_FEATURES, len(sample.feature_names)))


def _totals_differ(sample: Batch) -> bool:
    totals = row_totals(sample)
    return bool(totals.max() > EQUAL_TOTALS * totals[totals > 0].min())
