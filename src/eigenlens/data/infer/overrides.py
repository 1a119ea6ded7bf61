"""What --id, --label, --ignore and --measure name: a column of the data, one of its rows, or a sheet's column."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from eigenlens.data.infer.evidence.of_keys import LEADING_COLUMNS
from eigenlens.data.infer.roles import Role
from eigenlens.errors import InputError
from eigenlens.io.names import between, range_ends, split_names
from eigenlens.io.table import Table, listed
from eigenlens.options import Reading

_OPTIONS: dict[Role, str] = {"id": "--id", "label": "--label", "ignored": "--ignore", "measurement": "--measure"}
_MOST_NUMBERED_ROWS = 100_000  # such as wavelengths, which an option may name


class NamedCode(NamedTuple):
    """One that --missing gives, for these columns or rows, or else for all."""

    text: str
    names: frozenset[str] | None = None

    def applies_to(self, name: str) -> bool:
        return self.names is None or name in self.names


@dataclass
class Overrides:
    """`rows` count only where the samples are in columns."""

    columns: dict[str, Role] = field(default_factory=dict)
    rows: dict[str, Role] = field(default_factory=dict)
    ignored_labels: set[str] = field(default_factory=set)
    missing: list[NamedCode] = field(default_factory=list)

    def named(self, role: Role) -> list[str]:
        return [name for name, given in self.columns.items() if given == role]

    def assign(self, column: str, role: Role) -> None:
        if (earlier := self.columns.setdefault(column, role)) != role:
            raise InputError(f"{column} is given to both {_OPTIONS[earlier]} and {_OPTIONS[role]}. Choose one.")

    def require_no_rows(self, table: Table) -> None:
        for name, role in self.rows.items():
            raise InputError(
                f"{table.source} has no column {name}, which {_OPTIONS[role]} names. To leave out a sample, use "
                "--exclude-rows. If the samples are in columns, add --samples-in columns."
            )


def resolve_overrides(
    table: Table,
    sheet: Table | None,
    options: Reading,
    *,
    optional_labels: Collection[str] = (),
    all_labels_optional: bool = False,
) -> Overrides:
    """The roles that the user gave. An optional label may be absent: a model or correction that needs it says so."""
    labels = _labels_beside(table, sheet)
    given = Overrides(missing=[code for text in options.missing for code in _named_codes(table, text)])
    for name, role in _asked(table, labels, options):
        if name in labels and role == "ignored":
            given.ignored_labels.add(name)
        if name in labels and _means_only_the_label(table, name, role):
            continue
        if role != "id" and not _is_column(table, name) and _is_row(table, name):
            given.rows[name] = role
            continue
        try:
            column = table.find(name, _OPTIONS[role])
        except InputError as error:
            if role == "label" and (all_labels_optional or name in optional_labels):
                continue
            raise InputError(f"{error} Its labels are {listed(labels)}." if labels else str(error)) from None
        given.assign(column, role)
    return given


def _labels_beside(table: Table, sheet: Table | None) -> list[str]:
    """The labels that are not columns of the table: its rows of text, the sheet's columns, and AnnData's obs."""
    return [*table.column_facts, *(name for facts in (sheet, table.row_facts) if facts for name in facts.names)]


def _asked(table: Table, labels: list[str], options: Reading) -> Iterator[tuple[str, Role]]:
    """Each name in the options, with its role."""
    typed: dict[Role, Collection[str]] = {
        "id": options.id,
        "label": options.label,
        "ignored": options.ignore,
        "measurement": options.measure,
    }
    for role, texts in typed.items():
        for text in texts:
            yield from ((name, role) for name in _names_in(text, table, labels, _OPTIONS[role]))


def _names_in(typed: str, table: Table, labels: list[str], option: str) -> Iterator[str]:
    def is_name(text: str) -> bool:
        return text in labels or _is_column(table, text) or _is_row(table, text)

    for part in split_names(typed, is_name):
        yield from [part] if is_name(part) else _spelt_out(table, part, option)


def _named_codes(table: Table, typed: str) -> list[NamedCode]:
    """From 99, from 98,99 or from q1:q20=9."""
    where, _, codes = typed.rpartition("=")
    names = frozenset(
        name if _is_row(table, name) else table.find(name, "--missing")
        for name in (_names_in(where, table, [], "--missing") if where else ())
    )
    return [NamedCode(code, names or None) for code in split_names(codes)]


def _spelt_out(table: Table, text: str, option: str) -> list[str]:
    """A range of rows or of columns, or else the text itself."""
    for first, last in range_ends(text):
        for names in _row_names(table):
            if first in names and last in names and _is_row(table, first) and not _is_column(table, first):
                return between(names, first, last)
    return table.find_range(text, option) or [text]


def _means_only_the_label(table: Table, name: str, role: Role) -> bool:
    """Whether a label's name leaves the table's columns alone. A gene may share its name with a sheet's column."""
    return role != "measurement" and (not _is_column(table, name) or (table.is_matrix and role == "label"))


def _is_column(table: Table, name: str) -> bool:
    return name in table.slots or name in table.texts


def _is_row(table: Table, name: str) -> bool:
    """A number that could count the columns means one of them, unless a row has it as text."""
    if name.isdecimal() and len(name) < 9 and 1 <= int(name) <= len(table.names):
        return name in next(iter(table.texts.values()), ())
    return any(name in names for names in _row_names(table))


def _row_names(table: Table) -> Iterator[list[str]]:
    """The cells of each leading column that could name the rows."""
    yield from (cells.tolist() for cells in islice(table.texts.values(), LEADING_COLUMNS))
    if table.names[0] in table.slots and not table.is_matrix and table.n_rows <= _MOST_NUMBERED_ROWS:
        yield table.texts_of(table.names[0]).tolist()
