"""What the components stand for."""

from itertools import combinations

import numpy as np

from eigenlens.analysis.summary import MeaningPart
from eigenlens.arrays import Array
from eigenlens.report.charts.arrows import MOST_ARROWS, biplot_chart, circle_chart
from eigenlens.report.charts.loadings import CURVES, curves_chart, top_features_chart
from eigenlens.report.charts.style import Spec
from eigenlens.report.controls import Choice, component_choice
from eigenlens.report.page import Block, Figure, Grid, Number, Text
from eigenlens.report.subject import Subject

LISTED_FEATURES = 5
MOST_ROTATED_ROWS = 30


def meaning_blocks(subject: Subject) -> list[Block]:
    meaning, cloud = subject.summary.meaning, subject.cloud
    if meaning is None:
        return []
    k = min(cloud.n_components, len(meaning.top))
    blocks: list[Block] = [Text(subject.say("report_loadings")), _top_table(subject, meaning, k)]
    if meaning.positions is not None:
        titles = {i: cloud.title(i) for i in range(min(k, CURVES))}
        spec = curves_chart(meaning, meaning.positions, titles, subject.lang)
        blocks.append(Figure(spec, subject.say("caption_curves")))
    else:
        blocks += [_bars(subject, meaning, k, first) for first in range(min(k, 2))]
        blocks += _arrows(subject, meaning, k) if k > 1 else []
    if meaning.varimax is not None:
        blocks.append(_rotated_table(subject, meaning, meaning.varimax))
    return blocks


def _top_table(subject: Subject, meaning: MeaningPart, k: int) -> Grid:
    def listed(features: tuple[int, ...]) -> str:
        return subject.say("report_listed", names=[meaning.names[i] for i in features[:LISTED_FEATURES]]) or "–"

    shown = min(k, max(subject.summary.variance.n_components, 2))
    rows = [
        (subject.cloud.names[i], listed(top.positive), listed(top.negative))
        for i, top in enumerate(meaning.top[:shown])
    ]
    return Grid([subject.say(code) for code in ("chart_component", "report_positive", "report_negative")], rows)


def _bars(subject: Subject, meaning: MeaningPart, k: int, first: int) -> Figure:
    def build(component: int) -> Spec:
        return top_features_chart(meaning, component, subject.cloud.title(component), subject.lang)

    menu = component_choice("component", subject.say("chart_component"), subject.cloud.names, range(k), first)
    caption = subject.say("caption_loadings" if meaning.loading_intervals is None else "caption_loadings_intervals")
    return Figure.varying(build, [menu], caption, half=True)


def _arrows(subject: Subject, meaning: MeaningPart, k: int) -> list[Block]:
    cloud, say, correlations = subject.cloud, subject.say, meaning.correlations
    pairs = [(f"{cloud.names[x]} – {cloud.names[y]}", (x, y)) for x, y in combinations(range(min(k, 3)), 2)]
    menu = [Choice("pair", say("control_pair"), pairs)]
    some = [say("caption_some_features", count=len(meaning.names))] if len(meaning.names) > MOST_ARROWS else []

    def biplot(pair: tuple[int, int]) -> Spec:
        return biplot_chart(cloud, meaning, *pair, subject.colour)

    figures: list[Block] = []
    if not subject.summary.discriminant:  # its weights do not point to where a feature is high
        figures.append(Figure.varying(biplot, menu, subject.joined([say("caption_biplot"), *some]), half=True))
    if correlations is not None:
        dashed = [say("caption_supplementary")] if meaning.supplementary else []
        caption = subject.joined([say("caption_circle"), *some, *dashed])
        figures.append(
            Figure.varying(lambda pair: circle_chart(cloud, meaning, correlations, *pair), menu, caption, True)
        )
    return figures


def _rotated_table(subject: Subject, meaning: MeaningPart, rotated: Array) -> Grid:
    """The strongest features, grouped by the rotated component that each belongs to."""
    strength = np.abs(rotated).max(axis=1)
    shown = np.argsort(-strength, kind="stable")[:MOST_ROTATED_ROWS]
    shown = shown[np.argsort(np.abs(rotated[shown]).argmax(axis=1), kind="stable")]
    rows = [(meaning.names[i], *(Number(f"{v:z.3f}".replace("-", "−")) for v in rotated[i])) for i in shown]
    header = [subject.say("chart_feature"), *(f"RC{i + 1}" for i in range(rotated.shape[1]))]
    return Grid(header, rows, subject.say("caption_varimax", shown=len(shown), count=len(rotated)))
