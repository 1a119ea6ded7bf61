"""Finds the class of a kind, which is the name that a saved model stores it under, and the kind of a class."""

import importlib
import pkgutil
from functools import lru_cache
from typing import NamedTuple

from eigenlens import catalogue
from eigenlens.errors import InputError


class UnknownKind(LookupError):
    """The model holds a kind that this version does not have."""


class _Index(NamedTuple):
    home_of_kind: dict[str, str]
    kind_at_home: dict[str, str]


def homes() -> dict[str, str]:
    """Every kind, with the "module:Class" of its class."""
    return _index().home_of_kind


def kind_of(cls: type) -> str | None:
    """The kind of exactly this class. A subclass has none."""
    return _index().kind_at_home.get(f"{cls.__module__}:{cls.__qualname__}")


def class_of(kind: str) -> type:
    """The class of this kind, imported if it has to be."""
    if (home := homes().get(kind)) is None:
        raise UnknownKind(kind)
    return pkgutil.resolve_name(home)


def _index() -> _Index:
    """Of the catalogue as it is now, since a program may add steps and methods to it."""
    return _read_kinds(tuple(catalogue.STEPS.items()), tuple(catalogue.METHODS.values()))


@lru_cache(maxsize=1)
def _read_kinds(steps: tuple[tuple[str, str], ...], methods: tuple[str, ...]) -> _Index:
    found = catalogue.KINDS | {f"step_{name}": home for name, home in steps}
    for package in (*methods, *catalogue.STUDIES.values(), *catalogue.TOPICS, *catalogue.TOOLS):
        for kind, home in getattr(importlib.import_module(package), "KINDS", {}).items():
            if found.setdefault(kind, home) != home:
                raise InputError(f"{package} lists the kind {kind!r}, which {found[kind]} has. Give it another name.")
    return _Index(found, {home: kind for kind, home in found.items()})
