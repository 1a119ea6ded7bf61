"""The options of one run: the shared groups, and those of the method that it names."""

import importlib
import importlib.util
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cache
from typing import Any, Self, TypeVar

from eigenlens.catalogue import METHODS
from eigenlens.errors import InputError
from eigenlens.options.declaration import Declaration, OptionGroup, flag, option
from eigenlens.options.groups import (
    Computing,
    Exporting,
    Interpreting,
    Matrices,
    Preparing,
    Reading,
    Reporting,
    Variants,
)

Group = TypeVar("Group", bound=OptionGroup)
Value = TypeVar("Value")


def _number_or_rule(given: object) -> int | float | str | None:
    """A count, a share of the variance, or the name of a rule, which is checked where it is applied."""
    if given is None or (isinstance(given, str) and given == "auto"):
        return None
    try:
        k = _number_in(given) if isinstance(given, str) else given
    except ValueError:
        return str(given)
    if isinstance(k, numbers.Integral) and not isinstance(k, bool) and int(k) >= 1:
        return int(k)
    if isinstance(k, numbers.Real) and 0 < float(k) < 1:
        return float(k)
    raise InputError(f"-k is {given}. Give a whole number from 1, a share of the variance between 0 and 1, or a rule.")


def _number_in(text: str) -> float:
    if text.endswith("%"):
        return float(text[:-1]) / 100
    return int(text) if text.isdecimal() else float(text)


@dataclass(frozen=True, kw_only=True)
class Options(Preparing, Reading, Matrices, Variants, Interpreting, Computing, Exporting, Reporting):
    """What to do where the defaults are not wanted. A function that needs less asks for one of the groups."""

    title = "Analysis"

    k: int | float | str | None = option(
        None,
        "Components to keep: a number, a share of the variance such as 0.9, or a rule such as parallel, elbow or cv.",
        check=_number_or_rule,
        kind=str,
        alias="n_components",  # scikit-learn's name
    )
    method: str = option(
        "pca",
        "The kind of analysis: by default pca. robust resists outliers, mixed takes categories, and lda needs --label.",
        choices=METHODS,
    )
    method_options: OptionGroup = field(default_factory=OptionGroup)

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """Options as a caller typed them, with the method's own among the others."""
        keywords = _by_declared_name(keywords)
        options = cls(**{name: value for name, value in keywords.items() if name in cls.declarations()})
        own = {name: value for name, value in keywords.items() if name not in cls.declarations() and value is not None}
        for name in own:
            owners = [method for method in METHODS if name in group_of(method).declarations()]
            if options.method not in owners:
                owner = " or ".join(owners)
                raise InputError(f"{flag(name)} belongs to --method {owner}. Add that, or drop {flag(name)}.")
        return replace(options, method_options=group_of(options.method)(**own))

    @property
    def wants_standard_tables(self) -> bool:
        """Whether they are written, and not only shown. These options are those of a thesis."""
        return bool(self.rotation or self.composite or self.xlsx)

    def of(self, group: type[Group]) -> Group:
        """The method's own options, as in `options.of(KernelOptions).gamma`."""
        return self.method_options if isinstance(self.method_options, group) else group()

    def chosen(self) -> dict[str, object]:
        """The values that differ from their defaults, the method's among them."""
        return super().chosen() | self.method_options.chosen()


# New samples are read as any others. How they are prepared is the model's to say.
PROJECTING = {
    name: Options.declarations()[name] for name in (*Reading.declarations(), "exclude_rows", "memory", "xlsx", "lang")
}


def every_declaration() -> dict[str, Declaration]:
    """The shared options and those of each method in the catalogue, by name, in the order to show them in."""
    last = {**Computing.declarations(), **Exporting.declarations(), **Reporting.declarations()}
    declarations = {name: declaration for name, declaration in Options.declarations().items() if name not in last}
    for method in METHODS:
        for name, declaration in group_of(method).declarations().items():
            declarations.setdefault(name, replace(declaration, group=f"With --method {method}", method=method))
    return declarations | last


def group_of(method: str) -> type[OptionGroup]:
    """The group that is defined in the method's `options.py`, or an empty one if it has no such file."""
    return _group_in(f"{METHODS[method]}.options")


@cache
def _group_in(module: str) -> type[OptionGroup]:
    if importlib.util.find_spec(module) is None:
        return OptionGroup
    classes = [member for member in vars(importlib.import_module(module)).values() if isinstance(member, type)]
    groups = [member for member in classes if issubclass(member, OptionGroup) and member.__module__ == module]
    if len(groups) != 1:
        raise TypeError(f"{module} defines {len(groups)} subclasses of OptionGroup. A method needs exactly one.")
    if taken := groups[0].declarations().keys() & Options.declarations().keys():
        raise TypeError(f"{module} declares {min(taken)}, which every method has already. Give it another name.")
    return groups[0]


def _by_declared_name(keywords: Mapping[str, Value]) -> dict[str, Value]:
    declarations = every_declaration()
    aliases = {declaration.alias: name for name, declaration in declarations.items()}
    keywords = {aliases.get(name, name): value for name, value in keywords.items()}
    for name in keywords:
        if name not in declarations:
            close = get_close_matches(name, declarations, 1)
            hint = f"Did you mean {close[0]}?" if close else f"The options are {', '.join(declarations)}."
            raise TypeError(f"There is no option {name!r}. {hint}")
    return keywords
