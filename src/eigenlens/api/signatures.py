"""Shows a function's `**options` one by one, to `inspect.signature`, `help` and notebooks."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from types import MappingProxyType

from eigenlens.options import Declaration

DOCSTRING_WIDTH = 100


def show_options(function: Callable[..., object], declarations: Callable[[], Mapping[str, Declaration]]) -> None:
    """Put the declared options in the place of `**options`, in the function's signature and in its docstring."""

    class Signature(inspect.Signature):
        """Worked out at each look, since a program may add a method to the catalogue at any time."""

        @property
        def parameters(self) -> MappingProxyType[str, inspect.Parameter]:
            parameters = dict(super().parameters)
            if parameters.pop("options", None):
                parameters |= {name: option.parameter() for name, option in declarations().items()}
            return MappingProxyType(parameters)

    vars(function)["__signature__"] = Signature.from_callable(function)
    if docstring := inspect.getdoc(function):
        before, _, rest = docstring.partition("**options\n")
        _, _, after = rest.partition("\n\n")
        function.__doc__ = f"{before}{''.join(map(_entry, declarations().values()))}\n{after}"


def _entry(option: Declaration) -> str:
    """One option in a numpydoc list of parameters."""
    choices = ", ".join(map(repr, option.choices))
    heading = f"{option.name} : {{{choices}}}" if choices else option.name
    text = f"{option.help} For method={option.method!r}." if option.method else option.help
    return f"{heading}\n{textwrap.indent(textwrap.fill(text, DOCSTRING_WIDTH), '    ')}\n"
