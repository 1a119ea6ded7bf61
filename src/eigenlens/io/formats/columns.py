"""A table from columns that a format gives one by one."""

from collections.abc import Sequence

import numpy as np

from eigenlens.arrays import Array
from eigenlens.io.table import Table, column_names, no_rows


def table_of_columns(header: Sequence[str], columns: Sequence[Array], source: str, format: str) -> Table:
    """Each column is an array of floats, or an object array of text."""
    if not columns or not len(columns[0]):
        raise no_rows(source)
    names, unnamed, findings = column_names(header, source)
    texts = {name: column for name, column in zip(names, columns, strict=True) if column.dtype == object}
    numeric = [column for column in columns if column.dtype != object]
    numbers = np.column_stack(numeric) if numeric else np.empty((len(columns[0]), 0))
    return Table(source, names, numbers, texts, unnamed=unnamed, format=format, findings=tuple(findings))
