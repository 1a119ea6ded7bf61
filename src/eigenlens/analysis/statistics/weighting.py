"""The weights of `--weights`: read from their column, checked, and put in words."""

from typing import NamedTuple, NoReturn

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.rows import Rows
from eigenlens.errors import InputError
from eigenlens.findings import Finding, phrase
from eigenlens.sources.weights import RowWeights
from eigenlens.stats.labels import Label

UNEVEN = 0.1  # an effective size under this share of the samples is worth a warning


class Weighting(NamedTuple):
    """Those of every sample that is fitted, in their order."""

    column: str
    weights: RowWeights

    @classmethod
    def of(cls, rows: Rows, column: str | None) -> "Weighting | None":
        """None if no column was named."""
        if column is None:
            return None
        if column not in rows.sample.labels:
            source = rows.sample.schema.source
            raise InputError(phrase("weights_not_found", column=column, source=source))
        label = rows.labels([column])[column]
        values = _as_numbers(label)
        is_missing = np.isnan(label.values)
        for code, is_bad in (
            ("weights_missing", is_missing),
            ("weights_not_numbers", ~np.isfinite(values)),
            ("weights_negative", values < 0),
        ):
            if is_bad.any():
                _refuse(code, is_bad, label, rows)
        if np.count_nonzero(values) < 2:
            raise InputError(phrase("weights_too_few", column=column))
        return cls(column, RowWeights.of(values, relative=True))

    def of_batch(self, rows: Rows, batch: Batch) -> Array:
        """Those of some of the `rows`. All the positive ones together have a mean of 1."""
        return self.weights.values[rows.positions(batch.places)]

    def findings(self) -> list[Finding]:
        values, count, effective = self.weights.values, self.weights.positive, self.weights.effective
        sizes = {"column": self.column, "rows": count, "effective": effective}
        extremes = {"least": float(values[values > 0].min()), "most": float(values.max())}
        findings = [Finding("rows_weighted", sizes | extremes, "result")]
        if effective < UNEVEN * count:
            findings.append(Finding("weights_uneven", {**sizes, "share": extremes["most"] / count}, "problem"))
        if count < len(values):
            findings.append(Finding("weights_zero", {"count": len(values) - count}))
        return findings


def _as_numbers(label: Label) -> Array:
    """A column with few values may have been read as a category. NaN stands for text that is no number."""
    if label.levels is None:
        return label.values
    numbers = np.array([*map(_number, label.levels), np.nan])
    return numbers[np.nan_to_num(label.values, nan=-1).astype(np.intp)]


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def _refuse(code: str, is_bad: Array, label: Label, rows: Rows) -> NoReturn:
    """Name the first of the samples whose weight is bad."""
    first = int(is_bad.argmax())
    value = label.decoded()[first] if label.is_category else f"{label.values[first]:g}"
    params = {"column": label.name, "count": int(is_bad.sum()), "sample": _id_at(rows, first), "value": value}
    raise InputError(phrase(code, "en", **params))


def _id_at(rows: Rows, position: int) -> str:
    for batch in rows.batches():
        if position < len(batch):
            break
        position -= len(batch)
    return batch.sample_ids[position]
