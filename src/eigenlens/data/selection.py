"""Taking some of a data set's samples or features, and leaving out those that hold nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.data.dataset import Dataset
from eigenlens.findings import Finding, Level
from eigenlens.io.table import about
from eigenlens.stats.tables import column_squares

_CELLS_AT_ONCE = 1_000_000


def take_rows(dataset: Dataset, rows: Array) -> Dataset:
    """The samples at these rising positions."""
    if len(rows) == len(dataset.sample_ids):
        return dataset
    return replace(
        dataset,
        values=dataset.values[rows],
        sample_ids=_items(dataset.sample_ids, rows),
        labels={name: label.take(rows) for name, label in dataset.labels.items()},
        supplementary={name: values[rows] for name, values in dataset.supplementary.items()},
        row_totals=None if dataset.row_totals is None else dataset.row_totals[rows],
        estimated=None if dataset.estimated is None else dataset.estimated[rows],
        owns_values=True,
    )


def take_columns(dataset: Dataset, columns: Array) -> Dataset:
    """The features at these rising positions."""
    if len(columns) == len(dataset.feature_names):
        return dataset
    return replace(
        dataset,
        values=dataset.values[:, columns],
        feature_names=_items(dataset.feature_names, columns),
        display_names=dataset.display_names and _items(dataset.display_names, columns),
        estimated=None if dataset.estimated is None else dataset.estimated[:, columns],
        owns_values=True,
    )


def missing_mask(values: Any) -> Array | None:
    """Where cells are missing, or None if none is."""
    if not isinstance(values, np.ndarray):
        return None
    # The maximum is NaN if any cell is, and needs no array of its own.
    return np.isnan(values) if values.size and np.isnan(values.max()) else None


def most_variable(
    values: Any, count: int | None, parts: Iterable[Any] | None = None
) -> tuple[Array | None, tuple[Finding, ...]]:
    """Rising positions of the `count` features of largest variance, or None if that is all of them.

    `parts` hold all the rows, where `values` may be a sample.
    """
    p = values.shape[1]
    if count is None or count >= p:
        return None, ()
    top = np.sort(np.argsort(-_variances(parts or [values]), kind="stable")[:count])
    return top, (Finding("top_variable", {"count": count, "total": p}),)


def _variances(parts: Iterable[Any]) -> Array:
    """Of each feature's observed cells. Parts are joined by Chan's rule."""
    count: Any = 0
    mean: Any = 0.0
    squares: Any = 0.0
    for values in parts:
        more, own_mean, own_squares = _moments(values)
        share = more / np.maximum(count + more, 1)
        squares = squares + own_squares + (own_mean - mean) ** 2 * (count * share)
        count, mean = count + more, mean + (own_mean - mean) * share
    return squares / np.maximum(count, 1)


def _moments(values: Any) -> Any:
    n, p = values.shape
    if not isinstance(values, np.ndarray):
        mean = values.sum(axis=0, dtype=np.float64) / n
        return n, mean, column_squares(values, Standardiser.about(mean))
    moments, width = np.empty((3, p)), max(1, _CELLS_AT_ONCE // n)
    for start in range(0, p, width):
        part = values[:, start : start + width].astype(np.float64)
        missing = np.isnan(part)
        part[missing], count = 0, n - missing.sum(axis=0)
        mean = part.sum(axis=0) / np.maximum(count, 1)
        part -= mean
        part[missing] = 0
        moments[:, start : start + width] = count, mean, np.einsum("ij,ij->j", part, part)
    return moments


def left_out(code: str, names: Sequence[str], dropped: Array, level: Level = "problem") -> tuple[Finding, ...]:
    """A finding that names what the booleans `dropped` mark, if they mark anything."""
    positions = np.flatnonzero(dropped)
    return (Finding(code, about(_items(names, positions)), level),) if len(positions) else ()


def _items(items: Sequence[str], positions: Array) -> list[str]:
    return [items[position] for position in positions.tolist()]
