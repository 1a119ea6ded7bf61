"""Writing an analysis back into AnnData, where scanpy looks for a PCA."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.analysis.summary import Summary
from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.io.cells import clean_text
from eigenlens.io.table import listed, made_unique
from eigenlens.io.write.tables import LazyTable

if TYPE_CHECKING:
    from anndata import AnnData


def write_back(cells: AnnData, summary: Summary, score_tables: Sequence[LazyTable]) -> None:
    """Nothing is written unless all of it can be."""
    if not (hasattr(cells, "obsm") and hasattr(cells, "var_names")):
        raise InputError(f"to_anndata needs an AnnData to write into, not a {type(cells).__name__}.")
    scores = _scores_of(cells, score_tables)
    k, data, variance = scores.shape[1], summary.data, summary.variance
    loadings = _loadings_of(cells, summary, k)
    cells.obsm["X_pca"] = scores
    if loadings is None:
        cells.varm.pop("PCs", None)  # those of another PCA would not belong to these scores
    else:
        cells.varm["PCs"] = loadings
    cells.uns["pca"] = {
        "variance": np.array(variance.eigenvalues[:k]),
        "variance_ratio": np.array(variance.ratio[:k]),
        "params": {"zero_center": True, "recipe": data.recipe, "scale": data.scale, "method": summary.methods.method},
    }


def _scores_of(cells: AnnData, tables: Sequence[LazyTable]) -> Array:
    """NaN for a cell that was not analysed."""
    ids, blocks = list[str](), list[Array]()
    for table in tables:
        for block in table.blocks():
            columns = list(block.values())
            ids += map(str, columns[0])
            blocks.append(np.array(columns[table.key_width :]).T)
    found = _positions(made_unique(ids)[0], among=list(cells.obs_names))
    if (found < 0).all():
        raise InputError(
            f"The AnnData has none of the analysis's samples, such as {listed(ids[:3])}. Check its obs_names."
        )
    scores = np.full((cells.n_obs, blocks[0].shape[1]), np.nan, blocks[0].dtype)
    scores[found[found >= 0]] = np.concatenate(blocks)[found >= 0]
    return scores


def _loadings_of(cells: AnnData, summary: Summary, k: int) -> Array | None:
    """0 for a gene that was not fitted. The genes' ids may be the `var_names` or any column of text in `var`."""
    if summary.meaning is None:
        return None
    features, var = summary.data.features, cells.var
    columns = [var.index, *(var[name] for name in var.columns if var[name].dtype.kind in "OU")]
    choices = [_positions(features, among=list(column)) for column in columns]
    if summary.data.display_names:
        choices.append(_positions(made_unique(list(summary.data.display_names))[0], among=list(var.index)))
    found = max(choices, key=lambda positions: np.count_nonzero(positions >= 0))
    if (found < 0).all():
        raise InputError(
            f"The AnnData has none of the analysis's features, such as {listed(features[:3])}. "
            "Its var_names, or a column of var, must be their names."
        )
    loadings = np.zeros((cells.n_vars, k), summary.meaning.loadings.dtype)
    loadings[found[found >= 0]] = summary.meaning.loadings[found >= 0, :k]
    return loadings


def _positions(names: Sequence[str], *, among: Sequence[object]) -> Array:
    """-1 for a name that is absent. Repeated names are told apart as they are when a table is read."""
    position = {name: at for at, name in enumerate(made_unique([clean_text(str(name)) for name in among])[0])}
    return np.array([position.get(name, -1) for name in names], np.intp)
