"""New data for a saved model: its features are found by name, whatever the table itself would suggest."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from eigenlens.data.infer.roles import Role, Roles, assign_roles, feature_roles
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.retyping import Spelling, as_numbers
from eigenlens.io.table import SamplesIn, Table, about, listed, made_unique

_MOST_EXTRA_LABELS = 20
_MOST_COMPARED_NAMES = 5_000


class Located(NamedTuple):
    table: Table  # with every feature as a numeric column, or as a row
    samples_in: SamplesIn
    roles: Roles
    columns: Sequence[str] = ()  # where the samples are in rows: the column that holds each feature


def locate_features(
    table: Table, n_rows: int, features: Sequence[str], chosen: dict[str, Role], samples_in: SamplesIn | None
) -> Located:
    """The table may be a sample of `n_rows` rows. Whether its rows hold all the features is not checked here."""
    wanted, is_numbered = set(features), are_numbered(features)
    if is_numbered and samples_in == "columns" and not table.texts and n_rows == len(features):
        return Located(table, "columns", feature_roles(table, chosen, set()))
    if column := _column_that_names(wanted, table, samples_in):
        return Located(table, "columns", feature_roles(table, chosen | {column: "id"}, set()))

    present = set() if samples_in == "columns" else set(table.names)
    is_unnamed = is_numbered or table.unnamed.issuperset(table.slots)
    # A made-up name that falls on a column of text shows that the columns have moved.
    is_misplaced = not wanted <= present or not wanted.isdisjoint(table.unnamed.intersection(table.texts))
    if is_unnamed and (table.is_matrix or is_misplaced):
        return _by_position(table, features, chosen)
    require_features(table.source, features, present)
    table = as_numbers(table, dict.fromkeys(wanted.intersection(table.texts), Spelling()))
    return _in_columns(table, features, chosen)


def require_features(source: str, features: Sequence[str], present: Collection[str]) -> None:
    if absent := [name for name in features if name not in present]:
        close = get_close_matches(absent[0], sorted({*present} - {*features})[:_MOST_COMPARED_NAMES], 1, 0.7)
        raise InputError(
            f"{source} lacks {len(absent):,} of the model's {len(features):,} features: {listed(absent)}. "
            + (f"It has {close[0]}: rename that, if it is the same." if close else "Add them under those names.")
        )


def row_names(cells: Sequence[str], start: int = 0) -> list[str]:
    """Names for features that are in rows, made in the same way for training and for new data."""
    return [cell or f"V{row}" for row, cell in enumerate(cells, start + 1)]


def numbered(count: int) -> list[str]:
    """The names of features that have none."""
    return row_names([""] * count)


def are_numbered(features: Sequence[str]) -> bool:
    return list(features) == numbered(len(features))


def _column_that_names(wanted: set[str], table: Table, samples_in: SamplesIn | None) -> str | None:
    """The column whose cells name more of the wanted features than the header does."""
    in_header = -1 if samples_in == "columns" else len(wanted.intersection(table.names))
    if samples_in == "rows" or in_header == len(wanted):
        return None
    candidates = [*table.texts] if table.is_matrix else [*table.texts, table.names[0]]
    found = {
        name: len(wanted.intersection(made_unique(row_names(table.texts_of(name).tolist()))[0])) for name in candidates
    }
    best = max(found, key=found.__getitem__, default=None)
    return best if best is not None and found[best] > in_header else None


def _in_columns(table: Table, columns: Sequence[str], chosen: dict[str, Role]) -> Located:
    measured: dict[str, Role] = dict.fromkeys(columns, "measurement")
    roles = assign_roles(table, chosen | measured)
    if extra := [name for name in roles.named("measurement") if name not in measured]:
        roles.of |= dict.fromkeys(extra, "label" if len(extra) <= _MOST_EXTRA_LABELS else "ignored")
        roles.findings.append(Finding("role_not_in_model", about(extra)))
    return Located(table, "rows", roles, columns)


def _by_position(table: Table, features: Sequence[str], chosen: dict[str, Role]) -> Located:
    """Where one side has no names, the number of features must be the model's."""
    measured = [name for name in table.slots if name not in chosen]
    if len(measured) != len(features):
        measured = assign_roles(table, chosen).named("measurement")
    if measured == list(features):
        return _in_columns(table, measured, chosen)
    if len(measured) == len(features):
        return _in_columns(table.noting(Finding("role_by_position")), measured, chosen)
    if set(features) <= table.slots.keys() and not are_numbered(features):
        return _in_columns(table, features, chosen)
    raise InputError(
        f"{table.source} has {len(measured):,} measurements and the model has {len(features):,}, and one of "
        f"them has no names to match by. Give the model's features in order: {listed(features)}."
    )
