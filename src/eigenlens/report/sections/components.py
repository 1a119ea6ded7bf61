"""How many components to keep."""

import numpy as np

from eigenlens.findings import catalogue
from eigenlens.report.charts.variance import cumulative_chart, scree_chart
from eigenlens.report.page import Block, Figure, Number, Table, Text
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
    if (meaning := f"report_variance_{subject.summary.methods.method}") in catalogue(lang):
        sentences.append(say(meaning))
    if variance.reconstruction_error is not None and subject.summary.data.scale == "none":  # one unit
        sentences.append(say("report_reconstruction", error=variance.reconstruction_error))
    scree_caption = say("caption_scree" if variance.noise_ratio is None else "caption_scree_noise")
    blocks: list[Block] = [
        Text(subject.joined(sentences)),
        Figure(scree_chart(variance, lang), scree_caption, half=True),
        Figure(cumulative_chart(variance, lang), say("caption_cumulative"), half=True),
        variance_table(subject),
    ]
    if variance.verdicts:
        rows = [(say(f"rule_{v.rule}"), Number(f"≥ {v.k}" if v.at_least else v.k)) for v in variance.verdicts]
        blocks.append(Table([say("report_rule"), say("report_rule_keeps")], rows, say("caption_rules"), half=True))
    return blocks


def variance_table(subject: Subject) -> Table:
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
    return Table(header, rows, say("caption_variance"), half=True)


def percent(share: float) -> Number:
    return Number(f"{share:.1%}" if np.isfinite(share) else "")
