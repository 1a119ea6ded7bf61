"""A batch correction, before and after."""

from dataclasses import dataclass, replace

from eigenlens.analysis.parts.base import AnalysisPart, View
from eigenlens.arrays import Array
from eigenlens.report.charts.scores import score_chart
from eigenlens.report.cloud import can_shape, natural_key
from eigenlens.report.page import Block, Figure, Grid, Section, Text
from eigenlens.report.style import Spec

STAGES = ("before", "after")


@dataclass(frozen=True, eq=False, kw_only=True)
class BatchPart(AnalysisPart):
    """The state after the correction is the summary's own `scores` and `variance`."""

    column: str
    kept: tuple[str, ...]
    batches: tuple[str, ...]
    groups: tuple[str, ...]  # the kept categories' combinations, or ("n",) without any
    design: Array  # batches x groups: numbers of samples
    share_before: float  # batch's share of the total variance, given the kept labels
    share_after: float
    scores_before: Array  # the rows of `Summary.scores` on the uncorrected data's leading components
    ratio_before: Array

    def json(self, view: View) -> dict[str, object]:
        keys = ("column", "kept", "batches", "groups", "design", "share_before", "share_after", "ratio_before")
        return {"batch": {key: getattr(self, key) for key in keys}}

    def sections(self, view: View) -> list[Section]:
        shares = {"column": self.column, "kept": self.kept, "before": self.share_before, "after": self.share_after}
        design = [(name, *counts) for name, counts in zip(self.batches, self.design.tolist(), strict=True)]
        design.sort(key=lambda row: natural_key(row[0]))
        blocks: list[Block] = [
            Text(view("report_batch_kept" if self.kept else "report_batch", **shares)),
            Grid([self.column, *self.groups], design, view("caption_design")),
            *(Figure(self.scores(view, when), view(f"caption_{when}"), half=True) for when in STAGES),
        ]
        return [Section(view("report_batch_title"), blocks)]

    def charts(self, view: View) -> dict[str, Spec]:
        return {f"batch-{when}": self.scores(view, when) for when in STAGES}

    def scores(self, view: View, when: str) -> Spec:
        """The rows "before" or "after", coloured by batch and shaped by a label that the correction kept."""
        cloud = view.cloud
        if when == "before":
            values = self.scores_before[:, : cloud.n_components]
            cloud = replace(cloud, values=values, names=cloud.names[: values.shape[1]], shares=self.ratio_before)
        colour = next((label.name for label in cloud.labels if label.name == self.column), None)
        shape = next((label.name for label in cloud.drawn_labels if label.name in self.kept and can_shape(label)), None)
        return score_chart(cloud, colour=colour, shape=shape, ellipses=False)
