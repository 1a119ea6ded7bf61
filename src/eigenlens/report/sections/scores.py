"""Where the rows lie."""

from eigenlens.report.charts.scores import score_explorer
from eigenlens.report.charts.space import space_explorer
from eigenlens.report.page import Block, Text
from eigenlens.report.subject import Subject


def score_blocks(subject: Subject) -> list[Block]:
    cloud, scores, say = subject.cloud, subject.summary.scores, subject.say
    blocks: list[Block] = []
    if len(cloud.rows) < scores.n_total:
        has_every_row = len(cloud.values) == scores.n_total
        note = [
            say("report_sampled" if has_every_row else "report_streamed", drawn=len(cloud.rows), total=scores.n_total)
        ]
        if cloud.is_sampled and cloud.n_components > 1:
            note.append(say("report_density", count=len(cloud.values)))
        blocks.append(Text(subject.joined(note)))
    caption = [say("caption_scores" if cloud.n_components > 1 else "caption_single_score")]
    if cloud.behind is not None:
        caption.append(say("caption_training"))
    if cloud.n_components > 1 and any(label.groups for label in cloud.drawn_labels):
        caption.append(say("caption_ellipses"))
    blocks.append(score_explorer(cloud, subject.joined(caption), subject.colour))
    if cloud.n_components >= 3:
        blocks.append(space_explorer(cloud, say("caption_space"), subject.colour))
    return blocks
