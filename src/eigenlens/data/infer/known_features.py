"""New data for a saved model: its features are found by name, whatever the table itself would suggest."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

from eigenlens.data.infer.roles import Role, Roles, assign_roles, feature_roles
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.retyping import Spelling, as_numbers
from eigenlens.io.table import SamplesIn, Table, about, listed, made_unique

_MOST_EXTRA_LABELS = 20


def locate_features(
    table: Table, features: Sequence[str], chosen: dict[str, Role], samples_in: SamplesIn | None
) -> tuple[Table, SamplesIn, Roles]:
    """The table with every feature as a numeric column or as a row, which way round it is, and its roles."""
    wanted = set(features)
    is_numbered = list(features) == _numbered(len(features))
    if is_numbered and samples_in == "columns" and not table.texts and table.n_rows == len(features):
        return table, "columns", feature_roles(table, chosen, set())
    places: dict[str | None, list[str]] = {} if samples_in == "columns" else {None: table.names}
    if samples_in != "rows" and not wanted.issubset(places.get(None, ())):
        columns = dict.fromkeys([*table.texts, *table.names[: not table.is_matrix]])
        places |= {name: row_names(table, name) for name in columns}
    place = max(places, key=lambda place: len(wanted.intersection(places[place])), default=None)
    present = set(places.get(place, ()))

    is_unnamed = is_numbered or table.unnamed.issuperset(table.slots)
    # A made-up name that falls on a column of text shows that the columns have moved.
    is_misplaced = not wanted <= present or not wanted.isdisjoint(table.unnamed.intersection(table.texts))
    if is_unnamed and place is None and (table.is_matrix or is_misplaced):
        return _by_position(table, features, chosen)
    if absent := [name for name in features if name not in present]:
        close = get_close_matches(absent[0], sorted(present - wanted)[:5_000], 1, 0.7)
        raise InputError(
            f"{table.source} lacks {len(absent):,} of the model's {len(features):,} features: {listed(absent)}. "
            + (f"It has {close[0]}: rename that, if it is the same." if close else "Add them under those names.")
        )
    if place is not None:
        return table, "columns", feature_roles(table, chosen | {place: "id"}, set())
    table = as_numbers(table, dict.fromkeys(wanted.intersection(table.texts), Spelling()))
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


def _by_position(table: Table, features: Sequence[str], chosen: dict[str, Role]) -> tuple[Table, SamplesIn, Roles]:
    """Where one side has no names, the number of features must be the model's."""
    measured = [name for name in table.slots if name not in chosen]
    if len(measured) != len(features):
        measured = assign_roles(table, chosen).named("measurement")
    if len(measured) != len(features):
        if set(features) <= table.slots.keys() and list(features) != _numbered(len(features)):
            return table, "rows", _roles(table, set(features), chosen)
        raise InputError(
            f"{table.source} has {len(measured):,} measurements and the model has {len(features):,}, and one of "
            f"them has no names to match by. Give the model's features in order: {listed(features)}."
        )
    taken = set(measured)
    others = [name for name in table.names if name not in taken]
    renamed = dict(zip([*measured, *others], made_unique([*features, *others])[0], strict=True))
    table = replace(
        table,
        names=[renamed[name] for name in table.names],
        texts={renamed[name]: cells for name, cells in table.texts.items()},
        integers={renamed[name]: cells for name, cells in table.integers.items()},
        odd_cells=[cell._replace(column=renamed[cell.column]) for cell in table.odd_cells],
        display_names=None,
    )
    chosen = {renamed[name]: role for name, role in chosen.items()}
    if measured != list(features):
        table = table.noting(Finding("role_by_position"))
    return table, "rows", _roles(table, set(features), chosen)
