"""What --id, --label, --ignore and --measure name: a column of the data, one of its rows, or a sheet's column."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from eigenlens.arrays import Array
from eigenlens.data.infer.roles import Role
from eigenlens.errors import InputError
from eigenlens.io.cells import clean_text
from eigenlens.io.table import Table, listed

if TYPE_CHECKING:
    from eigenlens.data.dataset import ReadOptions

_OPTIONS: dict[Role, str] = {"id": "--id", "label": "--label", "ignored": "--ignore", "measurement": "--measure"}


@dataclass
class Overrides:
    """`rows` count only where the samples are in columns."""

    columns: dict[str, Role] = field(default_factory=dict)
    rows: dict[str, Role] = field(default_factory=dict)
    ignored_labels: set[str] = field(default_factory=set)

    def named(self, role: Role) -> list[str]:
        return [name for name, given in self.columns.items() if given == role]

    def require_no_rows(self, table: Table) -> None:
        for name, role in self.rows.items():
            raise InputError(
                f"{table.source} has no column {name}, which {_OPTIONS[role]} names. To leave out a sample, use "
                "--exclude-rows. If the samples are in columns, add --samples-in columns."
            )


def resolve_overrides(table: Table, sheet: Table | None, options: ReadOptions) -> Overrides:
    given = Overrides()
    labels = [*table.column_facts, *(name for facts in (sheet, table.row_facts) if facts for name in facts.names)]
    first_text = list(table.texts.values())[:1]
    known = {*table.names, *labels}
    asked: dict[Role, list[str]] = {
        "id": [] if options.id is None else [options.id],
        "label": list(options.label),
        "ignored": list(options.ignore),
        "measurement": list(options.measure),
    }
    for role, names in asked.items():
        for name in _separate(names, known, first_text) if role != "id" else map(clean_text, map(str, names)):
            is_column = name in table.slots or name in table.texts
            if name in labels and role != "measurement":
                given.ignored_labels |= {name} if role == "ignored" else set()
                # A gene may share its name with a column of the sheet.
                if not is_column or (table.is_matrix and role == "label"):
                    continue
            if not is_column and role != "id" and any(name in cells for cells in first_text):
                given.rows[name] = role
                continue
            try:
                column = table.find(name, _OPTIONS[role])
            except InputError as error:
                if role == "label" and (options.features is not None or name in options.design):
                    continue  # A model or a batch correction that needs this label says so itself.
                raise InputError(f"{error} Its labels are {listed(labels)}." if labels else str(error)) from None
            if (earlier := given.columns.setdefault(column, role)) != role:
                raise InputError(f"{column} is given to both {_OPTIONS[earlier]} and {_OPTIONS[role]}. Choose one.")
    return given


def _separate(names: list[str], columns: set[str], rows: list[Array]) -> Iterator[str]:
    """People type a,b for two names, but a name may hold a comma too."""
    for name in (clean_text(str(name)) for name in names):
        is_one = "," not in name or name in columns or any(name in cells for cells in rows)
        yield from [name] if is_one else filter(None, map(clean_text, name.split(",")))
