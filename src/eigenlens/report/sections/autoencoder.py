"""The part of the report that sets an autoencoder beside PCA."""

from eigenlens.report.charts.basic import bar_chart, line_chart
from eigenlens.report.page import Block, Figure, Text
from eigenlens.report.subject import Subject


def autoencoder_blocks(subject: Subject) -> list[Block]:
    if (network := subject.summary.autoencoder) is None:
        return []

    def say(code: str) -> str:
        return subject.say(f"autoencoder_{code}", k=network.n_components)

    comparison, steps, errors = network.comparison, network.steps, network.stopping_errors
    bars = {say("name"): comparison.error, "PCA": comparison.pca_error, say("mean_only"): comparison.variance}
    blocks: list[Block] = [
        Text(network.findings[0].message(subject.lang)),
        Figure(bar_chart(list(bars), list(bars.values()), say("error")), say("caption_errors"), half=True),
    ]
    if len(steps):
        kept = (float(steps[errors.argmin()]), say("kept"))
        curve = line_chart({say("name"): (steps, errors)}, say("step"), say("error"), x_mark=kept)
        blocks += [Figure(curve, say("caption_training"), half=True), Text(say("reading"))]
    return blocks
