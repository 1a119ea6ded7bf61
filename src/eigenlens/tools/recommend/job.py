"""The job of `eigenlens recommend`: fit or load a model, and answer what was asked of it."""

from pathlib import Path

import numpy as np

from eigenlens.errors import InputError
from eigenlens.io import model_file
from eigenlens.io.write.outputs import PathLike
from eigenlens.options import FileOptions, input_paths
from eigenlens.options.pasting import typed
from eigenlens.options.repeat import layout_words, named_like
from eigenlens.progress import Progress
from eigenlens.report.part import Part, Say
from eigenlens.report.result import MODEL, Result
from eigenlens.tools.recommend.answers import SHOWN_ROWS, best_items, known_users, new_users, predictions, similar_items
from eigenlens.tools.recommend.model_part import RatingModelPart
from eigenlens.tools.recommend.options import RecommendOptions
from eigenlens.tools.recommend.ratings import Ratings, read_pairs, read_ratings, read_titles
from eigenlens.tools.recommend.recommender import DEFAULT_FACTORS, Recommender


def run(path: PathLike, options: RecommendOptions, say: Say, progress: Progress) -> Result[Say]:
    """Recommendations for the users of a file of ratings."""
    ratings = read_ratings(path, options, training=not options.model)
    pairs = read_pairs(options.predict, options) if options.predict else None
    names = read_titles(options.names) if options.names else {}

    progress("step_fitting")
    recommender = _load(options.model) if options.model else _fit(ratings, options)
    model = recommender.model_
    if options.model:
        audience = new_users(model, ratings, options.for_)
        findings = (*audience.findings, *ratings.findings)
    else:
        audience = known_users(model, options.for_)
        findings = (*model.findings, *audience.findings, *ratings.findings)

    titles = model.items.titles(names)
    title_column = np.array(titles, object) if options.names else None
    parts: list[Part[Say]] = []
    if audience.users:
        shown = SHOWN_ROWS if options.for_ else min(options.top, SHOWN_ROWS)
        parts.append(best_items(model, audience, options.top, title_column, shown=shown))
    if options.similar:
        parts.append(similar_items(model, options.similar, options.top, title_column))
    is_saved, command = options.model is not None, _for_new_users(path, options)
    parts.append(RatingModelPart(model=model, titles=titles, is_saved=is_saved, command=command, findings=findings))
    if pairs:
        parts.append(predictions(model, pairs))
    return Result(
        say=say,
        parts=parts,
        title=say("ratings_title"),
        subtitle=Path(ratings.source).name,
        model=None if options.model else recommender,
        inputs=input_paths(path, options),
        removes_stale=True,
    )


def _for_new_users(path: PathLike, options: RecommendOptions) -> str:
    """The command for further ratings that are laid out like these."""
    layout = layout_words(options, ["user", "item", "rating", *FileOptions.declarations()])
    model = Path(options.model or MODEL).name
    return typed(["eigenlens", "recommend", named_like(path), "--model", model, *layout])


def _fit(ratings: Ratings, options: RecommendOptions) -> Recommender:
    assert ratings.values is not None
    k = DEFAULT_FACTORS if options.k is None else options.k
    return Recommender(k, regularization=options.regularization).fit(ratings.users, ratings.items, ratings.values)


def _load(path: PathLike) -> Recommender:
    if not isinstance(recommender := model_file.load(path), Recommender):
        raise InputError(f"{path} is not a recommender. Give the model.npz that eigenlens recommend wrote.")
    return recommender
