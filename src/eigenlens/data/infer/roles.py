"""Which column is the id, which are labels and which are measurements."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.infer import vocabulary as said
from eigenlens.findings import Finding
from eigenlens.io.cells import MISSING_TEXT
from eigenlens.io.table import Table, about

Role = Literal["id", "label", "measurement", "ignored"]
Reason = Literal["counter", "identifier", "year", "date", "code", "unnamed_code", "rank", "total", "beside_series"]

_QUANTITIES: tuple[Reason, ...] = ("rank", "total", "beside_series")
# Below this many rows, 1, 2, 3... is as likely a measurement in a worked example as a row number.
_SHORTEST_COUNTER = 8
_SAMPLED_ROWS, _SAMPLED_CURVES = 5_000, 500
# In a wide table only the columns at either end are checked: a gene called RUN or CLASS is a gene.
_EDGE_COLUMNS = 100
_MOST_LEVELS = 1_000
_DATE = re.compile(r"\d{1,4}[-/.年]\d{1,2}[-/.月]\d{1,4}")


@dataclass
class Roles:
    """Each column's role. `categories` and `quantities` are the numeric labels whose kind is already known."""

    of: dict[str, Role]
    categories: set[str] = field(default_factory=set)
    quantities: set[str] = field(default_factory=set)
    findings: list[Finding] = field(default_factory=list)

    def named(self, role: Role) -> list[str]:
        return [name for name, given in self.of.items() if given == role]

    @property
    def id(self) -> str | None:
        return next(iter(self.named("id")), None)


def assign_roles(table: Table, chosen: dict[str, Role]) -> Roles:
    """For a table with samples in rows. `chosen` has the roles that the user gave."""
    by_type: dict[str, Role] = {name: "label" if name in table.texts else "measurement" for name in table.names}
    roles = Roles(by_type | chosen)
    free = [name for name in table.slots if name not in chosen]
    reasons = {} if table.is_matrix else _set_aside(table, free, roles)
    if "id" not in chosen.values() and (name := id_column(table, chosen, reasons)):
        roles.of[name] = "id"
        reasons.pop(name, None)
        roles.findings.append(Finding("role_id", {"name": name}))

    by_reason = defaultdict(list)
    for column, reason in reasons.items():
        roles.of[column] = "label"
        (roles.quantities if reason in _QUANTITIES else roles.categories).add(column)
        by_reason[reason].append(column)
    texts = [name for name in roles.named("label") if name in table.texts and name not in chosen]
    prose = [name for name in texts if _is_prose(table.texts[name], name in table.unnamed)]
    roles.of |= dict.fromkeys(prose, "ignored")
    lists = [("text", [name for name in texts if roles.of[name] == "label"]), *by_reason.items(), ("prose", prose)]
    roles.findings += [Finding(f"role_{reason}", about(names)) for reason, names in lists if names]
    return roles


def feature_roles(table: Table, chosen: dict[str, Role], samples: set[str]) -> Roles:
    """For a table with samples in columns, of which `samples` are known to be some. The rest describes the features."""
    roles = Roles({name: "ignored" if name in table.texts else "measurement" for name in table.names})
    if not table.is_matrix:
        for name in _edges(list(table.slots)):
            if name not in samples and (said.ANNOTATION.fullmatch(said.words(name)) or _is_counter(table, name)):
                roles.of[name] = "ignored"
    if id_name := feature_id_column(table, chosen):
        roles.of[id_name] = "id"
    roles.of |= {name: "ignored" if role == "label" else role for name, role in chosen.items()}
    if described := [name for name in roles.named("ignored") if name not in chosen]:
        roles.findings.append(Finding("role_annotation", about(described)))
    return roles


def feature_id_column(table: Table, chosen: dict[str, Role]) -> str | None:
    """The column that would name the features, if they are in rows."""
    if given := [name for name, role in chosen.items() if role == "id"]:
        return given[0]
    first = table.names[0]
    headers = (said.GENE_HEADER, said.FEATURE_HEADER, said.AXIS_HEADER, said.ID)
    if first not in chosen and any(header.fullmatch(said.words(first)) for header in headers):
        return first
    texts = [name for name in table.texts if name not in chosen]
    genes = [name for name in texts if first in table.slots and said.GENE_HEADER.fullmatch(said.words(name))]
    return next(iter(genes + texts), None)


def id_column(table: Table, chosen: dict[str, Role], reasons: dict[str, Reason]) -> str | None:
    """A column that tells the rows apart: one named like an id, or else the first."""
    names = [
        name
        for name in table.names
        if name not in chosen and (name in table.texts or reasons.get(name) in ("counter", "identifier"))
    ]
    named = {name for name in names if said.ID.fullmatch(said.words(name))}
    # Names come before row numbers, but text that is neither first nor named like an id may be a remark.
    likely = named | set(table.names[:2])
    for name in sorted(names, key=lambda name: (name not in likely, name not in table.texts, name not in named)):
        is_named = name in named
        if not is_named and table.n_rows < _SHORTEST_COUNTER and said.CODE.fullmatch(said.words(name)):
            continue
        needed = 0.9 if is_named or name == table.names[0] else 1
        cells = table.texts[name] if name in table.texts else table.numbers_of(name)
        if all(_distinct(part) >= needed * len(part) for part in (cells[:_SAMPLED_ROWS], cells)):
            return name
    return None


def numeric_ids(table: Table, beside: list[str]) -> list[str]:
    """The columns that identify or count the rows. The table holds some of the numeric columns `beside`."""
    ids = []
    for name in table.slots:
        values = table.numbers_of(name)
        reason = _reason(table, name, values[np.isfinite(values)], has_others=len(beside) > 2)
        if reason in ("identifier", "counter") and not _is_nitric_oxide(name, beside):
            ids.append(name)
    return ids


def _is_nitric_oxide(name: str, names: Iterable[str]) -> bool:
    return name == "NO" and not {"NO2", "NOx", "NOX"}.isdisjoint(names)


def _distinct(cells: Array) -> int:
    if cells.dtype != object:
        return len(np.unique(cells[~np.isnan(cells)]))
    texts = set(cells.tolist())
    return len(texts) - ("" in texts)


def _set_aside(table: Table, free: list[str], roles: Roles) -> dict[str, Reason]:
    """The numeric columns that are not measurements, each with the reason."""
    gaps = np.isnan(table.numbers[0])
    empty = [name for name in free if gaps[table.slots[name]] and np.isnan(table.numbers_of(name)).all()]
    if empty:
        roles.of |= dict.fromkeys(empty, "ignored")
        roles.findings.append(Finding("role_empty", about(empty)))
        free = [name for name in free if roles.of[name] != "ignored"]
    rows = table.numbers[:: table.n_rows // _SAMPLED_ROWS + 1]
    rows = np.where(np.isfinite(rows), rows, np.nan) if np.isinf(rows).any() else rows
    reasons: dict[str, Reason] = {}
    for name in _edges(free):
        values = table.integers[name][:_SAMPLED_ROWS] if name in table.integers else rows[:, table.slots[name]]
        if reason := _reason(table, name, values[~np.isnan(values)], has_others=len(free) > 2):
            reasons[name] = reason

    rest = [name for name in free if name not in reasons]
    if rest[:1] == table.names[:1] and _is_unnamed_id(table, rest, rows):
        reasons[rest.pop(0)] = "identifier"
    if code := _unnamed_code(table, rest, rows):
        reasons[code] = "unnamed_code"
    elif (series := said.numbered_series(rest)) and _is_one_signal(table, rest[series], rows):
        reasons |= dict.fromkeys(rest[: series.start] + rest[series.stop :], "beside_series")
    elif len(rest) <= _EDGE_COLUMNS:
        totals = [name for name in rest if said.TOTAL.fullmatch(said.words(name))]
        parts = rows[:, [table.slots[name] for name in rest if name not in totals]]
        reasons |= {name: "total" for name in totals if _follows_from(rows[:, table.slots[name]], parts)}
    return reasons


def _edges(names: list[str]) -> list[str]:
    return names if len(names) <= 2 * _EDGE_COLUMNS else names[:20] + names[-20:]


def _reason(table: Table, name: str, values: Array, has_others: bool) -> Reason | None:
    if not len(values):
        return None
    words = said.words(name)
    if not np.array_equal(values, np.round(values)):
        is_row_name = name == table.names[0] and name in table.unnamed and words == "id"
        if is_row_name and (np.diff(values) > 0).all():
            return "identifier"
        return "date" if said.DATE.fullmatch(words) and values.min() > 1000 else None
    low, high, levels = values.min(), values.max(), len(np.unique(values))
    if said.RANK.fullmatch(words):
        return "rank"
    if said.YEAR.fullmatch(words) and (" " not in words or 1000 <= low <= high <= 2200):
        return "year"
    if said.DATE.fullmatch(words) or _are_dates(values, said.TIME.fullmatch(words) is not None):
        return "date"
    if said.ID.fullmatch(words) and not _is_nitric_oxide(name, table.slots):
        return "identifier"
    if has_others and _is_counter(table, name) and not said.QUANTITY.fullmatch(words):
        return "year" if 1900 <= low <= high <= 2100 else "counter"
    may_be_target = has_others and levels <= 10 and len(values) >= 10 * levels and {"x", "X"}.isdisjoint(table.slots)
    if said.CODE.fullmatch(words) and (words != "y" or may_be_target):
        return "code" if levels <= max(len(values) / 2, 3) or words.startswith(("batch", "run")) else None
    if name in table.unnamed and has_others and len(values) >= _SHORTEST_COUNTER and 1950 <= low <= high <= 2050:
        return "year"
    return None


def _is_counter(table: Table, name: str) -> bool:
    if table.n_rows < _SHORTEST_COUNTER:
        return False
    start = table.numbers[:_SHORTEST_COUNTER, table.slots[name]]
    return bool(start[0] % 1 == 0 and (np.diff(start) == 1).all() and (np.diff(table.numbers_of(name)) >= 1).all())


def _are_dates(values: Array, named_time: bool) -> bool:
    """Written as 20240131, or under a name such as time, as seconds or milliseconds since 1970."""
    if named_time and values.min() > 1e8:
        return True
    if len(values) < 3 or not 19000101 <= values.min() <= values.max() <= 21001231:
        return False
    months, days = values // 100 % 100, values % 100
    return bool(((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all())


def _is_unnamed_id(table: Table, names: list[str], rows: Array) -> bool:
    """With no names to go by: a first column of long, distinct whole numbers that dwarf all the others."""
    if len(names) < 3 or len(rows) < 20 or not table.unnamed.issuperset(names):
        return False
    first, others = np.hsplit(np.nan_to_num(rows[:, [table.slots[name] for name in _edges(names)]]), [1])
    is_distinct = len(np.unique(first)) >= 0.9 * len(first)
    return (
        is_distinct
        and not (first % 1).any()
        and first.min() >= 1000
        and np.median(first) / 100 > np.median(others, axis=0).max()
    )


def _unnamed_code(table: Table, names: list[str], rows: Array) -> str | None:
    """With no names to go by: a first or last column that counts a few classes, beside columns of decimals."""
    if len(names) < 3 or not table.unnamed.issuperset(names):
        return None
    for name in (names[-1], names[0]):
        levels = np.unique(rows[:, table.slots[name]])
        counts_classes = levels[0] in (0, 1) and len(levels) > 1 and (np.diff(levels) == 1).all()
        if counts_classes and len(levels) <= min(len(rows) / 10, 30):
            others = rows[:, [table.slots[other] for other in _edges(names) if other != name]]
            if (others % 1 > 0).any(axis=0).mean() > 0.8:
                return name
    return None


def _is_one_signal(table: Table, series: list[str], rows: Array) -> bool:
    """A spectrum, an image or an embedding, unlike columns that are merely called x1, x2 and so on."""
    if len(series) >= _EDGE_COLUMNS or said.are_wavelengths(series) or said.are_pixels(series):
        return True
    curves = rows[:, [table.slots[name] for name in series]]
    curves = curves[np.isfinite(curves).all(axis=1)]
    curves = curves[:: len(curves) // _SAMPLED_CURVES + 1] / 4
    if len(curves) < 3:
        return False
    curves -= np.median(curves, axis=0)
    return bool(np.median(np.abs(np.diff(curves))) < 0.3 * np.median(np.abs(curves)))


def _follows_from(total: Array, parts: Array) -> bool:
    """Whether the other columns explain 99% of a column's variance, with rows to spare."""
    known = ~np.isnan(total) & ~np.isnan(parts).any(axis=1)
    if parts.shape[1] < 2 or known.sum() < parts.shape[1] + 4:
        return False
    both = np.column_stack([parts, total])[known].astype(np.float64)
    both /= np.maximum(np.abs(both).max(axis=0), np.finfo(float).tiny)
    both -= both.mean(axis=0)
    residual = both[:, -1] - both[:, :-1] @ np.linalg.lstsq(both[:, :-1], both[:, -1])[0]
    return bool(residual @ residual < 0.01 * (both[:, -1] @ both[:, -1]))


def _is_prose(cells: Array, is_unnamed: bool) -> bool:
    """Text that groups nothing: notes in the margin, or a different value in most of many rows."""
    sample = cells[:: len(cells) // _SAMPLED_ROWS + 1].tolist()
    filled = [cell for cell in sample if cell not in MISSING_TEXT]
    if not filled or (is_unnamed and 5 * len(filled) < len(sample)):
        return True
    return len(set(filled)) > max(_MOST_LEVELS, len(filled) / 2) and not _DATE.match(filled[0])
