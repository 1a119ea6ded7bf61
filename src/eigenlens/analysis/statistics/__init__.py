"""From a fit and its table to the statistical parts of a summary, with their findings."""

from eigenlens.analysis.statistics.batch import describe_batch
from eigenlens.analysis.statistics.components import choose, fit_and_choose
from eigenlens.analysis.statistics.describe import Statistics, describe, describe_scores
from eigenlens.analysis.statistics.labels import category_table
from eigenlens.analysis.statistics.limits import limits_for_new_rows
from eigenlens.analysis.statistics.table import Table

__all__ = [
    "Statistics",
    "Table",
    "category_table",
    "choose",
    "describe",
    "describe_batch",
    "describe_scores",
    "fit_and_choose",
    "limits_for_new_rows",
]
