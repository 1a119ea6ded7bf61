"""Batches and kept covariates as numbers, and the checks that they can be told apart."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import phrase

# A direction of the design that keeps less than this share of its variance counts as lost.
RANK_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Covariate:
    """A kept variable: categories if it has `levels`, otherwise a quantity."""

    name: str
    levels: tuple[str, ...] = ()
    centre: float = 0.0
    span: float = 1.0

    @classmethod
    def of(cls, name: str, values: Any, n_rows: int) -> "Covariate":
        if np.asarray(values).dtype.kind != "f":
            return cls(name, levels_of(labels_of(values, name, n_rows)))
        numbers = _numbers_of(values, name, n_rows)
        return cls(name, centre=float(np.median(numbers)), span=float(np.ptp(numbers)) or 1.0)

    def columns(self, values: Any, n_rows: int) -> Array:
        if not self.levels:
            return ((_numbers_of(values, self.name, n_rows) - self.centre) / self.span)[:, None]
        codes = codes_of(labels_of(values, self.name, n_rows), self.levels, self.name)
        return (codes[:, None] == np.arange(1, len(self.levels))).astype(np.float64)


def label_of(value: Any) -> str:
    """A category's name, the same whether a reader gave 2, 2.0 or "2". Empty for a missing value."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(int(value)) if float(value).is_integer() else str(value)
    text = str(value).strip()
    return "" if value is None or text in ("<NA>", "NaT") else text


def labels_of(values: Any, name: str, n_rows: int) -> list[str]:
    labels = [label_of(value) for value in _one_per_row(values, name, n_rows)]
    _refuse_gaps(np.array([not label for label in labels]), name)
    return labels


def levels_of(labels: list[str]) -> tuple[str, ...]:
    return tuple(sorted(set(labels), key=lambda label: (len(label) if label.isdigit() else np.inf, label)))


def codes_of(labels: list[str], levels: tuple[str, ...], name: str) -> Array:
    position = {level: code for code, level in enumerate(levels)}
    if unknown := sorted(set(labels) - set(levels)):
        raise InputError(phrase("combat_unknown_level", name=name, unknown=unknown, known=levels))
    return np.array([position[label] for label in labels], np.intp)


def kept_columns(covariates: tuple[Covariate, ...], keep: Mapping[str, Any], n_rows: int) -> Array:
    """The kept covariates as a design matrix with no intercept."""
    if absent := [covariate.name for covariate in covariates if covariate.name not in keep]:
        raise InputError(phrase("combat_kept_absent", names=absent))
    return np.hstack([np.empty((n_rows, 0)), *(each.columns(keep[each.name], n_rows) for each in covariates)])


def share_left_within_batches(columns: Array, codes: Array) -> Array:
    """For each independent direction of the columns, the share of its variance that lies within batches."""
    if not columns.shape[1]:
        return np.empty(0)
    basis, lengths, _ = np.linalg.svd(columns - columns.mean(axis=0), full_matrices=False)
    basis = basis[:, lengths**2 > RANK_TOLERANCE]
    sums = np.zeros((codes.max() + 1, basis.shape[1]))
    np.add.at(sums, codes, basis)
    return np.linalg.svdvals(basis - (sums / np.bincount(codes)[:, None])[codes]) ** 2


def check_design(covariates: tuple[Covariate, ...], keep: Mapping[str, Any], codes: Array, batch_name: str) -> float:
    """Refuse a design that cannot be fitted. Return the largest share of a kept contrast that the batches explain."""
    n_rows, n_batches = len(codes), int(codes.max()) + 1
    if n_batches == 1:
        raise InputError(phrase("combat_one_batch", batch=batch_name))
    if n_batches == n_rows:
        raise InputError(phrase("combat_all_alone", name=batch_name))
    for covariate in covariates:
        if len(covariate.levels) == n_rows:
            raise InputError(phrase("combat_all_alone", name=covariate.name))

    def shares(chosen: tuple[Covariate, ...]) -> Array:
        return share_left_within_batches(kept_columns(chosen, keep, n_rows), codes)

    left = shares(covariates)
    if (left < RANK_TOLERANCE).any():
        guilty = [each.name for each in covariates if (shares((each,)) < RANK_TOLERANCE).any()]
        names = guilty or [each.name for each in covariates]
        raise InputError(phrase("combat_confounded", batch=batch_name, names=names))
    if n_batches + len(left) >= n_rows:
        raise InputError(phrase("combat_saturated", n=n_rows, batches=n_batches, effects=len(left)))
    return float(1 - left.min(initial=1))


def _one_per_row(values: Any, name: str, n_rows: int) -> Array:
    column = np.asarray(values, dtype=object)
    if column.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"{name} has shape {column.shape}, but the table has {n_rows:,} rows. "
            "Give one value for each sample, and put the samples in rows."
        )
    return column.ravel()


def _numbers_of(values: Any, name: str, n_rows: int) -> Array:
    column = _one_per_row(values, name, n_rows)
    try:
        numbers = column.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} was kept as a quantity, so it needs a number in every row: {error}.") from error
    _refuse_gaps(~np.isfinite(numbers), name)
    return numbers


def _refuse_gaps(is_gap: Array, name: str) -> None:
    if is_gap.any():
        raise InputError(phrase("combat_label_gaps", name=name, rows=(np.flatnonzero(is_gap) + 1).tolist()))
