"""Batch correction for arrays and frames."""

import copyreg
import logging
from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np

from eigenlens.errors import InputError
from eigenlens.findings import phrase
from eigenlens.io.model_file import pickles
from eigenlens.sources.inputs import as_source
from eigenlens.stats.combat.correction import CombatResult, Correction, fit_combat
from eigenlens.stats.combat.variables import label_of
from eigenlens.stats.dense_table import masked_as_nan, shaped_like

# Whole numbers with more values than this are as likely ages as codes of groups.
MOST_INTEGER_CODES = 12

# These lie below the model file, so they cannot inherit `Saveable`.
copyreg.pickle(CombatResult, pickles.reduce)
copyreg.pickle(Correction, pickles.reduce)


def combat(
    X: Any, batch: Any, keep: Any = None, *, reference: Any = None, mean_only: bool = False, full_output: bool = False
) -> Any:
    """Remove batch effects by parametric empirical Bayes, as `ComBat` in R's sva does.

    Parameters
    ----------
    X : array or frame of shape (n_samples, n_features)
        Roughly normal measurements, such as log expression. Missing cells stay missing.
    batch : one value for each sample
        A pandas Series is matched to a pandas `X` by index; by position if only one of them has ids there.
    keep : one value for each sample, or a frame, dict or 2D array of such columns
        Variables whose effects must stay. Floats are quantities; anything else is categories.
    reference : a value of `batch`
        This batch is left as it is, and the others are moved to match it.
    mean_only : bool
        Leave each batch's spread alone.
    full_output : bool
        Return `(correction, corrected, findings)`, whose `correction.apply` corrects new rows.

    Returns
    -------
    The corrected table, of the same kind as `X`.
    """
    source = as_source(masked_as_nan(X))
    batch_name = _name_of(batch, "batch")
    result = fit_combat(
        source,
        _in_row_order(batch, X, batch_name),
        _kept_columns(_in_row_order(keep, X, _name_of(keep, "keep")), X),
        reference=reference,
        mean_only=mean_only,
        batch_name=batch_name,
        feature_names=source.names,
    )
    corrected = shaped_like(X, result.corrected.astype(source.dtype, copy=False))
    if full_output:
        return result._replace(corrected=corrected)
    for finding in result.findings:
        if finding.level == "problem":
            logging.getLogger("eigenlens").warning("%s", finding)
    return corrected


def _name_of(column: Any, default: str) -> str:
    name = getattr(column, "name", None)
    return name if name and isinstance(name, str) else default


def _kept_columns(keep: Any, table: Any) -> dict[str, Any]:
    if keep is None:
        return {}
    if isinstance(keep, Mapping):
        columns = {str(name): _in_row_order(values, table, str(name)) for name, values in keep.items()}
    elif (frame := nw.from_native(keep, eager_only=True, pass_through=True)) is not keep:
        columns = {str(column.name): column.to_native() for column in frame.iter_columns()}
    elif np.ndim(keep) == 2:
        cells = np.asarray(keep, dtype=object)
        columns = {f"keep[:, {j}]": column.tolist() for j, column in enumerate(cells.T)}
    else:
        columns = {_name_of(keep, "keep"): keep}
    for name, values in columns.items():
        if str(getattr(values, "dtype", "")) == "category":
            columns[name] = np.asarray(values, dtype=object)
        elif np.asarray(values).dtype.kind in "iu" and (count := len(np.unique(values))) > MOST_INTEGER_CODES:
            raise InputError(
                f"{name} holds {count} different whole numbers, which could be a quantity or codes of groups. "
                "Pass it as floats for a quantity, or as strings for groups."
            )
    return columns


def _has_ids(data: Any) -> bool:
    """Whether this is a pandas object whose index says more than 0, 1, 2..."""
    is_pandas = nw.dependencies.is_pandas_dataframe(data) or nw.dependencies.is_pandas_series(data)
    return is_pandas and data.index.tolist() != list(range(len(data)))


def _in_row_order(sheet: Any, table: Any, name: str) -> Any:
    if not (hasattr(sheet, "iloc") and hasattr(table, "iloc")) or sheet.index.equals(table.index):
        return sheet
    ids, listed = ([label_of(value) for value in data.index] for data in (table, sheet))
    position = {label: row for row, label in enumerate(listed)}
    absent = [label for label in ids if label not in position]
    # Row numbers still identify rows after a shuffle or a filter, but say nothing against real ids.
    if absent and not (_has_ids(sheet) and _has_ids(table)):
        return sheet
    if absent:
        in_columns = set(map(label_of, table.columns)) & set(position)
        code = "combat_ids_in_columns" if in_columns else "combat_ids_absent"
        raise InputError(phrase(code, name=name, absent=absent, listed=listed[:3]))
    if len(position) < len(listed):
        repeated = sheet.index[sheet.index.duplicated()].unique().tolist()
        raise InputError(phrase("combat_ids_repeat", name=name, repeated=repeated))
    return sheet.iloc[[position[label] for label in ids]]
