"""Where the rows lie."""

from collections.abc import Sequence
from dataclasses import dataclass

from eigenlens.analysis.parts.base import AnalysisPart, View
from eigenlens.arrays import Array
from eigenlens.report.charts.scores import score_chart, score_explorer
from eigenlens.report.charts.space import space_chart, space_explorer
from eigenlens.report.page import Block, Section, Text
from eigenlens.report.style import Spec
from eigenlens.stats.labels import Label


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoresPart(AnalysisPart):
    """Rows on the leading components: the kept ones, and never fewer than the first three that exist.

    Its findings are cautions on reading them, such as near ties. They come last among the headlines.
    """

    ids: Sequence[str]
    values: Array  # rows x components
    labels: tuple[Label, ...] = ()
    n_total: int  # more than len(ids) where these rows are a sample
    prefix: str = "PC"  # components are named prefix + number
    n_scores: int | None = None  # the components that tables have, if not all of `values`

    def sections(self, view: View) -> list[Section]:
        cloud = view.cloud
        caption = [view("caption_scores" if cloud.n_components > 1 else "caption_single_score")]
        if cloud.behind is not None:
            caption.append(view("caption_training"))
        if cloud.n_components > 1 and any(label.groups for label in cloud.drawn_labels):
            caption.append(view("caption_ellipses"))
        blocks: list[Block] = [score_explorer(cloud, view.joined(caption), view.colour, self.n_total)]
        if len(cloud.rows) < self.n_total:
            blocks.append(Text(self._on_sampling(view)))
        sections = [Section(view("report_scores"), blocks, leads=True)]
        if cloud.n_components >= 3:
            turning = view.joined([view("caption_space"), view("caption_drag_to_turn")])
            sections.append(Section(view("report_space"), [space_explorer(cloud, turning, view.colour)]))
        return sections

    def charts(self, view: View) -> dict[str, Spec]:
        charts = {"scores": score_chart(view.cloud, colour=view.colour)}
        if view.cloud.n_components >= 3:
            charts["scores3d"] = space_chart(view.cloud, view.colour)
        return charts

    def _on_sampling(self, view: View) -> str:
        cloud = view.cloud
        code = "report_sampled" if len(cloud.values) == self.n_total else "report_streamed"
        sentences = [view(code, drawn=len(cloud.rows), total=self.n_total)]
        if cloud.is_sampled and cloud.n_components > 1:
            sentences.append(view("report_density", count=len(cloud.values)))
        return view.joined(sentences)
