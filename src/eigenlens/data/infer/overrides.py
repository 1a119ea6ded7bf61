"""What --id, --label, --ignore and --measure name: a column of the data, one of its rows, or a sheet's column."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from eigenlens.data.infer.roles import Role
from eigenlens.errors import InputError
from eigenlens.io.cells import clean_text
from eigenlens.io.table import Table, listed
from eigenlens.options import Reading

_OPTIONS: dict[Role, str] = {"id": "--id", "label": "--label", "ignored": "--ignore", "measurement": "--measure"}


@dataclass
class Overrides:
    """`rows` count only where the samples are in columns."""

    columns: dict[str, Role] = field(default_factory=dict)
    rows: dict[str, Role] = field(default_factory=dict)
    ignored_labels: set[str] = field(default_factory=set)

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
    given = Overrides()
    labels = _labels_beside(table, sheet)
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
    """Each name in the options, with its role. People type a,b for two names, but a name may hold a comma too."""
    if options.id is not None:
        yield clean_text(str(options.id)), "id"
    typed: dict[Role, Collection[str]] = {
        "label": options.label,
        "ignored": options.ignore,
        "measurement": options.measure,
    }
    for role, texts in typed.items():
        for text in map(clean_text, map(str, texts)):
            is_one = "," not in text or text in labels or _is_column(table, text) or _is_row(table, text)
            for name in [text] if is_one else filter(None, map(clean_text, text.split(","))):
                yield name, role


def _means_only_the_label(table: Table, name: str, role: Role) -> bool:
    """Whether a label's name leaves the table's columns alone. A gene may share its name with a sheet's column."""
    return role != "measurement" and (not _is_column(table, name) or (table.is_matrix and role == "label"))


def _is_column(table: Table, name: str) -> bool:
    return name in table.slots or name in table.texts


def _is_row(table: Table, name: str) -> bool:
    """Whether the first column of text holds the name."""
    return name in next(iter(table.texts.values()), ())
