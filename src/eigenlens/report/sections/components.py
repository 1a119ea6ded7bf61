"""How many components to keep."""

import numpy as np

from eigenlens.findings import phrases
from eigenlens.report.charts.variance import cumulative_chart, scree_chart
from eigenlens.report.page import Block, Figure, Grid, Number, Text, percent
from eigenlens.report.subject import Subject

MOST_ROWS = 10


def component_blocks(subject: Subject) -> list[Block]:
    variance, say, lang = subject.summary.variance, subject.say, subject.lang
    if subject.cloud.shares is None or subject.summary.training is not None:
        return []
    k, total = variance.n_components, np.cumsum(variance.ratio)
    sentences = [variance.reason.message(lang)] if variance.reason else []
    if not sentences or variance.recommended != k:
        sentences.append(say("report_kept", count=k, share=total[k - 1]))
    if (meaning := f"report_variance_{subject.summary.methods.method}") in phrases(lang):
        sentences.append(say(meaning))
    if variance.reconstruction_error is not None and subject.summary.data.scale == "none":  # one unit
        sentences.append(say("report_reconstruction", error=variance.reconstruction_error))
    scree_caption = "caption_scree" if variance.noise_rule is None else f"caption_scree_{variance.noise_rule}"
    blocks: list[Block] = [
        Text(subject.joined(sentences)),
        Figure(scree_chart(variance, lang), say(scree_caption), half=True),
        Figure(cumulative_chart(variance, lang), say("caption_cumulative"), half=True),
        variance_table(subject),
    ]
    if variance.verdicts:
        blocks.append(rules_table(subject))
    return blocks


def rules_table(subject: Subject) -> Grid:
    """The rule that decided the recommendation comes first."""
    variance, say = subject.summary.variance, subject.say
    rows = []
    for verdict in sorted(variance.verdicts, key=lambda verdict: verdict.rule != variance.deciding_rule):
        name = say(f"rule_{verdict.rule}")
        if verdict.rule == variance.deciding_rule:
            name = say("report_rule_decided", rule=name)
        rows.append((name, Number(f"≥ {verdict.k}" if verdict.at_least else verdict.k)))
    return Grid([say("report_rule"), say("report_rule_keeps")], rows, say("caption_rules"), half=True)


def variance_table(subject: Subject) -> Grid:
    variance, say = subject.summary.variance, subject.say
    shown = min(max(variance.n_components + 2, 5), MOST_ROWS, len(variance.ratio))
    total = np.cumsum(variance.ratio)
    rows = [
        (
            f"{subject.summary.scores.prefix}{i + 1}",
            variance.eigenvalues[i],
            percent(variance.ratio[i]),
            percent(total[i]),
        )
        for i in range(shown)
    ]
    header = [say("chart_component"), say("chart_eigenvalue"), say("report_share"), say("report_cumulative")]
    return Grid(header, rows, say("caption_variance"), half=True)
