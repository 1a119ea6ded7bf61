"""Taking some of a data set's samples or features, and leaving out those that hold nothing."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from eigenlens.analysis.dataset import Dataset
from eigenlens.arrays import Array
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import InputError
from eigenlens.findings import Finding, Level
from eigenlens.io.table import about
from eigenlens.stats.tables import column_squares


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
        owns_values=True,
    )


def rows_named(dataset: Dataset, ids: Sequence[str], option: str) -> Array:
    """One boolean per sample. Ids may come joined by commas, and numbers as ranges such as 5-9."""
    named = np.zeros(len(dataset.sample_ids), bool)
    if not ids:
        return named
    position = {name: row for row, name in enumerate(dataset.sample_ids)}
    for given in ids:
        for part in [given] if given in position else filter(None, map(str.strip, given.split(","))):
            first, _, last = part.partition("-")
            is_range = part not in position and first.isdecimal() and last.isdecimal() and int(first) <= int(last)
            for name in map(str, range(int(first), int(last) + 1)) if is_range else [part]:
                if name not in position:
                    like = get_close_matches(name, dataset.sample_ids[:10_000], 3) or dataset.sample_ids[:3]
                    raise InputError(
                        f"{option} names {name}, and {dataset.source} has no sample with that id. "
                        f"Its ids include {', '.join(like)}."
                    )
                named[position[name]] = True
    return named


def missing_mask(values: Any) -> Array | None:
    """Where cells are missing, or None if none is."""
    if not isinstance(values, np.ndarray):
        return None
    # The maximum is NaN if any cell is, and needs no array of its own.
    return np.isnan(values) if values.size and np.isnan(values.max()) else None


def most_variable(values: Any, count: int | None) -> tuple[Array | None, tuple[Finding, ...]]:
    """Rising positions of the `count` features of largest variance, or None if that is all of them."""
    n, p = values.shape
    if count is None or count >= p:
        return None, ()
    if isinstance(values, np.ndarray):
        width = max(1, 1_000_000 // n)
        parts = (values[:, start : start + width].astype(np.float64) for start in range(0, p, width))
        variances = np.concatenate([np.nanvar(part, axis=0) for part in parts])
    else:
        variances = column_squares(values, Standardiser.about(values.sum(axis=0, dtype=np.float64) / n))
    top = np.sort(np.argsort(-variances, kind="stable")[:count])
    return top, (Finding("top_variable", {"count": count, "total": p}),)


def left_out(code: str, names: Sequence[str], dropped: Array, level: Level = "problem") -> tuple[Finding, ...]:
    """A finding that names what the booleans `dropped` mark, if they mark anything."""
    positions = np.flatnonzero(dropped)
    return (Finding(code, about(_items(names, positions)), level),) if len(positions) else ()


def _items(items: Sequence[str], positions: Array) -> list[str]:
    return [items[position] for position in positions.tolist()]
