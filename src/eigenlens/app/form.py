"""The declared options as the page's controls, and the controls' values as keywords."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from eigenlens.app.uploads import Drop
from eigenlens.app.wording import Translator
from eigenlens.errors import InputError
from eigenlens.findings import Language
from eigenlens.options import Declaration, every_declaration, flag

# The page has its own switch of language, and must not make the server connect to anything.
NOT_OFFERED = ("lang", "scheduler")


@cache
def offered() -> dict[str, Declaration]:
    return {name: declaration for name, declaration in every_declaration().items() if name not in NOT_OFFERED}


def controls(lang: Language, translator: Translator) -> list[dict[str, object]]:
    return [
        {
            "name": name,
            "flag": flag(name),
            "group": translator.help_in(lang, declaration.group),
            "help": translator.help_in(lang, declaration.help),
            "kind": "list" if declaration.repeats else declaration.kind.__name__.lower(),
            "choices": list(declaration.choices),
            "default": declaration.default,
            "method": declaration.method,
        }
        for name, declaration in offered().items()
    ]


def keywords_of(values: Mapping[str, object], drop: Drop) -> dict[str, object]:
    """In the order of the declarations. An option that takes a file can only name one of the drop's."""
    if unknown := [name for name in values if name not in offered()]:
        raise InputError(f"The app has no option {unknown[0]}.")
    return {name: _typed(declaration, values[name], drop) for name, declaration in offered().items() if name in values}


def _typed(declaration: Declaration, value: object, drop: Drop) -> object:
    if declaration.kind is Path:
        return drop.path_of(value)
    if declaration.repeats:
        return [str(item) for item in (value if isinstance(value, list) else [value])]
    if declaration.kind is bool:
        return value is True
    try:
        return declaration.kind(str(value))
    except ValueError:
        return str(value)  # the option's own check says what it takes
