"""`eigenlens compress VECTORS`."""

from dataclasses import replace
from typing import Any

from eigenlens.cli.options import Json, Lang, Out, default_folder, with_flags
from eigenlens.cli.process import plan_for_one_fit
from eigenlens.cli.terminal import steps
from eigenlens.language import language
from eigenlens.tools.compress.options import CompressOptions


@with_flags(CompressOptions.declarations())
def compress(vectors: str, /, *, out: Out = None, lang: Lang = None, json: Json = False, **flags: Any) -> None:
    """Shorten embeddings to the fewest dimensions that keep a search's recall.

    Parameters
    ----------
    vectors
        A .npy, Parquet or text file of any size with one vector in each row, or a pattern such as "part-*.npy".
    """
    options, lang = CompressOptions(**flags), language(lang)
    folder = out or default_folder(vectors, "compressed")
    with steps(lang) as progress:
        progress("step_starting")
        from eigenlens.tools.compress.compression import result_of
        from eigenlens.tools.compress.job import check_destination, run

        plan_for_one_fit()
        check_destination(folder, vectors, options)
        result = result_of(run(vectors, options, progress), lang, progress)
        written = result.write(folder)
    # The page has a section for the notes. Here they follow the other findings.
    replace(result, headlines=None).show(written, as_json=json)
