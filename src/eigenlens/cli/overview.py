"""An analysis on the terminal."""

from typing import Any

from eigenlens.analysis.summary import MeaningPart, Summary
from eigenlens.cli.terminal import print_json, show_findings, show_line, show_table, show_written
from eigenlens.findings import Language, phrase
from eigenlens.io.write.outputs import Outputs

MOST_COMPONENTS = 10
MOST_MEANINGS = 5
MOST_FEATURES = 3
MOST_OUTLIERS = 5


def show_results(summary: Summary, outputs: Outputs, lang: Language, as_json: dict[str, Any] | None) -> None:
    if as_json is not None:
        print_json(as_json)
        return
    data = summary.data
    show_line(phrase("overview_title", lang, name=data.name, n=data.n_samples, p=len(data.features)), "bold")
    print()
    show_findings(summary.headlines, lang)
    if notes := [finding for finding in data.findings if finding not in summary.headlines]:
        print()
        show_line(phrase("overview_data", lang), "bold underline")
        show_findings(notes, lang)
    if summary.training is None:
        _show_variance(summary, lang)
    if summary.meaning:
        _show_meaning(summary.meaning, summary, lang)
    if summary.outliers and summary.outliers.worst:
        rows = [
            (row.id, "; ".join(clause.message(lang) for clause in row.explanation))
            for row in summary.outliers.worst[:MOST_OUTLIERS]
        ]
        header = [data.id_column or phrase("overview_sample", lang), phrase("overview_why", lang)]
        show_table(phrase("overview_outliers", lang), header, rows, numeric=False)
    show_written(outputs, lang)


def _show_variance(summary: Summary, lang: Language) -> None:
    variance = summary.variance
    count = min(len(variance.ratio), MOST_COMPONENTS)
    cumulative = variance.ratio.cumsum()
    rows = [
        (
            f"{summary.scores.prefix}{i + 1}",
            f"{variance.eigenvalues[i]:.5g}",
            f"{variance.ratio[i]:.1%}",
            f"{cumulative[i]:.1%}",
        )
        for i in range(count)
    ]
    header = [phrase(f"overview_{name}", lang) for name in ("component", "eigenvalue", "share", "cumulative")]
    show_table(phrase("overview_variance", lang, count=variance.n_components), header, rows)


def _show_meaning(meaning: MeaningPart, summary: Summary, lang: Language) -> None:
    def listed(features: tuple[int, ...], component: int) -> str:
        return ", ".join(f"{meaning.names[j]} {meaning.loadings[j, component]:+.2g}" for j in features[:MOST_FEATURES])

    count = min(max(summary.variance.n_components, 2), MOST_MEANINGS)
    rows = [
        (f"{summary.scores.prefix}{i + 1}", listed(top.positive, i), listed(top.negative, i))
        for i, top in enumerate(meaning.top[:count])
    ]
    header = ["", phrase("overview_positive", lang), phrase("overview_negative", lang)]
    show_table(phrase("overview_loadings", lang), header, rows, numeric=False)
