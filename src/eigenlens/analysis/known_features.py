"""New data for a saved model: its features are found by name, whatever the table itself would suggest."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

from eigenlens.analysis.roles import Role, Roles, assign_roles, feature_roles
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.retyping import as_numbers
from eigenlens.io.table import SamplesIn, Table, about, listed, made_unique

_MOST_EXTRA_LABELS = 20


def locate_features(
    table: Table, features: Sequence[str], chosen: dict[str, Role], samples_in: SamplesIn | None
) -> tuple[Table, SamplesIn, Roles]:
    """The table with every feature as a numeric column or as a row, which way round it is, and its roles."""
    wanted = set(features)
    places: dict[str | None, list[str]] = {} if samples_in == "columns" else {None: table.names}
    if samples_in != "rows" and not wanted.issubset(places.get(None, ())):
        columns = dict.fromkeys([*table.texts, *table.names[: not table.is_matrix]])
        places |= {name: row_names(table, name) for name in columns}
    place = max(places, key=lambda place: len(wanted.intersection(places[place])), default=None)
    present = set(places.get(place, ()))

    is_unnamed = table.unnamed.issuperset(table.slots) or list(features) == _numbered(len(features))
    if is_unnamed and place is None and (table.is_matrix or not wanted <= present):
        return _by_position(table, features, chosen, samples_in)
    if absent := [name for name in features if name not in present]:
        close = get_close_matches(absent[0], sorted(present - wanted)[:5_000], 1, 0.7)
        raise InputError(
            f"{table.source} lacks {len(absent):,} of the model's {len(features):,} features: {listed(absent)}. "
            + (f"It has {close[0]}: rename that, if it is the same." if close else "Add them under those names.")
        )
    if place is not None:
        return table, "columns", feature_roles(table, chosen | {place: "id"}, set())
    table = as_numbers(table, {name: cells for name, cells in table.texts.items() if name in wanted})
    return table, "rows", _roles(table, wanted, chosen)


def row_names(table: Table, column: str | None) -> list[str]:
    """Unique names for features that are in rows, made in the same way for training and for new data."""
    if column is None:
        return _numbered(table.n_rows)
    return made_unique([cell or f"V{row}" for row, cell in enumerate(table.texts_of(column).tolist(), 1)])[0]


def _numbered(count: int) -> list[str]:
    return [f"V{number}" for number in range(1, count + 1)]


def _roles(table: Table, features: set[str], chosen: dict[str, Role]) -> Roles:
    measured: dict[str, Role] = dict.fromkeys(features, "measurement")
    roles = assign_roles(table, chosen | measured)
    extra = [name for name in roles.named("measurement") if name not in features]
    if extra:
        roles.of |= dict.fromkeys(extra, "label" if len(extra) <= _MOST_EXTRA_LABELS else "ignored")
        roles.findings.append(Finding("role_not_in_model", about(extra)))
    return roles


def _by_position(
    table: Table, features: Sequence[str], chosen: dict[str, Role], samples_in: SamplesIn | None
) -> tuple[Table, SamplesIn, Roles]:
    """Where one side has no names, the number of features must be the model's."""
    measured = [name for name in table.slots if name not in chosen]
    if len(measured) != len(features):
        measured = assign_roles(table, chosen).named("measurement")
    is_plain = table.is_matrix and not table.texts and list(features) == _numbered(len(features))
    if is_plain and samples_in == "columns" and table.n_rows == len(features):
        return table, "columns", feature_roles(table, chosen, set())
    if len(measured) != len(features):
        if set(features) <= table.slots.keys() and list(features) != _numbered(len(features)):
            return table, "rows", _roles(table, set(features), chosen)
        raise InputError(
            f"{table.source} has {len(measured):,} measurements and the model has {len(features):,}, and one of "
            f"them has no names to match by. Give the model's features in order: {listed(features)}."
        )
    renamed = dict(zip(measured, features, strict=True))
    if len({renamed.get(name, name) for name in table.names}) < len(table.names):
        raise InputError(f"{table.source} has no column names to match by. Add a header with {listed(features)}.")
    odd_cells = [cell._replace(column=renamed.get(cell.column, cell.column)) for cell in table.odd_cells]
    table = replace(table, names=[renamed.get(name, name) for name in table.names], odd_cells=odd_cells)
    if measured != list(features):
        table = table.noting(Finding("role_by_position"))
    return table, "rows", _roles(table, set(features), chosen)
