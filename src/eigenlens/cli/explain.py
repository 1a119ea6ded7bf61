"""`eigenlens explain DATA`."""

import shutil
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from eigenlens.cli.options import OUTPUT, with_flags
from eigenlens.options import default_folder
from eigenlens.tools.explain.options import EXPLAINING

PAGE = "explain.html"
WIDEST = 100


@with_flags(EXPLAINING)
def explain(
    data: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    out: Annotated[Path | None, Parameter(name=["--out", "-o"], group=OUTPUT)] = None,
    **flags: Any,
) -> None:
    """Derive PCA step by step on your own numbers, in the terminal and as a page.

    Parameters
    ----------
    data
        The table, in any format that eigenlens DATA reads.
    out
        The folder for explain.html, or a file name that ends in .html. By default a folder named after the data.
    """
    from eigenlens.report.terminal import print_sections
    from eigenlens.tools.explain.explanation import explain as explanation_of
    from eigenlens.tools.explain.explanation import result_of

    explanation = explanation_of(data, **flags)
    out = out or default_folder(data)
    folder, name = (out.parent, out.name) if out.suffix.lower() == ".html" else (out, PAGE)
    result = result_of(explanation)
    written = result.write_page(folder, name)
    print(explanation.text(width=min(shutil.get_terminal_size((WIDEST, 0)).columns, WIDEST)))
    print_sections([], closing=result.files_line(written))
