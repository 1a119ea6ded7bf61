"""`eigenlens app`."""

from typing import Annotated

from cyclopts import Group, Parameter

from eigenlens.cli.options import Lang
from eigenlens.language import language

_PAGE = Group("The page")


def serve(
    data: str | None = None,
    /,
    *,
    port: Annotated[int, Parameter(group=_PAGE)] = 0,
    no_browser: Annotated[bool, Parameter(negative=(), group=_PAGE)] = False,
    lang: Lang = None,
) -> None:
    """Open a local page to drop a file on, correct how it is read, and explore the report.

    Parameters
    ----------
    data
        A file to analyse at once.
    port
        The port to listen on. By default any free one.
    no_browser
        Only print the page's address.
    """
    from eigenlens.app.serving import serve_until_stopped
    from eigenlens.app.wording import Translator
    from eigenlens.cli.messages.translating import error_in, help_in_chinese

    translator = Translator(error_in, help_in_chinese)
    serve_until_stopped(data, port=port, opens_browser=not no_browser, lang=language(lang), translator=translator)
