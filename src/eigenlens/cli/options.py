"""Declared options as flags, and the flags that only a command has."""

import functools
import inspect
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from eigenlens.findings import Language
from eigenlens.options import Declaration, Options, flag

Command = Callable[..., None]

_LANG = Options.declarations()["lang"]
OUTPUT = Group(_LANG.group, sort_key=math.inf)

Out = Annotated[
    Path | None,
    Parameter(
        name=["--out", "-o"],
        group=OUTPUT,
        help="The folder for the results. By default a new one named after the data.",
    ),
]
Lang = Annotated[Language | None, Parameter(group=OUTPUT, help=_LANG.help)]
Json = Annotated[bool, Parameter(negative=(), group=OUTPUT, help="Print summary.json and nothing else.")]
Figures = Annotated[
    Literal["png", "svg", "pdf"] | None, Parameter(group=OUTPUT, help="Also save each chart in figures/.")
]


def with_flags(declarations: Mapping[str, Declaration]) -> Callable[[Command], Command]:
    """Give a command a flag for each declared option. Those that are typed arrive in its `**keywords`."""
    titles = dict.fromkeys(declaration.group for declaration in declarations.values())
    groups = {title: Group(title, sort_key=place) for place, title in enumerate(titles)} | {OUTPUT.name: OUTPUT}
    flags = [_parameter(declaration, groups[declaration.group]) for declaration in declarations.values()]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def flagged(*arguments: object, **keywords: object) -> None:
            command(*arguments, **keywords)

        *own, _keywords = inspect.signature(command).parameters.values()
        vars(flagged)["__signature__"] = inspect.Signature([*own, *flags])
        return flagged

    return decorate


def _parameter(declaration: Declaration, group: Group) -> inspect.Parameter:
    """One option as cyclopts reads it from a signature."""
    kind: Any = declaration.kind
    help, metavar = declaration.help, None
    if declaration.repeats:
        kind, help, metavar = tuple[str, ...], f"{help} May be repeated.", "NAME"  # STR... would promise several
    elif declaration.choices and isinstance(declaration.choices, tuple):
        kind = Literal[declaration.choices]
    elif declaration.choices:  # names from the catalogue, which the option's own check looks up
        help += f" [choices: {', '.join(declaration.choices)}]"
    if declaration.default is None:
        kind |= None
    settings = Parameter(
        name=[flag(name) for name in (declaration.name, declaration.alias) if name],
        negative=() if declaration.default is False else None,
        help=help,
        metavar=metavar,
        group=group,
    )
    return declaration.parameter().replace(annotation=Annotated[kind, settings])
