"""Which function serves which word of the command line."""

import pkgutil
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter, UnusedCliTokensError

from eigenlens.catalogue import SUBCOMMANDS
from eigenlens.cli.analyze import analyze
from eigenlens.cli.options import with_flags
from eigenlens.errors import InputError
from eigenlens.findings import Language
from eigenlens.options import every_declaration
from eigenlens.report.console import plain_console
from eigenlens.version import __version__

_HELP_FLAGS = {"--help", "-h"}


def parser_for(arguments: Sequence[str], lang: Language = "en") -> App:
    """Only the subcommands that the arguments name are imported, or all of them for --help."""
    app = App(
        name="eigenlens",
        version=__version__,
        usage="Usage: eigenlens DATA [OPTIONS]\n       eigenlens COMMAND ...",
        help_format="plaintext",
        console=plain_console(),
        default_parameter=Parameter(negative_iterable=(), negative_none=(), show_default=False),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    if lang == "zh" and _HELP_FLAGS & set(arguments):
        from eigenlens.cli.chinese_help import ChineseHelp

        app.help_formatter = ChineseHelp()
    app.default(with_flags(every_declaration())(analyze))
    for name, home in SUBCOMMANDS.items():
        if {name, *_HELP_FLAGS} & set(arguments):
            app.command(pkgutil.resolve_name(home), name=name, usage=None)
    return app


def run(arguments: Sequence[str], lang: Language = "en") -> None:
    """Parse a command line and do what it says."""
    arguments = list(arguments) or ["--help"]
    app = parser_for(arguments, lang)
    if arguments == ["--help"]:  # parsing it would read every option's declaration a second time
        app.help_print([])
        return
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except UnusedCliTokensError as error:
        raise InputError(
            f"Too many arguments: {' '.join(error.unused_tokens or ())}. Name one data file, in quotes if its name has "
            f"spaces, and repeat an option for each of its values.\nThe subcommands are {', '.join(SUBCOMMANDS)}."
        ) from error
    except CycloptsError as error:
        raise InputError(f"{str(error).strip()}\nSee eigenlens --help.") from error
