"""The ways in which JSON holds a table, and where in a document the tables are."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

# How far below the top a table is looked for, as in {"response": {"result": {"rows": [...]}}}.
_DEEPEST = 5


class Found(NamedTuple):
    """`content` is a list of objects, a list of lists, an object of lists, or an object of objects."""

    path: str
    shape: Literal["records", "rows", "columns", "keyed"]
    content: Any
    header: list[Any] | None = None  # of rows
    row_names: list[Any] | None = None
    key: str | None = None  # the column that names the rows

    @property
    def size(self) -> int:
        parts = self.content.values() if isinstance(self.content, dict) else self.content
        return sum(map(len, parts))


def tables_in(value: Any, path: tuple[str, ...] = ()) -> Iterator[Found]:
    if found := _as_table(value, ".".join(path)):
        yield found
    elif isinstance(value, dict | list) and len(path) < _DEEPEST:
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(part, dict | list):
                yield from tables_in(part, (*path, str(key)))


def _as_table(value: Any, path: str) -> Found | None:
    if isinstance(value, list):
        if _all_are(dict, value):
            return Found(path, "records", value)
        return Found(path, "rows", value) if _are_rows(value) else None
    if not isinstance(value, dict):
        return None
    if found := _with_schema(value, path):
        return found
    parts = list(value.values())
    if len(parts) < 2 or any(map(_holds_records, parts)):
        return None
    if _all_are(list, parts) and len(set(map(len, parts))) == 1:
        return Found(path, "columns", value)
    if _all_are(dict, parts) and _share_keys(parts):
        return Found(path, "keyed", value)
    return None


def _with_schema(value: dict[str, Any], path: str) -> Found | None:
    """What pandas calls the orients split and table."""
    data, columns, index, schema = map(value.get, ("data", "columns", "index", "schema"))
    if isinstance(columns, list) and isinstance(data, list) and _all_are(list, data):
        return Found(path, "rows", data, columns, index if isinstance(index, list) else None)
    if isinstance(schema, dict) and isinstance(data, list) and _all_are(dict, data):
        keys = schema.get("primaryKey")
        return Found(path, "records", data, key=str(keys[0]) if isinstance(keys, list) and len(keys) == 1 else None)
    return None


def _all_are(kind: type, values: list[Any]) -> bool:
    return set(map(type, values)) == {kind}


def _are_rows(values: list[Any]) -> bool:
    return _all_are(list, values) and not any(isinstance(cell, dict | list) for cell in values[0])


def _holds_records(value: Any) -> bool:
    if isinstance(value, dict):
        return any(isinstance(part, list) and _all_are(dict, part) for part in value.values())
    return isinstance(value, list) and _all_are(dict, value)


def _share_keys(parts: list[dict[str, Any]]) -> bool:
    """Unlike the sections of a document, such as "meta" and "data"."""
    return len(set().union(*parts)) < sum(map(len, parts))
