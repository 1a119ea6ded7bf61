"""Labels against components, and the batch correction."""

from eigenlens.report.charts.association import MOST_ROWS, association_chart
from eigenlens.report.charts.scores import batch_chart
from eigenlens.report.cloud import natural_key
from eigenlens.report.page import Block, Bullets, Figure, Grid, Text, percent
from eigenlens.report.subject import Subject

# What a pale row of the chart means, and which samples the chart leaves out.
BESIDE_THE_CHART = (
    "label_weak",
    "label_rests_on_one_sample",
    "labels_unrelated",
    "some_labels_unrelated",
    "labels_undecided",
    "labels_uneven_gaps",
    "robust_labels_regular",
    "robust_level_outlying",
    "robust_quantity_outlying",
    "robust_levels_lost",
)


def association_blocks(subject: Subject) -> list[Block]:
    association, say = subject.summary.association, subject.say
    if association is None or not association.labels:
        return []
    caption = [say("caption_association")]
    if len(association.labels) > MOST_ROWS:
        caption.append(say("caption_some_labels", shown=MOST_ROWS, count=len(association.labels)))
    spec = association_chart(association, subject.cloud.names, subject.lang)
    blocks: list[Block] = [Figure(spec, subject.joined(caption))]
    if remarks := [found.message(subject.lang) for found in subject.summary.findings if found.code in BESIDE_THE_CHART]:
        blocks.append(Bullets(remarks))
    alone, adjusted = association.share_alone, association.share_adjusted
    if alone is not None and len(alone) == 1:
        blocks.append(Text(say("report_one_label", name=association.labels[0], share=alone[0])))
    elif alone is not None and adjusted is not None:
        rows = list(zip(association.labels, map(percent, alone), map(percent, adjusted), strict=True))
        header = [say("report_label"), say("report_alone"), say("report_adjusted")]
        blocks.append(Grid(header, rows, say("caption_label_shares")))
    return blocks


def batch_blocks(subject: Subject) -> list[Block]:
    batch, say = subject.summary.batch, subject.say
    if batch is None:
        return []
    shares = {"column": batch.column, "kept": batch.kept, "before": batch.share_before, "after": batch.share_after}
    design = [(name, *counts) for name, counts in zip(batch.batches, batch.design.tolist(), strict=True)]
    clouds = {"before": subject.before_correction(batch), "after": subject.cloud}
    return [
        Text(say("report_batch_kept" if batch.kept else "report_batch", **shares)),
        Grid([batch.column, *batch.groups], sorted(design, key=lambda row: natural_key(row[0])), say("caption_design")),
        *(Figure(batch_chart(cloud, batch), say(f"caption_{when}"), half=True) for when, cloud in clouds.items()),
    ]
