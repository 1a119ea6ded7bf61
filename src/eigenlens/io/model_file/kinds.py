"""Finds the class of a kind, which is the name that a model file stores it under, and the kind of a class."""

import importlib
import pkgutil

from eigenlens import catalogue
from eigenlens.errors import InputError


class UnknownKind(LookupError):
    """The file holds a kind of model that this version does not have."""


def homes() -> dict[str, str]:
    """Every kind with the "module:Class" of its class, read afresh, since a program may add to the catalogue."""
    found = catalogue.KINDS | {f"step_{name}": home for name, home in catalogue.STEPS.items()}
    for package in (*catalogue.METHODS.values(), *catalogue.TOOLS):
        for kind, home in getattr(importlib.import_module(package), "KINDS", {}).items():
            if found.setdefault(kind, home) != home:
                raise InputError(f"{package} lists the kind {kind!r}, which {found[kind]} has. Give it another name.")
    return found


class Kinds:
    """The kinds that the catalogue has now, for the length of one saving or loading."""

    def __init__(self) -> None:
        self._homes = homes()
        self._kinds = {home: kind for kind, home in self._homes.items()}

    def kind_of(self, cls: type) -> str | None:
        """The kind of exactly this class. A subclass has none."""
        return self._kinds.get(f"{cls.__module__}:{cls.__qualname__}")

    def class_of(self, kind: str) -> type:
        """The class of this kind, imported if it has to be."""
        if kind not in self._homes:
            raise UnknownKind(kind)
        return pkgutil.resolve_name(self._homes[kind])
