"""A model as JSON plus plain arrays, and back. Nothing here can run code that a file names."""

import dataclasses
import math
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.io.model_file.kinds import Kinds


def flatten(value: Any, arrays: dict[str, Array], place: str = "model") -> Any:
    """The JSON form of `value`. Its arrays are added to `arrays`, under their place in the tree."""
    if isinstance(value, np.generic) and not isinstance(value, np.str_):
        return {"scalar": flatten(np.asarray(value), arrays, place)}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OT":
            return {"objects": flatten(value.ravel().tolist(), arrays, place), "shape": list(value.shape)}
        # An array held in two places is stored once, and comes back as one.
        name = next((name for name, stored in arrays.items() if stored is value), None)
        name = name or (place if place not in arrays else f"{place}.{len(arrays)}")
        arrays[name] = value
        return {"array": name}
    if isinstance(value, np.dtype):
        return {"dtype": value.str}
    if type(value) not in (list, tuple) and (kind := Kinds().kind_of(type(value))):
        fields = {name: flatten(part, arrays, f"{place}.{name}") for name, part in _fields(value).items()}
        return {"kind": kind, "fields": fields}
    if type(value) in (list, tuple):
        items = [item if type(item) is str else flatten(item, arrays, place) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, Mapping):
        return {"dict": [flatten(list(pair), arrays, place) for pair in value.items()]}
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(value):
        rows = value.tocsr()
        return {"csr": flatten([rows.data, rows.indices, rows.indptr], arrays, place), "shape": list(rows.shape)}
    raise InputError(
        f"{place} is a {type(value).__name__}, which a model file cannot hold: it stores numbers, text and "
        "eigenlens models, never code. Use a built-in option instead, or pickle the model."
    )


def rebuild(node: Any, arrays: Mapping[str, Array]) -> Any:
    """The value that `flatten` was given."""
    match node:
        case None | bool() | int() | float() | str():
            return node
        case list():
            return [item if type(item) is str else rebuild(item, arrays) for item in node]
        case {"array": str(name)}:
            return arrays[name]
        case {"scalar": part}:
            return rebuild(part, arrays)[()]
        case {"float": str(text)}:
            return float(text)
        case {"dtype": str(text)}:
            return np.dtype(text)
        case {"objects": list(items), "shape": list(shape)}:
            return np.fromiter(rebuild(items, arrays), object, len(items)).reshape(shape)
        case {"tuple": list(items)}:
            return tuple(rebuild(items, arrays))
        case {"dict": list(pairs)}:
            return dict(rebuild(pairs, arrays))
        case {"csr": list(parts), "shape": list(shape)}:
            from scipy.sparse import csr_array

            rows = csr_array(tuple(rebuild(parts, arrays)), shape=tuple(shape))
            rows.check_format()
            return rows
        case {"kind": str(kind), "fields": dict(fields)}:
            return _instance(kind, {name: rebuild(part, arrays) for name, part in fields.items()})
    raise ValueError("an entry of no known form")


def _fields(value: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
    return value._asdict() if isinstance(value, tuple) else value._saved_state()  # type: ignore[attr-defined]


def _instance(kind: str, fields: dict[str, Any]) -> Any:
    cls = Kinds().class_of(kind)
    return cls(**fields) if dataclasses.is_dataclass(cls) or issubclass(cls, tuple) else cls._from_saved_state(fields)  # type: ignore[attr-defined]
