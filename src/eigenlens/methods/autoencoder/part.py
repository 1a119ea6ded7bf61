"""The part of an analysis that sets an autoencoder beside PCA."""

from dataclasses import dataclass

from eigenlens.analysis.parts.base import OwnPart, View
from eigenlens.arrays import Array
from eigenlens.methods.autoencoder.comparison import Comparison
from eigenlens.report.charts.basic import bar_chart, line_chart
from eigenlens.report.page import Block, Figure, Section, Text


@dataclass(frozen=True, eq=False, kw_only=True)
class AutoencoderPart(OwnPart):
    """Its first finding is the verdict on the comparison."""

    name = "autoencoder"

    comparison: Comparison
    steps: Array
    stopping_errors: Array  # at each of `steps`

    def json(self, view: View) -> dict[str, object]:
        return {self.name: self.comparison._asdict() | {"rows": len(self.comparison.rows)}}

    def sections(self, view: View) -> list[Section]:
        def say(code: str) -> str:
            return view(f"autoencoder_{code}", k=view.n_components)

        comparison, steps, errors = self.comparison, self.steps, self.stopping_errors
        bars = {say("name"): comparison.error, "PCA": comparison.pca_error, say("mean_only"): comparison.variance}
        blocks: list[Block] = [
            Text(self.findings[0].message(view.lang)),
            Figure(bar_chart(list(bars), list(bars.values()), say("error")), say("caption_errors"), half=True),
        ]
        if len(steps):
            kept = (float(steps[errors.argmin()]), say("kept"))
            curve = line_chart({say("name"): (steps, errors)}, say("step"), say("error"), x_mark=kept)
            blocks += [Figure(curve, say("caption_steps"), half=True), Text(say("reading"))]
        return [Section(say("section"), blocks)]
