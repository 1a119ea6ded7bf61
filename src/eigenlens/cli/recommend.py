"""`eigenlens recommend RATINGS`."""

from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from eigenlens.cli.options import Json, Lang, Out, default_folder, with_flags
from eigenlens.cli.process import plan_for_one_fit
from eigenlens.cli.terminal import language, print_json, show_findings, show_table, show_written, steps
from eigenlens.errors import InputError
from eigenlens.findings import Language, phrase
from eigenlens.options import FileOptions

SHOWN_ROWS = 30


@with_flags(FileOptions.declarations())
def recommend(
    ratings: str,
    /,
    *,
    out: Out = None,
    top: Annotated[int, Parameter(name=["--top", "-n"])] = 10,
    for_users: Annotated[tuple[str, ...], Parameter(name="--for")] = (),
    similar: tuple[str, ...] = (),
    predict: Path | None = None,
    names: Path | None = None,
    model: Path | None = None,
    k: Annotated[int | None, Parameter(name="-k")] = None,
    regularization: float | None = None,
    user: str | None = None,
    item: str | None = None,
    rating: str | None = None,
    lang: Lang = None,
    json: Json = False,
    **file_options: Any,
) -> None:
    """Learn tastes from ratings, and list for each user the items that they have not rated and should like.

    Parameters
    ----------
    ratings
        A table with one row for each rating: a user, an item and a number.
    top
        How many items to list, 10 by default.
    for_users
        List items for this user only. May be repeated.
    similar
        Also list the items most like this one. May be repeated.
    predict
        A table of users and items to predict ratings for. If it has ratings too, the error is reported.
    names
        A table of item ids and their titles.
    model
        A saved model.npz. The users of RATINGS are then placed on it, with no new fit.
    k
        The most factors to fit, 31 by default.
    regularization
        The penalty on the factors. By default it is chosen on held-out ratings.
    user
        The column of users, by name or number, if it is not found.
    item
        The column of items.
    rating
        The column of ratings.
    """
    lang, folder = language(lang), out or default_folder(ratings, "recommend")
    inputs = [path for path in (ratings, predict, names, model) if path]
    if top < 1:
        raise InputError(f"--top {top} lists nothing. Give a number of items, such as 10.")
    if model and (k is not None or regularization is not None or predict):
        raise InputError("With --model nothing is fitted, so -k, --regularization and --predict do not apply.")
    with steps(lang) as progress:
        progress("step_reading")
        import numpy as np

        from eigenlens.io.reading import read_table
        from eigenlens.io.write.csv import write_csv_blocks
        from eigenlens.io.write.outputs import check_folder, output_folder
        from eigenlens.tools.recommend import results
        from eigenlens.tools.recommend.page import render_ratings
        from eigenlens.tools.recommend.ratings import item_names, ratings_in, read_ratings
        from eigenlens.tools.recommend.recommender import DEFAULT_FACTORS, Recommender, load_recommender

        plan_for_one_fit()
        check_folder(
            folder, inputs, ["report.html", "summary.json", "recommendations.csv", *["model.npz"] * (not model)]
        )
        reading = FileOptions(**file_options)
        table, roles = read_ratings(ratings, reading), {"user": user, "item": item, "rating": rating}
        given = ratings_in(table, roles, training=not model)
        pairs = (
            ratings_in(read_ratings(predict), roles | {"rating": None}, training=False, rated=False)
            if predict
            else None
        )
        named = item_names(read_table(names)) if names else {}

        progress("step_fitting")
        if model:
            recommender = load_recommender(model)
            folded, notes = results.folded_tastes(recommender.model_, given, for_users)
            tastes, findings = iter(folded), [*notes, *given.findings]
        else:
            recommender = Recommender(DEFAULT_FACTORS if k is None else k, regularization=regularization)
            recommender.fit(given.users, given.items, given.values)
            tastes, notes = results.known_tastes(recommender.model_, for_users)
            findings = [*recommender.findings_, *notes, *given.findings]
        fitted = recommender.model_
        titles = fitted.items.titles(named)
        title_column = np.array(titles, object) if names else None
        tables = {}
        if similar:
            answers = [recommender.similar_items(each, top, return_scores=True) for each in similar]
            tables["similar"] = results.similar_items(fitted, similar, answers, title_column)
        if pairs:
            tables["predictions"], notes = results.predictions(fitted, pairs)
            findings += notes

        progress("step_writing")
        lists = results.recommendations(fitted, tastes, top, title_column)
        first = next(lists, None)
        with output_folder(folder, inputs) as outputs:
            outputs.text("report.html", render_ratings(fitted, lang, titles, findings, table.source))
            if first:
                write_csv_blocks(outputs.path("recommendations.csv"), chain([first], lists))
            for name, columns in tables.items():
                outputs.csv(f"{name}.csv", columns)
            if not model:
                recommender.save(outputs.path("model.npz"))
            summary = outputs.summary(results.summary(fitted, findings, lang))
    if json:
        print_json(summary)
        return
    show_findings(findings, lang)
    if first:
        _show("ratings_recommended", first, SHOWN_ROWS if for_users else min(top, SHOWN_ROWS), lang)
    if similar:
        _show("ratings_alike", tables["similar"], SHOWN_ROWS, lang)
    show_written(outputs, lang)


def _show(code: str, columns: dict[str, Any], most: int, lang: Language) -> None:
    cells = (column[:most].tolist() for column in columns.values())
    rows = [
        [f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row] for row in zip(*cells, strict=True)
    ]
    show_table(phrase(code, lang), [phrase(f"ratings_column_{name}", lang) for name in columns], rows, numeric=False)
