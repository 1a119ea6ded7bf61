"""Equal totals and logarithms, for dense and sparse tables alike. Zeros stay zero, so sparse stays sparse."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.dataset import Dataset
from eigenlens.errors import InputError
from eigenlens.findings import Finding

# The conventions: counts per 10,000 for single cells, per million for the far deeper libraries of bulk samples.
CELL_TOTAL, BULK_TOTAL = 1e4, 1e6
BULK_DEPTH = 1e5
# Logged expression stays under about 20; raw intensities run to the tens of thousands.
UNLOGGED_EXPRESSION = 100
# Typing errors, or a clinical column beside logged genes, reach that too, but in few cells or few features.
UNLOGGED_SHARE, UNLOGGED_FEATURES = 0.001, 5
# The total of a smaller panel is no measure of sequencing depth.
WHOLE_LIBRARY = 500
# Variances are squares, and must themselves fit in a float.
LARGEST = 1e140


def cells(values: Any) -> Array:
    """The stored cells: all of a dense table, the non-zero ones of a sparse table."""
    return values if isinstance(values, np.ndarray) else values.data


def row_totals(values: Any) -> Array:
    if isinstance(values, np.ndarray):
        return np.add.reduce(values, axis=1, dtype=np.float64, where=~np.isnan(values))
    return np.asarray(values.sum(axis=1, dtype=np.float64)).ravel()


class Treatment(NamedTuple):
    """Whether to bring the samples to equal totals and to take logarithms."""

    normalize: bool
    log: bool
    in_reads: bool  # counts, TPM and their like, whose zeros are by convention logged as ln(1 + x)
    findings: tuple[Finding, ...]


def choose_treatment(dataset: Dataset, normalize: bool | None, log: bool | None) -> Treatment:
    """What the kind of data calls for, wherever `normalize` or `log` is None."""
    needs_totals = needs_log = in_reads = dataset.hint == "counts"
    findings = [Finding("raw_counts")] if in_reads and normalize is None and log is None else []
    if dataset.hint == "expression":
        low, high = _range(dataset.values)
        if low >= 0 and high > UNLOGGED_EXPRESSION:
            # Array intensities have no zeros. Their pipelines differ on the logarithm, so it is left to the user.
            needs_log = in_reads = _is_often_large(dataset.values) and _has_zeros(dataset.values)
            needs_totals = in_reads and dataset.values.shape[1] >= WHOLE_LIBRARY and _totals_differ(dataset.values)
            if log is None and needs_log:
                findings.append(Finding("unlogged_expression", {"high": high}))
            elif log is None:
                findings.append(Finding("looks_unlogged", {"high": high}, "problem"))
            if normalize is None and needs_totals:
                findings.append(Finding("uneven_depth"))
    return Treatment(
        needs_totals if normalize is None else normalize, needs_log if log is None else log, in_reads, tuple(findings)
    )


def _is_often_large(values: Any) -> bool:
    large = np.asarray((values > UNLOGGED_EXPRESSION).sum(axis=0))
    is_common = large.sum() >= UNLOGGED_SHARE * np.count_nonzero(cells(values) > 0)
    return bool(is_common and np.count_nonzero(large) >= min(UNLOGGED_FEATURES, values.shape[1]))


def _has_zeros(values: Any) -> bool:
    return not isinstance(values, np.ndarray) or bool((values == 0).any())


def _totals_differ(values: Any) -> bool:
    totals = row_totals(values)
    return bool(totals.max() > 1.01 * totals[totals > 0].min())


def choose_total(dataset: Dataset) -> tuple[float, Finding]:
    """The total to bring every sample to: a convention for counts, and otherwise the median."""
    totals = row_totals(dataset.values)
    total = float(np.median(totals))
    if dataset.hint == "counts":
        total = BULK_TOTAL if total >= BULK_DEPTH else CELL_TOTAL
    return total, Finding("normalised", {"total": total, "low": float(totals.min()), "high": float(totals.max())})


def normalised(dataset: Dataset, total: float) -> Dataset:
    values = _writable(dataset)
    totals = row_totals(values)
    factors = total / totals
    stored = cells(values)
    stored *= factors[:, None] if stored is values else np.repeat(factors, np.diff(values.indptr))
    return replace(dataset, values=values, owns_values=True, row_totals=totals)


def choose_log_unit(dataset: Dataset, *, in_reads: bool) -> tuple[float, Finding]:
    """The c of log(1 + x / c), or 0 for a plain logarithm, which only a table without zeros allows."""
    stored = cells(dataset.values)
    if in_reads:
        return 1.0, Finding("logged_plus_one")
    if stored is dataset.values and not (stored <= 0).any():
        return 0.0, Finding("logged")
    # Adding 1 to concentrations of 0.001 would undo the logarithm, so the step follows the data down.
    smallest = float(np.min(stored, where=stored > 0, initial=np.inf))
    if smallest >= 1:
        return 1.0, Finding("logged_plus_one")
    return smallest / 2, Finding("logged_plus_offset", {"offset": smallest / 2})


def logged(dataset: Dataset, unit: float) -> Dataset:
    values = _writable(dataset)
    stored = cells(values)
    if unit == 0:
        np.log(stored, out=stored)
    else:
        stored /= unit
        np.log1p(stored, out=stored)
    return replace(dataset, values=values, owns_values=True)


def unlogged(values: Array, unit: float) -> Array:
    with np.errstate(over="ignore"):
        return np.exp(values) if unit == 0 else unit * np.expm1(values)


def require_size(dataset: Dataset, *, is_training: bool = True) -> None:
    low, high = _range(dataset.values)
    if max(-low, high) > LARGEST:
        because = f"values may reach only {LARGEST:g}. Correct that cell, use a larger unit, or use --log."
        _refuse_first(dataset, np.abs(cells(dataset.values)) > LARGEST, because)
    if is_training and 0 < max(-low, high) < 1 / LARGEST:
        raise InputError(
            f"{dataset.source}: every value is under {1 / LARGEST:g} in size. Use a smaller unit, or --log."
        )


def require_not_negative(dataset: Dataset, *, log: bool) -> None:
    step, option = ("a logarithm", "--no-log") if log else ("scaling to equal totals", "--no-normalize")
    because = f"{step} needs values that are not negative. If they are logged or centred already, use {option}."
    require_sign(dataset, positive=False, because=because)


def require_sign(dataset: Dataset, *, positive: bool, because: str) -> None:
    """Refuse, by place, the first negative cell, or with `positive` the first that is not above zero."""
    stored = cells(dataset.values)
    if (wrong := stored <= 0 if positive else stored < 0).any():
        _refuse_first(dataset, wrong, because)


def _range(values: Any) -> tuple[float, float]:
    """It always includes zero."""
    return float(np.fmin.reduce(cells(values), None, initial=0)), float(np.fmax.reduce(cells(values), None, initial=0))


def _refuse_first(dataset: Dataset, wrong: Array, because: str) -> None:
    values, first = dataset.values, int(wrong.argmax())
    if isinstance(values, np.ndarray):
        row, column = divmod(first, values.shape[1])
    else:
        row, column = int(np.searchsorted(values.indptr, first, "right")) - 1, values.indices[first]
    raise InputError(
        f"{dataset.source}: {dataset.feature_names[column]} of sample {dataset.sample_ids[row]} is "
        f"{values[row, column]:g}, and {because}"
    )


def _writable(dataset: Dataset) -> Any:
    """The values in float64, which keeps the scores the same whichever type a file stored them in."""
    return dataset.values.astype(np.float64, copy=not (dataset.owns_values and cells(dataset.values).flags.writeable))
