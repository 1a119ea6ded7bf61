"""Which column is the id, which are labels and which are measurements."""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.set_aside import (
    IDENTIFYING,
    SAMPLED_ROWS,
    SHORTEST_COUNTER,
    NumericColumn,
    Reason,
    edge_columns,
    is_counter,
    is_nitric_oxide,
    set_aside,
)
from eigenlens.findings import Finding
from eigenlens.io.cells import MISSING_TEXT
from eigenlens.io.table import Table, about

Role = Literal["id", "label", "measurement", "ignored"]

_QUANTITIES: tuple[Reason, ...] = ("rank", "total", "beside_series")
_MOST_LEVELS = 1_000
_DATE = re.compile(r"\d{1,4}[-/.年]\d{1,2}[-/.月]\d{1,4}")


@dataclass
class Roles:
    """Each column's role. `categories` and `quantities` are the numeric labels whose kind is already known."""

    of: dict[str, Role]
    categories: set[str] = field(default_factory=set)
    quantities: set[str] = field(default_factory=set)
    findings: list[Finding] = field(default_factory=list)

    def named(self, role: Role, *, but: Container[str] = ()) -> list[str]:
        return [name for name, given in self.of.items() if given == role and name not in but]

    def give(self, role: Role, names: list[str], code: str) -> None:
        """Give these columns a role, with a finding that lists them if there are any."""
        if names:
            self.of |= dict.fromkeys(names, role)
            self.findings.append(Finding(code, about(names)))

    @property
    def id(self) -> str | None:
        return next(iter(self.named("id")), None)


def assign_roles(table: Table, chosen: dict[str, Role]) -> Roles:
    """For a table with samples in rows. `chosen` has the roles that the user gave."""
    by_type: dict[str, Role] = {name: "label" if name in table.texts else "measurement" for name in table.names}
    roles, reasons = Roles(by_type | chosen), {}
    if not table.is_matrix:
        roles.give("ignored", table.without_a_number(roles.named("measurement", but=chosen)), "role_empty")
        reasons = set_aside(table, roles.named("measurement", but=chosen))
    if "id" not in chosen.values() and (name := id_column(table, chosen, reasons)):
        roles.of[name] = "id"
        reasons.pop(name, None)
        roles.findings.append(Finding("role_id", {"name": name}))

    texts, prose = _labels_and_prose(table, roles.named("label", but=chosen))
    roles.give("label", texts, "role_text")
    for reason in dict.fromkeys(reasons.values()):
        names = [name for name in reasons if reasons[name] == reason]
        roles.give("label", names, f"role_{reason}")
        (roles.quantities if reason in _QUANTITIES else roles.categories).update(names)
    roles.give("ignored", prose, "role_prose")
    return roles


def _labels_and_prose(table: Table, names: list[str]) -> tuple[list[str], list[str]]:
    """The text columns that may group the rows, and those that do not."""
    is_prose = {name: _is_prose(table.texts[name], name in table.unnamed) for name in names}
    return [name for name in names if not is_prose[name]], [name for name in names if is_prose[name]]


def feature_roles(table: Table, chosen: dict[str, Role], samples: set[str]) -> Roles:
    """For a table with samples in columns, of which `samples` are known to be some. The rest describes the features."""
    roles = Roles({name: "ignored" if name in table.texts else "measurement" for name in table.names})
    if not table.is_matrix:
        for name in edge_columns(list(table.slots)):
            if name not in samples and (said.is_named(name, said.ANNOTATION) or is_counter(table, name)):
                roles.of[name] = "ignored"
    if id_name := feature_id_column(table, chosen):
        roles.of[id_name] = "id"
    roles.of |= {name: "ignored" if role == "label" else role for name, role in chosen.items()}
    roles.give("ignored", roles.named("ignored", but=chosen), "role_annotation")
    return roles


def feature_id_column(table: Table, chosen: dict[str, Role]) -> str | None:
    """The column that would name the features, if they are in rows."""
    if given := [name for name, role in chosen.items() if role == "id"]:
        return given[0]
    first = table.names[0]
    if first not in chosen and said.is_named(first, said.GENE_HEADER, said.FEATURE_HEADER, said.AXIS_HEADER, said.ID):
        return first
    texts = [name for name in table.texts if name not in chosen]
    genes = [name for name in texts if first in table.slots and said.is_named(name, said.GENE_HEADER)]
    return next(iter(genes + texts), None)


def id_column(table: Table, chosen: dict[str, Role], reasons: dict[str, Reason]) -> str | None:
    """A column that tells the rows apart: one named like an id, or else the first."""
    names = [
        name for name in table.names if name not in chosen and (name in table.texts or reasons.get(name) in IDENTIFYING)
    ]
    named = {name for name in names if said.is_named(name, said.ID)}
    # Names come before row numbers, but text that is neither first nor named like an id may be a remark.
    likely = named | set(table.names[:2])
    names.sort(key=lambda name: (name not in likely, name not in table.texts, name not in named))
    return next((name for name in names if _tells_rows_apart(table, name, is_named=name in named)), None)


def _tells_rows_apart(table: Table, name: str, *, is_named: bool) -> bool:
    """A column that is first or named like an id may repeat a few cells. In a few rows, even groups can all differ."""
    if not is_named and table.n_rows < SHORTEST_COUNTER and said.is_named(name, said.CODE):
        return False
    needed = 0.9 if is_named or name == table.names[0] else 1
    cells = table.texts[name] if name in table.texts else table.numbers_of(name)
    return all(_distinct(part) >= needed * len(part) for part in (cells[:SAMPLED_ROWS], cells))


def numeric_ids(table: Table, beside: list[str]) -> list[str]:
    """The columns that identify or count the rows. The table holds some of the numeric columns `beside`."""
    ids = []
    for name in table.slots:
        values = table.numbers_of(name)
        column = NumericColumn(table, name, values[np.isfinite(values)], has_others=len(beside) > 2)
        if column.reason() in IDENTIFYING and not is_nitric_oxide(name, beside):
            ids.append(name)
    return ids


def _distinct(cells: Array) -> int:
    if cells.dtype != object:
        return len(np.unique(cells[~np.isnan(cells)]))
    texts = set(cells.tolist())
    return len(texts) - ("" in texts)


def _is_prose(cells: Array, is_unnamed: bool) -> bool:
    """Text that groups nothing: notes in the margin, or a different value in most of many rows."""
    sample = cells[:: len(cells) // SAMPLED_ROWS + 1].tolist()
    filled = [cell for cell in sample if cell not in MISSING_TEXT]
    if not filled or (is_unnamed and 5 * len(filled) < len(sample)):
        return True
    return len(set(filled)) > max(_MOST_LEVELS, len(filled) / 2) and not _DATE.match(filled[0])
