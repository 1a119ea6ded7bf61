"""`eigenlens compress VECTORS`."""

from typing import Any

from eigenlens.cli.options import Json, Lang, Out, with_flags
from eigenlens.options import default_folder
from eigenlens.tools.compress.options import CompressOptions


@with_flags(CompressOptions.declarations())
def compress(vectors: str, /, *, out: Out = None, lang: Lang = None, json: Json = False, **flags: Any) -> None:
    """Shorten embeddings to the fewest dimensions that keep a search's recall.

    Parameters
    ----------
    vectors
        A .npy, Parquet or text file of any size with one vector in each row, or a pattern such as "part-*.npy".
    """
    from eigenlens.cli.tool import run_tool
    from eigenlens.tools.compress.job import run

    options, folder = CompressOptions(**flags), out or default_folder(vectors, "compressed")
    run_tool(run, vectors, options, folder=folder, files=["vectors.npy", "model.npz"], lang=lang, json=json)
