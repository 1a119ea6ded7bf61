"""From whatever the caller passes to a source, or to an error that says what is wrong with it."""

from collections.abc import Sequence

import numpy as np

from eigenlens.sources.base import Source
from eigenlens.sources.resident import resident_source


def as_source(data: object, columns: Sequence[str] | None = None) -> Source:
    """Wrap an array, sparse matrix, frame, tensor or Dask collection without a copy. `columns` are picked by name."""
    if type(data) is not np.ndarray:  # which spares the usual input the slower questions
        if isinstance(data, Source):
            return data if columns is None or data.names in (None, list(columns)) else data.with_columns(columns)
        if is_dask_collection(data):
            from eigenlens.sources.partitioned import dask_source

            return dask_source(data, columns)
    return resident_source(data, columns)


def is_dask_collection(data: object) -> bool:
    """Whether it is one of Dask's own. Others, such as xarray's, have the same method whatever they hold."""
    if not hasattr(type(data), "__dask_graph__"):
        return False
    return any(base.__module__.partition(".")[0] == "dask" for base in type(data).__mro__)
