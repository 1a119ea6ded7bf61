"""The job of `eigenlens recommend`: fit or load a model, and answer what was asked of it."""

import numpy as np

from eigenlens.errors import InputError
from eigenlens.findings import Language
from eigenlens.io import model_file
from eigenlens.io.write.outputs import PathLike
from eigenlens.progress import Progress, silent
from eigenlens.report.part import Part, Say
from eigenlens.report.result import MODEL, Result, check_folder
from eigenlens.tools.recommend.answers import ListsPart, PredictionsPart, SimilarPart, known_users, new_users
from eigenlens.tools.recommend.model_part import RatingModelPart
from eigenlens.tools.recommend.options import RecommendOptions
from eigenlens.tools.recommend.ratings import Ratings, read_pairs, read_ratings, read_titles
from eigenlens.tools.recommend.recommender import DEFAULT_FACTORS, Recommender


def check_destination(folder: PathLike, path: PathLike, options: RecommendOptions) -> None:
    """Refuse, before any long work, a folder that could not take the results."""
    names = ["recommendations.csv"] if options.model else ["recommendations.csv", MODEL]
    check_folder(folder, _inputs(path, options), names)


def run(path: PathLike, options: RecommendOptions, lang: Language, progress: Progress = silent) -> Result[Say]:
    """Recommendations for the users of a file of ratings."""
    ratings = read_ratings(path, options, training=not options.model)
    pairs = read_pairs(options.predict, options) if options.predict else None
    names = read_titles(options.names) if options.names else {}

    progress("step_fitting")
    recommender = _load(options.model) if options.model else _fit(ratings, options)
    model = recommender.model_
    if options.model:
        audience = new_users(model, ratings, options.for_users)
        findings = (*audience.findings, *ratings.findings)
    else:
        audience = known_users(model, options.for_users)
        findings = (*model.findings, *audience.findings, *ratings.findings)

    titles = model.items.titles(names)
    title_column = np.array(titles, object) if options.names else None
    parts: list[Part[Say]] = [RatingModelPart(model=model, titles=titles, findings=findings)]
    if audience.users:
        parts.append(ListsPart(model=model, audience=audience, options=options, titles=title_column))
    if options.similar:
        parts.append(SimilarPart.of(model, options.similar, options.top, title_column))
    if pairs:
        parts.append(PredictionsPart.of(model, pairs))
    say = Say(lang)
    return Result(
        say=say,
        parts=parts,
        title=say("ratings_title"),
        subtitle=ratings.source,
        model=None if options.model else recommender,
        inputs=_inputs(path, options),
    )


def _fit(ratings: Ratings, options: RecommendOptions) -> Recommender:
    assert ratings.values is not None
    k = DEFAULT_FACTORS if options.k is None else options.k
    return Recommender(k, regularization=options.regularization).fit(ratings.users, ratings.items, ratings.values)


def _load(path: PathLike) -> Recommender:
    if not isinstance(recommender := model_file.load(path), Recommender):
        raise InputError(f"{path} is not a recommender. Give the model.npz that eigenlens recommend wrote.")
    return recommender


def _inputs(path: PathLike, options: RecommendOptions) -> list[PathLike]:
    return [each for each in (path, options.predict, options.names, options.model) if each]
