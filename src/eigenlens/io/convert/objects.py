"""An object in memory as a Table."""

import sys
from typing import Any

import numpy as np

from eigenlens.errors import InputError
from eigenlens.io.convert.annotated import anndata_table
from eigenlens.io.convert.frames import frame_table
from eigenlens.io.convert.matrices import matrix_table
from eigenlens.io.table import Table
from eigenlens.sources.host import host_array


def object_table(data: Any, name: str, layer: str | None) -> Table:
    """`data` is a frame, an array or AnnData, which messages call `name`."""
    data = host_array(data, name)
    if _is_labelled_matrix(data):
        data = data.to_pandas()
    if hasattr(type(data), "obs_names") and hasattr(type(data), "layers"):
        return anndata_table(data, name, layer)
    if type(data).__module__.startswith("scipy.sparse"):
        return matrix_table(data, name, owned=False)
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    if not isinstance(data, np.ndarray | list | tuple) and (table := frame_table(data, name)):
        return table
    try:
        matrix = np.asarray(data)
        matrix = matrix.astype(np.float64) if matrix.dtype.kind == "O" else matrix
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} is a {type(data).__name__} that does not form a matrix of numbers ({error}). "
            "Give a path, a data frame, an array, a sparse matrix or AnnData."
        ) from error
    return matrix_table(matrix, name, owned=False)


def _is_labelled_matrix(data: object) -> bool:
    """Whether it is a 2D xarray DataArray with coordinates that name its rows or columns."""
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(data, xarray.DataArray) and data.ndim == 2 and bool(data.indexes)
