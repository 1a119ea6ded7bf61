"""The rows that do not fit, and why."""

import numpy as np

from eigenlens.report.charts.outliers import outlier_chart
from eigenlens.report.page import Block, Figure, Grid, Text
from eigenlens.report.subject import Subject


def outlier_blocks(subject: Subject) -> list[Block]:
    outliers, say = subject.summary.outliers, subject.say
    if outliers is None:
        return []
    (count, total), has_residual = outliers.counts, np.isfinite(outliers.spe_limit)
    tally = {"count": count, "total": total, "percent": 100 * outliers.confidence}
    sentences = [say("report_flagged" if count else "report_none_flagged", **tally, expected=outliers.expected)]
    sentences.append(say("report_distances" if has_residual else "report_distance"))
    caption = [say("caption_outliers")]
    if len(subject.cloud.rows) < total:
        caption.append(say("caption_outliers_sampled", count=len(subject.cloud.rows)))
    blocks: list[Block] = [
        Text(subject.joined(sentences)),
        Figure(outlier_chart(subject.cloud, outliers), subject.joined(caption)),
    ]
    if outliers.worst:
        separator = say("report_clause_separator")
        rows = [
            (row.id, row.t2, row.spe, separator.join(clause.message(subject.lang) for clause in row.explanation))
            for row in outliers.worst
        ]
        header = [subject.summary.data.id_column or say("report_row"), "T²", "SPE", say("report_why")]
        caption_code = "caption_flagged" if len(rows) == count else "caption_worst"
        blocks.append(Grid(header, rows, say(caption_code, shown=len(rows), count=count), remarks=True))
    return blocks
