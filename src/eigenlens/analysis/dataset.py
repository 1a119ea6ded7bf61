"""From whatever the user has to numbers with samples in rows, with their ids, names and labels."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from eigenlens.arrays import Array
from eigenlens.findings import Finding

SamplesIn = Literal["rows", "columns"]
Role = Literal["id", "label", "measurement", "ignored"]
Hint = Literal["counts", "expression", "metabolites", "spectrum", "pixels"]
Progress = Callable[[int, int | None], None]


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for everything that is otherwise worked out from the data."""

    id: str | None = None
    label: Sequence[str] = ()
    ignore: Sequence[str] = ()
    measure: Sequence[str] = ()
    samples_in: SamplesIn | None = None
    samples: Any = None
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: int | None = None
    features: Sequence[str] | None = None


@dataclass(frozen=True)
class Label:
    """One fact about each sample. A category holds codes into `levels`, -1 if missing; a quantity floats or NaN."""

    kind: Literal["category", "quantity"]
    values: Array
    levels: tuple[str, ...] = ()

    @property
    def missing(self) -> Array:
        return self.values < 0 if self.kind == "category" else np.isnan(self.values)

    def take(self, rows: Array) -> Label:
        """The label of some samples, without the levels that none of them has."""
        values = self.values[rows]
        if self.kind == "quantity":
            return Label("quantity", values)
        used = np.unique(values[values >= 0])
        codes = np.where(values < 0, -1, np.searchsorted(used, values)).astype(np.int32)
        return Label("category", codes, tuple(self.levels[code] for code in used))

    def decoded(self) -> Array:
        """Floats for a quantity; for a category an object array of text, with None where missing."""
        return self.values if self.kind == "quantity" else np.array([*self.levels, None], object)[self.values]


@dataclass(frozen=True)
class Dataset:
    """`values` has samples in rows: a float32 or float64 array with NaN for missing cells, or a CSR array."""

    values: Any
    sample_ids: list[str]
    feature_names: list[str]
    display_names: list[str] | None = None
    labels: Mapping[str, Label] = field(default_factory=dict)
    supplementary: Mapping[str, Array] = field(default_factory=dict)
    roles: Mapping[str, Role] = field(default_factory=dict)
    samples_in: SamplesIn = "rows"
    id_name: str | None = None
    feature_id_name: str | None = None
    source: str = "the data"
    sha256: str | None = None
    format: str = "array"
    hint: Hint | None = None
    frame_library: str | None = None
    owns_values: bool = False
    findings: tuple[Finding, ...] = ()


def load_dataset(data: Any, options: ReadOptions | None = None, progress: Progress | None = None) -> Dataset:
    raise NotImplementedError
