"""eigenlens explain"""

import shutil
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from eigenlens.cli.options import Lang, default_folder, with_flags
from eigenlens.options import Reading

PAGE = "explain.html"
WIDEST = 100


@with_flags(Reading.declarations())
def explain(
    data: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    out: Annotated[Path | None, Parameter(name=["--out", "-o"])] = None,
    k: Annotated[str | None, Parameter(name="-k")] = None,
    scale: Literal["none", "unit", "pareto", "auto"] = "none",
    log: bool | None = None,
    normalize: bool | None = None,
    lang: Lang = None,
    **reading: object,
) -> None:
    """Derive PCA step by step on your own numbers, in the terminal and as a page.

    Parameters
    ----------
    data
        The table, in any format that eigenlens DATA reads.
    out
        The folder for explain.html, or a file name that ends in .html. By default a folder named after the data.
    k
        Components to keep: a number, or a share of the variance such as 0.9.
    scale
        Divide each feature by its standard deviation (unit) or the root of that (pareto), or choose as
        eigenlens DATA does (auto). The default is none.
    log
        Take logarithms. By default where eigenlens DATA does, as for raw counts.
    normalize
        Scale each sample to the same total. By default where eigenlens DATA does.
    """
    from eigenlens.cli.terminal import show_written
    from eigenlens.io.write.outputs import output_folder
    from eigenlens.tools.explain import explanation as api

    explanation = api.explain(data, k, scale=scale, log=log, normalize=normalize, lang=lang, **reading)
    out = out or default_folder(data)
    folder, name = (out.parent, out.name) if out.suffix.lower() == ".html" else (out, PAGE)
    with output_folder(folder, [data]) as outputs:
        outputs.text(name, explanation.html())
    print(explanation.text(width=min(shutil.get_terminal_size((WIDEST, 0)).columns, WIDEST)))
    show_written(outputs, explanation.lang)
