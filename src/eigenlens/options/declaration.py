"""How an option is declared: as a field of a frozen dataclass, with its type, default, help and check."""

import inspect
import numbers
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from types import UnionType
from typing import ClassVar, Literal, TypeVar, Union, get_args, get_origin

from eigenlens.errors import InputError

T = TypeVar("T")
Check = Callable[[object], object]


def option(
    default: T,
    help: str,
    *,
    check: Check | None = None,
    kind: type | None = None,
    choices: Collection[str] | None = None,
    alias: str | None = None,
) -> T:
    """Declare a field of an `OptionGroup`. What is left out follows from its annotation; see `Declaration`."""
    given = {"help": help, "check": check, "kind": kind, "choices": choices, "alias": alias}
    return field(default=default, metadata={name: value for name, value in given.items() if value is not None})


def flag(name: str) -> str:
    """An option's name on the command line. One that is a keyword of Python ends in `_`, as `for_` does."""
    return f"-{name}" if len(name) == 1 else "--" + name.removesuffix("_").replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Declaration:
    """All that a face needs in order to offer one option."""

    name: str
    group: str  # the heading that it is shown under
    annotation: object
    default: object
    help: str
    kind: type  # what a command line or a form gives for it: bool, int, float, str or Path
    choices: Collection[str] = ()
    check: Check | None = None  # gives the value to keep, or raises InputError; it replaces the check by kind
    alias: str | None = None
    method: str | None = None  # the method that it belongs to, unless every method has it

    @property
    def repeats(self) -> bool:
        """Whether it takes several names."""
        return self.annotation == Sequence[str]

    def parameter(self) -> inspect.Parameter:
        """The option as a keyword in a function's signature."""
        kind = inspect.Parameter.KEYWORD_ONLY
        return inspect.Parameter(self.name, kind, default=self.default, annotation=self.annotation)

    def checked(self, value: object) -> object:
        """The value in its declared type. Names may be given as numbers, and a list of one as its item."""
        if value is self.default:
            return value
        if self.check:
            value = self.check(value)
        if value is None:
            return self.default
        if self.choices and value not in tuple(self.choices):
            raise InputError(f"{flag(self.name)} is {value!r}. Choose one of {', '.join(self.choices)}.")
        if self.repeats:
            return tuple(map(str, value if isinstance(value, Iterable) and not isinstance(value, str) else [value]))
        return value if self.check else self._as_kind(value)

    def _as_kind(self, value: object) -> object:
        if self.kind is int:
            if isinstance(value, numbers.Integral) and int(value) >= 0:
                return int(value)
            raise InputError(f"{flag(self.name)} is {value!r}. Give a whole number that is not negative.")
        if self.kind is float and not isinstance(value, numbers.Real):
            raise InputError(f"{flag(self.name)} is {value!r}. Give a number.")
        # In place of a path, Python may give the table itself.
        return self.kind(value) if self.kind in (bool, str) else value


@dataclass(frozen=True, kw_only=True)
class OptionGroup:
    """Options that belong together. Each value is checked as the group is made.

    A check that spans several options goes in the subclass's `__post_init__`, after a call of this one.
    """

    title: ClassVar[str] = "Options"

    def __post_init__(self) -> None:
        for name, declaration in self.declarations().items():
            object.__setattr__(self, name, declaration.checked(getattr(self, name)))

    @classmethod
    @cache
    def declarations(cls) -> Mapping[str, Declaration]:
        """The group's own options by name, and then those that it inherits."""
        declarations: dict[str, Declaration] = {}
        for group in cls.__mro__:
            if issubclass(group, OptionGroup):
                for declaration in _own_declarations(group):
                    declarations.setdefault(declaration.name, declaration)
        return declarations

    def chosen(self) -> dict[str, object]:
        """The values that differ from their defaults, by name."""
        chosen = {}
        for name, declaration in self.declarations().items():
            value = getattr(self, name)
            if type(value) is not type(declaration.default) or value != declaration.default:  # never a frame's !=
                chosen[name] = value
        return chosen


def _own_declarations(group: type[OptionGroup]) -> Iterator[Declaration]:
    annotations = inspect.get_annotations(group, eval_str=True)
    for member in fields(group):
        if member.name in annotations and "help" in member.metadata:
            annotation = annotations[member.name]
            types = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
            declaration = Declaration(
                name=member.name,
                group=group.title,
                annotation=annotation,
                default=member.default,
                help=member.metadata["help"],
                kind=types[0] if types[0] in (bool, int, float, Path) else str,
                choices=get_args(types[0]) if get_origin(types[0]) is Literal else (),
            )
            yield replace(declaration, **member.metadata)
