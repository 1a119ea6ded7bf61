"""`eigenlens recommend RATINGS`."""

from typing import Any

from eigenlens.cli.options import Json, Lang, Out, with_flags
from eigenlens.options import default_folder
from eigenlens.tools.recommend.options import RecommendOptions


@with_flags(RecommendOptions.declarations())
def recommend(ratings: str, /, *, out: Out = None, lang: Lang = None, json: Json = False, **flags: Any) -> None:
    """Learn tastes from ratings, and list for each user the items that they have not rated and should like.

    Parameters
    ----------
    ratings
        A table with one row for each rating: a user, an item and a number.
    """
    from eigenlens.cli.tool import run_tool
    from eigenlens.tools.recommend.job import run

    options, folder = RecommendOptions(**flags), out or default_folder(ratings, "recommend")
    files = ["recommendations.csv"] if options.model else ["recommendations.csv", "model.npz"]
    run_tool(run, ratings, options, folder=folder, files=files, lang=lang, json=json)
