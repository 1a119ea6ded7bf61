"""Taking some of a data set's samples or features, and leaving out those that hold nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.dataset import Dataset
from eigenlens.findings import Finding, Level
from eigenlens.io.table import about
from eigenlens.stats.observed_moments import observed_variances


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
    top = np.sort(np.argsort(-observed_variances(parts or [values]), kind="stable")[:count])
    return top, (Finding("top_variable", {"count": count, "total": p}),)


def left_out(code: str, names: Sequence[str], dropped: Array, level: Level = "problem") -> tuple[Finding, ...]:
    """A finding that names what the booleans `dropped` mark, if they mark anything."""
    positions = np.flatnonzero(dropped)
    return (Finding(code, about(_items(names, positions)), level),) if len(positions) else ()


def _items(items: Sequence[str], positions: Array) -> list[str]:
    return [items[position] for position in positions.tolist()]
