"""Tables on which PCA could be computed, but would mean nothing."""

import numpy as np

from eigenlens.data.batch import Batch
from eigenlens.data.matrix import CHECKED_ROWS, SMALLEST, is_matrix
from eigenlens.data.rows import Rows
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.table import about, listed
from eigenlens.options import Options
from eigenlens.options.pasting import to_paste

FEWEST_CATEGORIES_TO_ASK = 4  # many an experiment has three factors and two measurements


def of_samples(rows: Rows, options: Options) -> Rows:
    """The same rows, if they are fit for an analysis. An option that says how to read them settles it."""
    sample, schema = rows.sample, rows.sample.schema
    if len(sample.feature_names) == 1 and not (schema.is_matrix or options.measure):
        name = sample.feature_names[0]
        labels = f" Its other columns are labels: {listed(list(sample.labels))}." if sample.labels else ""
        mixed = f" To fit {listed(schema.categories)} with it, add --method mixed." if schema.categories else ""
        raise InputError(
            f"{schema.source} has one measurement, {name}, and PCA needs several.{labels} If it is a long table, use "
            f"--pivot SAMPLE,FEATURE,VALUE. To fit a label too, or {name} alone, name it, as in "
            f"{to_paste('--measure', [name])}.{mixed}"
        )
    is_square = rows.count == len(sample.feature_names) >= SMALLEST
    if is_square and not sample.is_sparse and not options.samples_in and options.matrix is None:
        some = np.arange(0, len(sample), len(sample) // CHECKED_ROWS + 1)
        if is_matrix(sample.values[np.ix_(some, sample.places[some])]):  # one that is streamed, say
            raise InputError(
                f"{schema.source} is a symmetric matrix, not a table of samples. Say of what with --matrix "
                "correlation, covariance or distance, which loads it whole. To take its rows as samples, use "
                "--matrix no."
            )
    return rows


def on_categories(sample: Batch) -> list[Finding]:
    """A question where the fit leaves out most of the table, because that is categories."""
    names, measured = sample.schema.categories, sum(role == "measurement" for role in sample.schema.roles.values())
    if len(names) < FEWEST_CATEGORIES_TO_ASK or len(names) <= measured:
        return []
    return [Finding("mostly_categories", about(names, measured=measured, option=to_paste("--label", names)), "problem")]
