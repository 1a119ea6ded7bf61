"""Which labels the components follow."""

from dataclasses import dataclass

from eigenlens.analysis.parts.base import AnalysisPart, View
from eigenlens.arrays import Array
from eigenlens.io.write.tables import LazyTable, by_component
from eigenlens.report.charts.association import MOST_ROWS, association_chart
from eigenlens.report.page import Block, Figure, Findings, Grid, Section, Text, percent
from eigenlens.report.style import Spec

# What a pale row of the chart means, and which samples the chart leaves out.
BESIDE_THE_CHART = (
    "label_weak",
    "label_rests_on_one_sample",
    "labels_unrelated",
    "some_labels_unrelated",
    "labels_undecided",
    "labels_uneven_gaps",
    "follows_sequencing_depth",
    "follows_missing_cells",
    "robust_labels_regular",
    "robust_level_outlying",
    "robust_quantity_outlying",
    "robust_levels_lost",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class AssociationPart(AnalysisPart):
    """Matrices are labels x components."""

    labels: tuple[str, ...]
    is_category: tuple[bool, ...]
    r_squared: Array
    p_values: Array  # corrected over the whole matrix by Benjamini and Hochberg's method
    share_alone: Array | None = None  # per label, of the total variance
    share_adjusted: Array | None = None  # the same, given the other labels
    measures: frozenset[str] = frozenset()  # those of the labels that measure the samples' quality

    def json(self, view: View) -> dict[str, object]:
        tests = {
            label: {
                "test": "anova" if self.is_category[i] else "correlation",
                "r_squared": self.r_squared[i],
                "p_corrected": self.p_values[i],
                "share_alone": None if self.share_alone is None else self.share_alone[i],
                "share_adjusted": None if self.share_adjusted is None else self.share_adjusted[i],
            }
            for i, label in enumerate(self.labels)
        }
        return {"association": tests}

    def tables(self, view: View) -> dict[str, LazyTable]:
        shares = {"share_alone": self.share_alone, "share_adjusted": self.share_adjusted}
        columns = {
            "label": self.labels,
            **{name: values for name, values in shares.items() if values is not None},
            **by_component(self.r_squared, view.prefix, "_r2"),
            **by_component(self.p_values, view.prefix, "_p"),
        }
        return {"associations": LazyTable.of(columns, detail=True), **self.row_tables}

    def sections(self, view: View) -> list[Section]:
        caption = [view("caption_association")]
        if len(self.labels) > MOST_ROWS:
            caption.append(view("caption_some_labels", shown=MOST_ROWS, count=len(self.labels)))
        blocks: list[Block] = [Figure(self.heatmap(view), view.joined(caption))]
        if remarks := [finding for finding in self.findings if finding.code in BESIDE_THE_CHART]:
            blocks.append(Findings(remarks, view.lang))
        alone, adjusted = self.share_alone, self.share_adjusted
        if alone is not None and len(alone) == 1:
            blocks.append(Text(view("report_one_label", name=self._shown(view)[0], share=alone[0])))
        elif alone is not None and adjusted is not None:
            rows = list(zip(self._shown(view), map(percent, alone), map(percent, adjusted), strict=True))
            header = [view("report_label"), view("report_alone"), view("report_adjusted")]
            blocks.append(Grid(header, rows, view("caption_label_shares")))
        return [Section(view("report_association"), blocks)]

    def charts(self, view: View) -> dict[str, Spec]:
        return {"associations": self.heatmap(view)}

    def paper(self, view: View) -> list[str]:
        return [*super().paper(view), view("paper_association")]

    def heatmap(self, view: View) -> Spec:
        return association_chart(self._shown(view), view.cloud.names, self.r_squared, self.p_values, view.lang)

    def _shown(self, view: View) -> tuple[str, ...]:
        return tuple(view(f"measure_{name}") if name in self.measures else name for name in self.labels)
