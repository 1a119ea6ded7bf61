"""A model as a tree of JSON plus plain arrays, and back. Nothing here can run code that a file names."""

import dataclasses
import math
import sys
from collections.abc import Mapping

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.io.model_file.kinds import class_of, kind_of
from eigenlens.io.model_file.migrations import Fields
from eigenlens.json_values import JSON


def flatten(value: object, arrays: dict[str, Array], place: str = "model") -> JSON:
    """The JSON form of `value`. Its arrays are added to `arrays`, under their place in the tree."""
    # NumPy goes first, since its float64 is also a float. Its text is stored as any text is.
    if isinstance(value, np.ndarray | np.generic | np.dtype) and not isinstance(value, str):
        return _flatten_numpy(value, arrays, place)
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if kind := kind_of(type(value)):
        fields = {name: flatten(part, arrays, f"{place}.{name}") for name, part in fields_of(value).items()}
        return {"kind": kind, "fields": fields}
    return _flatten_collection(value, arrays, place)


def _flatten_numpy(value: Array | np.generic | np.dtype, arrays: dict[str, Array], place: str) -> JSON:
    if isinstance(value, np.dtype):
        return {"dtype": value.str}
    if isinstance(value, np.generic):
        return {"scalar": _flatten_numpy(np.asarray(value), arrays, place)}
    if value.dtype.kind in "OT":  # objects and text of any length, which NumPy itself would pickle
        return {"objects": flatten(value.ravel().tolist(), arrays, place), "shape": list(value.shape)}
    return {"array": _store(value, arrays, place)}


def _store(array: Array, arrays: dict[str, Array], place: str) -> str:
    """The array's name in `arrays`. One that is held in two places is stored once, and comes back as one."""
    for name, stored in arrays.items():
        if stored is array:
            return name
    # The items of a collection share its place.
    name = f"{place}.{len(arrays)}" if place in arrays else place
    arrays[name] = array
    return name


def _flatten_collection(value: object, arrays: dict[str, Array], place: str) -> JSON:
    if type(value) is list:
        # Lists of names are long, and a call for each would take most of the time.
        return [item if type(item) is str else flatten(item, arrays, place) for item in value]
    if type(value) is tuple:
        return {"tuple": flatten(list(value), arrays, place)}
    if isinstance(value, Mapping):
        return {"dict": [flatten([key, item], arrays, place) for key, item in value.items()]}
    sparse = sys.modules.get("scipy.sparse")  # slow to import, and without it nothing is sparse
    if sparse and sparse.issparse(value):
        rows = sparse.csr_array(value)
        return {"csr": flatten([rows.data, rows.indices, rows.indptr], arrays, place), "shape": list(rows.shape)}
    raise InputError(
        f"{place} is a {type(value).__name__}, which a model file cannot hold: it stores numbers, text and "
        "eigenlens models, never code. Use a built-in option instead, or pickle the model."
    )


def rebuild(node: object, arrays: Mapping[str, Array]) -> object:
    """The value whose tree this is."""
    if isinstance(node, list):
        return _rebuild_items(node, arrays)
    if not isinstance(node, dict):
        return node
    match node:
        case {"kind": str(kind), "fields": dict(fields)}:
            return _build(class_of(kind), {name: rebuild(part, arrays) for name, part in fields.items()})
        case {"as_is": value}:
            return value
        case {"tuple": list(items)}:
            return tuple(_rebuild_items(items, arrays))
        case {"dict": list(pairs)}:
            return {rebuild(key, arrays): rebuild(item, arrays) for key, item in pairs}
        case {"float": str(text)}:
            return float(text)
    return _rebuild_numpy(node, arrays)


def _rebuild_items(items: list[object], arrays: Mapping[str, Array]) -> list[object]:
    return [item if type(item) is str else rebuild(item, arrays) for item in items]


def _rebuild_numpy(node: Fields, arrays: Mapping[str, Array]) -> object:
    match node:
        case {"array": str(name)}:
            return arrays[name]
        case {"scalar": {"array": str(name)}}:
            return arrays[name][()]
        case {"dtype": str(text)}:
            return np.dtype(text)
        case {"objects": list(items), "shape": list(shape)}:
            return np.fromiter(_rebuild_items(items, arrays), object, len(items)).reshape(shape)
        case {"csr": list(parts), "shape": list(shape)}:
            from scipy.sparse import csr_array

            rows = csr_array(tuple(_rebuild_items(parts, arrays)), shape=tuple(shape))
            rows.check_format()
            return rows
    raise ValueError("an entry of no known form")


def is_record(cls: type) -> bool:
    """Whether this is a dataclass or a named tuple, which its constructor builds from its fields."""
    return issubclass(cls, tuple) or dataclasses.is_dataclass(cls)


def field_names(record: type) -> list[str]:
    """What the constructor of a dataclass or a named tuple takes."""
    if dataclasses.is_dataclass(record):
        return [field.name for field in dataclasses.fields(record) if field.init]
    return list(record._fields)  # type: ignore[attr-defined]


def fields_of(value: object) -> Fields:
    """What is saved of an instance of a kind, which is a record or a `Saveable`."""
    if is_record(type(value)):
        value.__getstate__()  # where a record brings its fields up to date: a running tally adds its waiting rows
        return {name: getattr(value, name) for name in field_names(type(value))}
    return value._saved_state()  # type: ignore[attr-defined]


def _build(cls: type, fields: Fields) -> object:
    return cls(**fields) if is_record(cls) else cls._from_saved_state(fields)  # type: ignore[attr-defined]
