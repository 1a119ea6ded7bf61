"""Batch correction for arrays and frames."""

from __future__ import annotations

import copyreg
import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeGuard

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike

from eigenlens.errors import InputError
from eigenlens.findings import phrase
from eigenlens.io.model_file import pickles
from eigenlens.sources.inputs import as_source
from eigenlens.stats.combat.correction import CombatResult, Correction, fit_combat
from eigenlens.stats.combat.variables import label_of
from eigenlens.stats.dense_table import masked_as_nan, shaped_like

if TYPE_CHECKING:
    import pandas as pd

# Whole numbers with more values than this are as likely ages as codes of groups.
MOST_INTEGER_CODES = 12

# These lie below the model file, so they cannot inherit `Saveable`.
copyreg.pickle(CombatResult, pickles.reduce)
copyreg.pickle(Correction, pickles.reduce)


def combat(
    X: ArrayLike,
    batch: ArrayLike,
    keep: ArrayLike | Mapping[str, ArrayLike] | None = None,
    *,
    reference: object = None,
    mean_only: bool = False,
    full_output: bool = False,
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
    array or frame of shape (n_samples, n_features)
        The corrected table, of the same kind as `X`. With `full_output` it is the second of three values.

    Examples
    --------
    >>> import numpy as np
    >>> from eigenlens import combat
    >>> X = np.random.default_rng(0).normal(size=(40, 50))
    >>> X[20:] += 3
    >>> corrected = combat(X, ["Monday"] * 20 + ["Friday"] * 20)
    >>> [round(abs(table[20:].mean() - table[:20].mean())) for table in (X, corrected)]
    [3, 0]
    """
    source = as_source(masked_as_nan(X))
    batch_name = _name_of(batch, "batch")
    result = fit_combat(
        source,
        _in_row_order(batch, X, batch_name),
        _kept_columns(keep, X),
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


def _name_of(column: object, default: str) -> str:
    name = getattr(column, "name", None)
    return name if name and isinstance(name, str) else default


def _kept_columns(keep: object, table: object) -> dict[str, object]:
    """The variables to keep by name, each with one value for each row of the table."""
    if keep is None:
        return {}
    if isinstance(keep, Mapping):
        columns = {str(name): _in_row_order(values, table, str(name)) for name, values in keep.items()}
    else:
        name = _name_of(keep, "keep")
        columns = _split_columns(_in_row_order(keep, table, name), name)
    return {name: _unambiguous(values, name) for name, values in columns.items()}


def _split_columns(keep: Any, name: str) -> dict[str, object]:
    """The columns of a frame or a 2D array. Anything else is one column, of this name."""
    frame = nw.from_native(keep, eager_only=True, pass_through=True)
    if frame is not keep:
        return {str(column.name): column.to_native() for column in frame.iter_columns()}
    if np.ndim(keep) == 2:
        cells = np.asarray(keep, dtype=object)
        return {f"keep[:, {j}]": column.tolist() for j, column in enumerate(cells.T)}
    return {name: keep}


def _unambiguous(column: object, name: str) -> object:
    """The column, once it is clear whether it holds quantities or categories."""
    if str(getattr(column, "dtype", "")) == "category":
        return np.asarray(column, dtype=object)
    values = np.asarray(column)
    if values.dtype.kind in "iu" and (count := len(np.unique(values))) > MOST_INTEGER_CODES:
        raise InputError(
            f"{name} holds {count} different whole numbers, which could be a quantity or codes of groups. "
            "Pass it as floats for a quantity, or as strings for groups."
        )
    return column


def _is_indexed(data: object) -> TypeGuard[pd.DataFrame | pd.Series]:
    """Whether this is a frame or a series of pandas, or of a library that imitates it."""
    return hasattr(data, "iloc")


def _has_ids(data: pd.DataFrame | pd.Series) -> bool:
    """Whether this is a pandas object whose index says more than 0, 1, 2..."""
    is_pandas = nw.dependencies.is_pandas_dataframe(data) or nw.dependencies.is_pandas_series(data)
    return is_pandas and data.index.tolist() != list(range(len(data)))


def _in_row_order(sheet: object, table: object, name: str) -> object:
    """The sheet's rows in the order of the table's, where both have an index to match them by."""
    if not (_is_indexed(sheet) and _is_indexed(table)) or sheet.index.equals(table.index):
        return sheet
    ids = [label_of(value) for value in table.index]
    listed = [label_of(value) for value in sheet.index]
    position = {label: row for row, label in enumerate(listed)}
    if absent := [label for label in ids if label not in position]:
        # Row numbers still identify rows after a shuffle or a filter, but say nothing against real ids.
        if not (_has_ids(sheet) and _has_ids(table)):
            return sheet
        in_columns = set(map(label_of, table.columns)) & set(position)
        code = "combat_ids_in_columns" if in_columns else "combat_ids_absent"
        raise InputError(phrase(code, name=name, absent=absent, listed=listed[:3]))
    if len(position) < len(listed):
        repeated = sheet.index[sheet.index.duplicated()].unique().tolist()
        raise InputError(phrase("combat_ids_repeat", name=name, repeated=repeated))
    return sheet.iloc[[position[label] for label in ids]]
