"""What the kind of data calls for where no recipe suits it: equal totals and logarithms, or nothing."""

import numpy as np

from eigenlens.data.batch import Batch
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.cell_checks import range_with_zero
from eigenlens.prepare.recipes.clues import EQUAL_TOTALS, HIGHEST_LOGARITHM, WHOLE_LIBRARY
from eigenlens.prepare.row_totals import row_totals
from eigenlens.prepare.steps.logarithm import Logarithm
from eigenlens.prepare.steps.totals import EqualTotals
from eigenlens.prepare.treatment import Treatment

# Typing errors, or a clinical column beside logged genes, pass the highest logarithm too, but in few cells or features.
UNLOGGED_SHARE, UNLOGGED_FEATURES = 0.001, 5
# Array intensities are all positive, and a good part of them large.
LARGE_INTENSITIES = 0.05


def by_kind_of_data(sample: Batch, options: Preparing) -> tuple[Treatment, list[Finding]]:
    """The findings are on the steps that the options leave to it."""
    if sample.schema.hint == "counts":
        findings = [Finding("raw_counts")] if options.normalize is None and options.log is None else []
        return Treatment(frozenset({EqualTotals, Logarithm}), in_reads=True, has_depths=True), findings
    return _for_expression(sample, options) if sample.schema.hint == "expression" else (Treatment(), [])


def _for_expression(sample: Batch, options: Preparing) -> tuple[Treatment, list[Finding]]:
    low, high = range_with_zero(sample)
    if low < 0 or high <= HIGHEST_LOGARITHM:
        return Treatment(is_logged_already=True), []
    share, has_zeros = _large_share(sample), sample.is_sparse or bool((sample.values == 0).any())
    if share < (UNLOGGED_SHARE if has_zeros else LARGE_INTENSITIES):
        return Treatment(), [Finding("looks_unlogged", {"high": high}, "problem")] if options.log is None else []
    findings = [Finding("unlogged_expression", {"high": high})] if options.log is None else []
    if not (has_zeros and len(sample.feature_names) >= WHOLE_LIBRARY and _totals_differ(sample)):
        return Treatment(frozenset({Logarithm}), in_reads=has_zeros), findings
    if options.normalize is None:
        findings.append(Finding("uneven_depth"))
    return Treatment(frozenset({EqualTotals, Logarithm}), in_reads=True), findings


def _large_share(sample: Batch) -> float:
    """Of the positive cells; 0 if only a few features have any."""
    large = np.asarray((sample.values > HIGHEST_LOGARITHM).sum(axis=0))
    if np.count_nonzero(large) < min(UNLOGGED_FEATURES, len(sample.feature_names)):
        return 0
    return float(large.sum() / np.count_nonzero(sample.stored_cells > 0))


def _totals_differ(sample: Batch) -> bool:
    totals = row_totals(sample)
    return bool(totals.max() > EQUAL_TOTALS * totals[totals > 0].min())
