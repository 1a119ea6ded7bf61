"""An unclear guess is a question if the other reading would change the result, and otherwise a note."""

from dataclasses import replace
from typing import Literal

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.infer.guess import Doubt
from eigenlens.findings import Finding, Level
from eigenlens.io.table import about, numbers_in
from eigenlens.options.pasting import to_paste
from eigenlens.prepare.scaling import choose_scale
from eigenlens.prepare.treatment import Treatment
from eigenlens.solvers.scaling import Scale
from eigenlens.stats.labels import Label
from eigenlens.stats.tables import sample_indices

COMPARED_COMPONENTS = 2  # those of the plot
SAME_PICTURE = 0.998  # the RV coefficient of two sets of scores, from which one has hardly moved
_COMPARED_CELLS, _FEWEST_ROWS, _MOST_ROWS = 500_000, 40, 1_000


def weighed(sample: Batch, asked: Scale | Literal["auto"], treatment: Treatment) -> list[Finding]:
    """A finding for each of the schema's doubts. The sample is prepared, but for its scaling."""
    if not sample.schema.doubts:
        return []
    sample = compared_rows(sample)
    taken, findings = picture(sample, asked, treatment), []
    for doubt in sample.schema.doubts:
        other = picture(_other_reading(sample, doubt), asked, treatment)
        option = to_paste("--measure" if doubt.guess.is_aside else "--label", doubt.names)
        code = f"doubt_{doubt.guess.reason}" + ("" if doubt.guess.is_aside else "_fitted")
        findings.append(Finding(code, about(doubt.names, option=option), level_of_doubt(taken, other)))
    return findings


def compared_rows(sample: Batch) -> Batch:
    count = int(np.clip(_COMPARED_CELLS // len(sample.feature_names), _FEWEST_ROWS, _MOST_ROWS))
    return sample.take(sample_indices(len(sample), count)).dense("a comparison of two readings")


def level_of_doubt(taken: Array, other: Array) -> Level:
    """Between two `picture`s."""
    return "note" if len(taken) == len(other) and _likeness(taken, other) >= SAME_PICTURE else "problem"


def _other_reading(sample: Batch, doubt: Doubt) -> Batch:
    if not doubt.guess.is_aside:
        return sample.take_features(np.flatnonzero([name not in doubt.names for name in sample.feature_names]))
    names = [name for name in doubt.names if name in sample.labels]
    values = np.column_stack([sample.values, *(_numbers(sample.labels[name]) for name in names)])
    return replace(sample.with_values(values), feature_names=[*sample.feature_names, *names])


def _numbers(label: Label) -> Array:
    if label.levels is None:
        return label.values
    written = numbers_in(label.levels, ".")
    codes = np.where(np.isnan(written), np.arange(len(written)), written)  # words that a file gave its codes
    return np.append(codes, np.nan)[np.nan_to_num(label.values, nan=-1).astype(np.intp)]


def picture(sample: Batch, asked: Scale | Literal["auto"], treatment: Treatment) -> Array:
    """The leading scores, roughly: a missing cell is put at its column's mean."""
    if not len(sample.feature_names):
        return np.zeros((len(sample), 1))
    scale, _ = choose_scale(sample, asked, treatment)
    is_known = np.isfinite(sample.values)
    cells = np.where(is_known, sample.values, 0).astype(np.float64)
    cells /= max(abs(cells).max(), np.finfo(float).tiny)
    cells = (cells - cells.sum(axis=0) / np.maximum(is_known.sum(axis=0), 1)) * is_known
    spreads = np.linalg.norm(cells, axis=0)
    cells /= np.where(spreads > 0, spreads, 1) ** {"none": 0, "pareto": 0.5, "unit": 1}[scale]
    if cells.shape[1] <= len(cells):
        return cells @ np.linalg.eigh(cells.T @ cells)[1][:, -COMPARED_COMPONENTS:]
    values, vectors = np.linalg.eigh(cells @ cells.T)
    return (vectors * np.sqrt(values.clip(0)))[:, -COMPARED_COMPONENTS:]


def _likeness(first: Array, second: Array) -> float:
    sizes = np.linalg.norm(first.T @ first) * np.linalg.norm(second.T @ second)
    return float(np.linalg.norm(first.T @ second) ** 2 / sizes) if sizes else 0.0
