"""Pickles that name kinds, as a model file does, and so outlive any move of a class.

Such a pickle holds the model file's tree, and names one function, `eigenlens._unpickle`. Whatever is not a kind stays
in the tree as it is, for pickle to store in its own way: arrays, tensors, generators, functions and users' classes.
"""

import copy
import copyreg
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from eigenlens.errors import InputError
from eigenlens.io.model_file import migrations
from eigenlens.io.model_file.kinds import UnknownKind, class_of, kind_of
from eigenlens.io.model_file.migrations import Fields, migrate
from eigenlens.io.model_file.tree import field_names, fields_of, is_record, rebuild
from eigenlens.version import __version__

# The function that makes the object, its arguments, and perhaps the state to give it afterwards.
Reduced: TypeAlias = tuple[Callable[..., Any], tuple[object, ...], object]
# The releases that pickled classes by their modules had this format.
FORMAT_OF_PLAIN_PICKLES = 1


def reduce(model: object) -> Reduced:
    """What `__reduce__` gives for an instance of a kind, or of a user's subclass of one."""
    cls = type(model)
    kind = _our_kind(cls)
    if kind and is_record(cls):
        return _unpickle, (migrations.FORMAT_VERSION, _tree(model)), None
    # An estimator is made empty and filled afterwards, as pickle does it, since an attribute may refer back to it.
    state = model.__getstate__()
    if isinstance(state, dict):
        state = _Attributes(_inherited_kind(cls), state)
    if kind:
        return _unpickle, (migrations.FORMAT_VERSION, {"empty": kind}), state
    return copyreg.__newobj__, (cls,), state  # type: ignore[attr-defined]


def set_state(model: object, state: Fields) -> None:
    """What `__setstate__` does: fill an empty model from a pickle of any release."""
    cls = type(model)
    if not isinstance(state, _Attributes):
        # The objects inside have been built already, each by its own migrations.
        entry = {"kind": _inherited_kind(cls), "fields": {name: _as_is(value) for name, value in state.items()}}
        state = _migrated_fields(entry, FORMAT_OF_PLAIN_PICKLES)
    if is_record(cls):
        # The constructor gives newer fields their defaults, and what an old object had cached is left behind.
        state = vars(cls(**{name: state[name] for name in field_names(cls) if name in state}))
    vars(model).update(state)


class _Attributes(dict[str, object]):
    """An estimator's attributes: a plain dict to `copy` and to a subclass's `__setstate__`, and a tree in a pickle."""

    def __init__(self, kind: str, attributes: Fields) -> None:
        super().__init__(attributes)
        self.kind = kind

    def __reduce__(self) -> Reduced:
        return _unpickle, (migrations.FORMAT_VERSION, {"attributes": _entry(self.kind, self)}), None

    def __deepcopy__(self, memo: dict[int, object]) -> "_Attributes":
        return _Attributes(self.kind, copy.deepcopy(dict(self), memo))


def _unpickle(written_in: int, tree: object) -> object:
    """The value that was pickled. Pickles call this as `eigenlens._unpickle`: its name and arguments never change."""
    upgrade = f"which eigenlens {__version__} does not have. Upgrade eigenlens."
    if written_in > migrations.FORMAT_VERSION:
        raise InputError(f"This pickle holds a model of format {written_in}, {upgrade}")
    try:
        match tree:
            case {"empty": str(kind)}:
                return object.__new__(class_of(kind))
            case {"attributes": {"kind": str(kind)} as entry}:
                return _Attributes(kind, _migrated_fields(entry, written_in))
        return rebuild(migrate(tree, written_in), {})
    except UnknownKind as error:
        raise InputError(f"This pickle holds a model of kind {error}, {upgrade}") from error


_unpickle.__module__ = "eigenlens"


def _our_kind(cls: type) -> str | None:
    """A class from outside is named by its module, since the process that loads it may not have it in the catalogue."""
    return kind_of(cls) if cls.__module__.startswith("eigenlens.") else None


def _inherited_kind(cls: type) -> str:
    """The kind whose migrations the class needs: its own, or that of the estimator that it extends."""
    return next(filter(None, map(_our_kind, cls.__mro__)), "")


def _entry(kind: str, fields: Fields) -> Fields:
    return {"kind": kind, "fields": {name: _tree(value) for name, value in fields.items()}}


def _tree(value: object) -> object:
    """Only records, and the collections that hold them, are taken apart. An estimator reduces itself."""
    if _is_our_record(type(value)):
        return _entry(_inherited_kind(type(value)), fields_of(value))
    if type(value) is tuple and _holds_record(value):
        return {"tuple": [_tree(item) for item in value]}
    if type(value) is list and _holds_record(value):
        return [_tree(item) for item in value]
    if type(value) is dict and _holds_record(value.values()):
        return {"dict": [[_tree(key), _tree(item)] for key, item in value.items()]}
    return _as_is(value)


def _as_is(value: object) -> object:
    """The value as a leaf. A list or a dict is marked, or it would be taken for part of the tree."""
    return {"as_is": value} if isinstance(value, list | dict) else value


def _is_our_record(cls: type) -> bool:
    return _our_kind(cls) is not None and is_record(cls)


def _holds_record(items: Iterable[object]) -> bool:
    return any(map(_is_our_record, set(map(type, items))))


def _migrated_fields(entry: object, written_in: int) -> Fields:
    match migrate(entry, written_in):
        case {"fields": dict(fields)}:
            return {name: rebuild(part, {}) for name, part in fields.items()}
    raise ValueError("an entry of no known form")
