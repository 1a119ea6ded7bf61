"""Tables on which PCA could be computed, but would mean nothing."""

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.infer.guess import to_paste
from eigenlens.data.rows import Rows
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.table import about, listed
from eigenlens.options import Reading

_SMALLEST_MATRIX, _CHECKED_ROWS = 3, 200
FEWEST_CATEGORIES_TO_ASK = 4  # many an experiment has three factors and two measurements


def of_samples(rows: Rows, options: Reading) -> Rows:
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
    is_square = rows.count == len(sample.feature_names) >= _SMALLEST_MATRIX
    if is_square and not sample.is_sparse and not options.samples_in:
        some = np.arange(0, len(sample), len(sample) // _CHECKED_ROWS + 1)
        if kind := _kind_of_matrix(sample.values[np.ix_(some, sample.places[some])]):
            raise InputError(
                f"{schema.source} is {kind}, not a table of samples, and components of its rows would mislead. Give "
                "the data that it was computed from. To take its rows as samples all the same, add --samples-in rows."
            )
    return rows


def on_categories(sample: Batch) -> list[Finding]:
    """A question where the fit leaves out most of the table, because that is categories."""
    names, measured = sample.schema.categories, sum(role == "measurement" for role in sample.schema.roles.values())
    if len(names) < FEWEST_CATEGORIES_TO_ASK or len(names) <= measured:
        return []
    return [Finding("mostly_categories", about(names, measured=measured, option=to_paste("--label", names)), "problem")]


def _kind_of_matrix(cells: Array) -> str | None:
    """None unless it is symmetric, or only one triangle is filled."""
    below, above = cells[np.tril_indices(len(cells), -1)], cells.T[np.tril_indices(len(cells), -1)]
    if np.isnan(below).all() or np.isnan(above).all():
        filled = np.fmax(below, above)
        is_matrix = np.isfinite(filled).all()
    else:
        filled, is_known = below, np.isfinite(below) & np.isfinite(above)
        # A published table may have a misprint.
        is_matrix = is_known.mean() > 0.5 and np.isclose(below, above, 1e-3, 0)[is_known].mean() >= 0.95
    # A mostly empty table agrees with its mirror image too.
    if not is_matrix or np.unique(filled, return_counts=True)[1].max() > 0.8 * len(filled):
        return None
    diagonal = cells.diagonal()
    if np.allclose(diagonal, 1) and np.nanmax(abs(filled)) <= 1:
        return "a correlation matrix"
    return "a matrix of distances" if not np.nan_to_num(diagonal).any() else "a symmetric matrix, as of covariances"
