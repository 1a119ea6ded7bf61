"""`eigenlens compress`."""

from typing import Literal

from eigenlens.cli.options import Json, Lang, Out, default_folder
from eigenlens.cli.process import plan_for_one_fit
from eigenlens.cli.terminal import language, print_json, show_findings, show_table, show_written, steps
from eigenlens.findings import phrase


def compress(
    vectors: str,
    /,
    *,
    recall: float = 0.95,
    metric: Literal["cosine", "dot", "l2"] = "cosine",
    top: int = 10,
    max_components: int | None = None,
    queries: str | None = None,
    seed: int = 0,
    out: Out = None,
    lang: Lang = None,
    json: Json = False,
) -> None:
    """Shorten embeddings to the fewest dimensions that keep a search's recall.

    Parameters
    ----------
    vectors
        A .npy, Parquet or text file of any size with one vector in each row, or a pattern such as "part-*.npy".
    recall
        The share of the true neighbours that a search must still find. The default is 0.95.
    metric
        How your search compares vectors. The default is cosine.
    top
        How many neighbours a search returns. The default is 10.
    max_components
        The most dimensions to keep, even if the recall then falls short.
    queries
        A file of real queries. By default some of the vectors are held out to serve as queries.
    seed
        Which rows are held out.
    """
    folder, lang = out or default_folder(vectors, "compressed"), language(lang)
    with steps(lang) as progress:
        progress("step_starting")
        from eigenlens.io.write.outputs import check_folder
        from eigenlens.tools.compress.compression import FILES, compression_of
        from eigenlens.tools.compress.compressor import Goal
        from eigenlens.tools.compress.page import comparison

        plan_for_one_fit()
        check_folder(folder, filter(None, [vectors, queries]), FILES)
        result = compression_of(vectors, Goal(recall, metric, top, max_components), queries, seed, progress)
        outputs = result.write(folder, lang, progress)
    if json:
        print_json(result.to_dict(lang))
        return
    show_findings(result.findings, lang)
    show_table(phrase("compress_comparison", lang), *comparison(result.model, lang))
    show_written(outputs, lang)
