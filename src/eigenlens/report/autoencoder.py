"""The part of the report that sets an autoencoder beside PCA."""

from eigenlens.findings import Language, phrase
from eigenlens.methods.autoencoder import AutoencoderModel
from eigenlens.report.charts.basic import bar_chart, line_chart
from eigenlens.report.page import Block, Figure, Section, Text


def comparison_sections(network: AutoencoderModel, lang: Language) -> list[Section]:
    def say(code: str) -> str:
        return phrase(f"autoencoder_{code}", lang, k=network.n_components)

    comparison, steps, errors = network.comparison, network.steps, network.stopping_errors
    bars = {say("name"): comparison.error, "PCA": comparison.pca_error, say("mean_only"): comparison.variance}
    blocks: list[Block] = [
        Text(network.findings[0].message(lang)),
        Figure(bar_chart(list(bars), list(bars.values()), say("error")), say("caption_errors"), half=True),
    ]
    if len(steps):
        kept = (float(steps[errors.argmin()]), say("kept"))
        curve = line_chart({say("name"): (steps, errors)}, say("step"), say("error"), x_mark=kept)
        blocks += [Figure(curve, say("caption_training"), half=True), Text(say("reading"))]
    return [Section(say("section"), blocks)]
