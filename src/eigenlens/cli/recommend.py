"""`eigenlens recommend RATINGS`."""

from typing import Any

from eigenlens.cli.options import Json, Lang, Out, default_folder, with_flags
from eigenlens.cli.process import plan_for_one_fit
from eigenlens.cli.terminal import steps
from eigenlens.language import language
from eigenlens.tools.recommend.options import RecommendOptions


@with_flags(RecommendOptions.declarations())
def recommend(ratings: str, /, *, out: Out = None, lang: Lang = None, json: Json = False, **flags: Any) -> None:
    """Learn tastes from ratings, and list for each user the items that they have not rated and should like.

    Parameters
    ----------
    ratings
        A table with one row for each rating: a user, an item and a number.
    """
    options, lang = RecommendOptions(**flags), language(lang)
    folder = out or default_folder(ratings, "recommend")
    with steps(lang) as progress:
        progress("step_reading")
        from eigenlens.tools.recommend.job import check_destination, run

        plan_for_one_fit()
        check_destination(folder, ratings, options)
        result = run(ratings, options, lang, progress)
        progress("step_writing")
        written = result.write(folder)
    result.show(written, as_json=json)
