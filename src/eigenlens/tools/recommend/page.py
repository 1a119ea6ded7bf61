"""A recommender's report: how well it predicts, what its factors mean, and what it suggests."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from eigenlens.arrays import Array
from eigenlens.findings import Finding, Language, phrase
from eigenlens.report.charts.basic import bar_chart, histogram, line_chart
from eigenlens.report.charts.scores import score_chart
from eigenlens.report.cloud import Cloud
from eigenlens.report.page import Block, Figure, Grid, Section, Text, render_page
from eigenlens.tools.recommend.model import RatingModel, best_rows

POPULAR_ITEMS = 300
SHOWN_FACTORS = 3
LISTED = 5

Say = Callable[..., str]


def render_ratings(
    model: RatingModel, lang: Language, titles: Sequence[str], findings: Sequence[Finding] = (), source: str = ""
) -> str:
    """The page names items, but no user."""

    def say(code: str, **params: object) -> str:
        return phrase(f"ratings_{code}", lang, **params)

    popular = best_rows(model.item_counts, np.empty(0, int), POPULAR_ITEMS)
    parts = {
        "accuracy": _accuracy,
        "favourites": partial(_favourites, titles=titles),
        "tastes": partial(_tastes, titles=titles, popular=popular, lang=lang),
        "alike": partial(_alike, titles=titles, popular=popular),
        "data": _data,
    }
    sections = [Section(say(name), part(model, say)) for name, part in parts.items()]  # type: ignore[operator]
    return render_page(say("title"), findings or model.findings, sections, lang, source)


def _accuracy(model: RatingModel, say: Say) -> list[Block]:
    if (validation := model.validation) is None:
        return []
    names = [say(name) for name in ("mean_only", "biases_only", "with_factors")]
    errors = [validation.mean_rmse, validation.bias_rmse, validation.rmses.min()]
    path = line_chart(
        {names[2]: (validation.penalties, validation.rmses)}, say("penalty"), say("rmse"),
        log_x=True, x_mark=(model.penalty.factors, say("chosen")),
    )  # fmt: skip
    return [
        Text(say("accuracy_text", held_out=validation.n_held_out)),
        Figure(bar_chart(names, errors, say("rmse"), ".3f"), say("baselines_caption"), half=True),
        Figure(path, say("path_caption"), half=True),
    ]


def _favourites(model: RatingModel, say: Say, titles: Sequence[str]) -> list[Block]:
    biases = model.factors.items[:, 0]
    expected = model.in_rating_units(biases)
    rows = [(titles[row], expected[row], model.item_counts[row]) for row in best_rows(biases, np.empty(0, int), 10)]
    return [Text(say("favourites_text")), Grid([say("item"), say("expected"), say("count")], rows)]


def _tastes(model: RatingModel, say: Say, titles: Sequence[str], popular: Array, lang: Language) -> list[Block]:
    if not model.rank:
        return []
    places = model.factors.items[popular, 1 : SHOWN_FACTORS + 1].astype(np.float64)
    names = [say("factor", number=number + 1) for number in range(places.shape[1])]
    rows = []
    for name, column in zip(names, places.T, strict=True):
        order = popular[np.argsort(column)]
        count = max(1, min(LISTED, len(order) // 2))
        rows.append([name, *(" · ".join(titles[row] for row in end[:count]) for end in (order[::-1], order))])
    blocks: list[Block] = [
        Text(say("tastes_text", count=len(popular))),
        Grid(["", say("one_end"), say("other_end")], rows),
    ]
    if len(names) > 1:
        cloud = Cloud.of(places, names=names, ids=[titles[row] for row in popular], lang=lang)
        blocks.append(Figure(score_chart(cloud), say("map_caption")))
    return blocks


def _alike(model: RatingModel, say: Say, titles: Sequence[str], popular: Array) -> list[Block]:
    if not model.rank:
        return []
    rows = [
        (titles[item], " · ".join(titles[row] for row in best_rows(model.similarities(item), np.array([item]), 3)))
        for item in popular[:8]
    ]
    return [Grid([say("item"), say("most_alike")], rows)]


def _data(model: RatingModel, say: Say) -> list[Block]:
    counts = {"users": np.diff(model.rated_starts), "items": model.item_counts}
    return [
        Figure(
            histogram({say(side): np.log10(values)}, say("log_count"), say(side)),
            say(f"{side}_caption", median=float(np.median(values))),
            half=True,
        )
        for side, values in counts.items()
    ]
