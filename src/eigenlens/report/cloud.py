"""Rows of scores made ready to draw: all of a small table, or a sample and the density of a large one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Language, phrase
from eigenlens.report.style import SHAPES, Spec, records, significant
from eigenlens.stats.labels import Label
from eigenlens.stats.tables import sample_indices

MOST_COMPONENTS = 10
MOST_POINTS = 10_000
SAMPLED_POINTS = 3_000
MOST_VALUES = 250_000  # scores and labels of all the points together; about 4 MB of a page
MOST_LEVELS = 40
LONGEST_TEXT = 120
DENSITY_BINS = 56
ROWS_FOR_MOMENTS = 100_000
FEWEST_FOR_ELLIPSE = 4

_NUMBER = re.compile(r"(\d+(?:\.\d+)?)")


@dataclass(frozen=True, eq=False)
class DrawnLabel:
    """A label as the charts see it. A quantity has no `levels`."""

    name: str
    field: str
    cells: Sequence[str | float | None]  # one for each drawn row
    levels: list[str] | None = None  # those with a colour of their own
    rest: str | None = None  # the grey entry of the legend: missing cells, and levels past MOST_LEVELS
    groups: Sequence[Spec] = ()  # the mean and covariance of each level's scores


@dataclass(frozen=True, eq=False, kw_only=True)
class Cloud:
    """Scores, with what is known about their rows."""

    values: Array  # rows x components
    names: Sequence[str]
    shares: Sequence[float] | Array | None = None
    ids: Sequence[str] | None = None
    labels: Sequence[Label] = ()
    keep: Sequence[int] = ()  # rows that a sample must include
    behind: Array | None = None  # training scores, to draw under new rows
    lang: Language = "en"

    @classmethod
    def of(
        cls,
        scores: ArrayLike,
        names: Sequence[str] | None = None,
        shares: Sequence[float] | Array | None = None,
        ids: Sequence[str] | None = None,
        labels: Mapping[str, ArrayLike] | None = None,
        lang: Language = "en",
    ) -> "Cloud":
        """From plain arrays."""
        values = np.asarray(scores)
        typed = [label_from(name, cells, len(values)) for name, cells in (labels or {}).items()]
        names = names or [f"PC{i + 1}" for i in range(values.shape[1])]
        return cls(values=values, names=names, shares=shares, ids=ids, labels=typed, lang=lang)

    @property
    def n_components(self) -> int:
        return self.values.shape[1]

    @property
    def is_sampled(self) -> bool:
        return len(self.rows) < len(self.values)

    def title(self, component: int) -> str:
        name = self.names[component]
        return name if self.shares is None else f"{name} ({self.shares[component]:.1%})"

    def label(self, name: str) -> DrawnLabel:
        for label in self.drawn_labels:
            if label.name == name:
                return label
        known = ", ".join(repr(label.name) for label in self.labels) or "none"
        raise InputError(f"There is no label {name!r} to draw. The labels are: {known}.")

    @cached_property
    def rows(self) -> Array:
        """The rows drawn. A sample has the ends of each component and a row of each level, however rare."""
        n = len(self.values)
        room = MOST_VALUES // (self.n_components + len(self.labels) + 1)
        if n <= min(MOST_POINTS, room):
            return np.arange(n)
        chosen = [sample_indices(n, min(SAMPLED_POINTS, room)), self._extreme_rows]
        for label in self.labels:
            if label.levels is not None and len(label.levels) <= MOST_LEVELS:
                a_row = np.zeros(len(label.levels) + 1, np.intp)
                a_row[_codes(label)] = np.arange(n)
                chosen.append(a_row)
        return np.unique(np.concatenate(chosen))

    @cached_property
    def _extreme_rows(self) -> Array:
        ends = [end(column) for column in self.values.T for end in (np.nanargmin, np.nanargmax)]
        return np.array([*self.keep, *ends], np.intp)

    @cached_property
    def drawn_ids(self) -> list[str]:
        return [str(row + 1 if self.ids is None else self.ids[row])[:LONGEST_TEXT] for row in self.rows.tolist()]

    @cached_property
    def drawn_labels(self) -> list[DrawnLabel]:
        return [self._drawn(label, f"label{i}") for i, label in enumerate(self.labels)]

    @cached_property
    def points(self) -> list[Spec]:
        cells = {label.field: label.cells for label in self.drawn_labels}
        if self.is_sampled:
            cells["extreme"] = np.isin(self.rows, self._extreme_rows).astype(int).tolist()
        return records(id=self.drawn_ids, scores=[significant(row, 5) for row in self.values[self.rows]], **cells)

    @cached_property
    def points_behind(self) -> list[Spec]:
        if self.behind is None:
            return []
        return [
            {"scores": significant(row, 5)} for row in self.behind[sample_indices(len(self.behind), SAMPLED_POINTS)]
        ]

    @cached_property
    def extent(self) -> tuple[Array, Array]:
        """The least and greatest score on each component."""
        parts = [self.values[self.rows]] if self.behind is None else [self.values[self.rows], self.behind]
        every = np.ma.masked_invalid(np.concatenate(parts).astype(np.float64))
        return every.min(axis=0).filled(0), every.max(axis=0).filled(0)

    @cached_property
    def density(self) -> list[Spec]:
        """For each pair of components, the occupied cells of a grid over all rows."""
        # The grid leaves out the farthest rows, or one wild row would put all the others in a single cell.
        typical = self.values[sample_indices(len(self.values), ROWS_FOR_MOMENTS)]
        low, high = np.nanquantile(typical, [0.0002, 0.9998], axis=0)
        span = np.where(high > low, high - low, 1)
        low, step = low - 0.12 * span, 1.24 * span / DENSITY_BINS
        side = DENSITY_BINS + 2
        bins = [
            np.nan_to_num((column - start) / width + 1).clip(0, side - 1).astype(np.int16)
            for column, start, width in zip(self.values.T, low, step, strict=True)
        ]
        grids = []
        for i, j in combinations(range(self.n_components), 2):
            counts = np.bincount(bins[i] * side + bins[j], minlength=side**2).reshape(side, side)[1:-1, 1:-1]
            a, b = counts.nonzero()
            frame = {"pair": [i, j], "low": significant(low[[i, j]]), "step": significant(step[[i, j]])}
            grids.append({**frame, "a": a.tolist(), "b": b.tolist(), "count": counts[a, b].tolist()})
        return grids

    def _drawn(self, label: Label, field: str) -> DrawnLabel:
        if label.levels is None:
            return DrawnLabel(label.name, field, significant(label.values[self.rows], 7))
        codes, levels = _codes(label), label.levels
        counts = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
        largest = np.argsort(-counts, kind="stable")[: min(MOST_LEVELS, np.count_nonzero(counts))].tolist()
        shown = {code: levels[code][:LONGEST_TEXT] for code in sorted(largest, key=lambda c: natural_key(levels[c]))}
        cells = [None if code < 0 else levels[code][:LONGEST_TEXT] for code in codes[self.rows].tolist()]
        rest = None
        if counts[largest].sum() < len(codes):
            rest = phrase("chart_other" if counts[largest].sum() < counts.sum() else "chart_missing", self.lang)
        fair = sample_indices(len(codes), ROWS_FOR_MOMENTS)
        fair = fair[np.isfinite(self.values[fair]).all(axis=1)]
        fair_codes = codes[fair]
        members = {level: self.values[fair[fair_codes == code]] for code, level in shown.items()}
        groups = [_moments(level, scores) for level, scores in members.items() if len(scores) >= FEWEST_FOR_ELLIPSE]
        return DrawnLabel(label.name, field, cells, list(shown.values()), rest, groups)


def natural_key(text: str) -> list[str | float]:
    """Sorts "day 2" before "day 10"."""
    return [float(piece) if _NUMBER.fullmatch(piece) else piece.casefold() for piece in _NUMBER.split(text)]


def label_from(name: str, cells: ArrayLike, n_rows: int) -> Label:
    """Floats are a quantity, and anything else is categories."""
    values = np.asarray(cells)
    if values.shape != (n_rows,):
        raise InputError(f"The label {name!r} has shape {values.shape}. Give one value for each of the {n_rows} rows.")
    if values.dtype.kind == "f":
        return Label.quantity(name, values)
    if values.dtype.kind == "M":  # or the days would be named in nanoseconds
        return Label.category(name, [None if day == "NaT" else day for day in np.datetime_as_string(values, "auto")])
    # By its text, as pandas' NA has no truth value.
    return Label.category(name, [None if str(cell) == "<NA>" else cell for cell in values.tolist()])


def _codes(label: Label) -> Array:
    return np.nan_to_num(label.values, nan=-1).astype(np.intp)


def _moments(level: str, scores: Array) -> Spec:
    """Spreads and correlations rather than covariances, which overflow sooner."""
    mean = scores.mean(axis=0, dtype=np.float64)
    size = np.abs(scores - mean).max(axis=0)
    unit = (scores - mean) / np.where(size > 0, size, 1)
    length = np.linalg.norm(unit, axis=0)
    unit /= np.where(length > 0, length, 1)
    return {
        "level": level,
        "mean": significant(mean),
        "spread": significant(size * length / np.sqrt(len(scores) - 1)),
        "correlation": (unit.T @ unit).round(5).tolist(),
    }


def can_shape(label: DrawnLabel) -> bool:
    return label.levels is not None and len(label.levels) <= len(SHAPES)
