"""Turns the tree of an earlier format into today's, before any class is built.

Pickles come this way too. A migration may move, rename, wrap or drop any field, and read those that are null, numbers
or text. It must not look into the others, which a file and a pickle hold differently.
"""

from collections.abc import Callable
from typing import TypeAlias

FORMAT_VERSION = 2

Fields: TypeAlias = dict[str, object]
Migration: TypeAlias = Callable[[Fields], Fields]


def _slots_to_steps(fields: Fields) -> Fields:
    """A preparation had a field for each possible step. Now it lists the steps that it takes."""
    slots = [
        ("total", "step_totals", "total"),
        ("log_unit", "step_logarithm", "unit"),
        ("corrected", "step_most_variable", "positions"),
        ("correction", "step_batch_correction", "correction"),
        ("fitted", "step_most_variable", "positions"),
    ]
    steps: list[object] = [
        {"kind": kind, "fields": {field: fields[slot]}} for slot, kind, field in slots if fields[slot] is not None
    ]
    return {"columns": fields["columns"], "read": fields["read"], "steps": {"tuple": steps}}


# For each format, the kinds whose fields it changed.
MIGRATIONS: dict[int, dict[str, Migration]] = {
    2: {"preparation": _slots_to_steps},
}


def migrate(tree: object, written_in: int) -> object:
    """Today's form of a tree that was written in that format."""
    for version in range(written_in + 1, FORMAT_VERSION + 1):
        tree = _apply(MIGRATIONS[version], tree)
    return tree


def _apply(migrations: dict[str, Migration], tree: object) -> object:
    """The tree with every entry of these kinds changed, the innermost first."""
    match tree:
        case {"kind": str(kind), "fields": dict(fields)}:
            fields = {name: _apply(migrations, part) for name, part in fields.items()}
            return {"kind": kind, "fields": migrations[kind](fields) if kind in migrations else fields}
        case {"as_is": _}:
            return tree
        case dict():
            return {name: _apply(migrations, part) for name, part in tree.items()}
        case list():
            return [item if type(item) is str else _apply(migrations, item) for item in tree]
    return tree
