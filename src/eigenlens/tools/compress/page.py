"""The report of `compress`."""

from collections.abc import Sequence
from functools import partial

from eigenlens.findings import Finding, Language, phrase
from eigenlens.report.charts.basic import line_chart
from eigenlens.report.page import Bullets, Code, Figure, Grid, Number, Section, Text, render_page
from eigenlens.tools.compress.compressor import Compressor

USAGE = """model = eigenlens.load("model.npz")
stored = numpy.load("vectors.npy")
query = model.transform(query)"""


def render_compression(model: Compressor, findings: Sequence[Finding], name: str, lang: Language) -> str:
    def say(code: str, **params: object) -> str:
        return phrase(f"compress_{code}", lang, **params)

    goal, k = model.goal, model.chosen.n_components
    curves = {say(f"name_{name}"): (list(curve), list(curve.values())) for name, curve in model.curves.items()}
    chart = line_chart(
        curves,
        say("dimensions"),
        say("recall", top=goal.top),
        y_format=".0%",
        x_mark=(k, f"k = {k}"),
        y_mark=(goal.recall, say("target", target=goal.recall)),
    )
    notes = [finding.message(lang) for finding in findings if finding.level == "note"]
    sections = [
        Section(say("comparison"), [Grid(*comparison(model, lang), say("caption_table"))]),
        Section(say("sizes"), [Figure(chart, say("caption_curves"))]),
        Section(say("use"), [Text(say("use_text", metric=goal.metric)), Code(USAGE)]),
        Section(phrase("report_methods", lang), [Bullets(notes)]),
    ]
    title = phrase("report_title", lang, method=say("title"), name=name) if name else say("title")
    subtitle = say("subtitle", n=model.n_vectors, p=model.projection.n_features, metric=goal.metric)
    return render_page(title, [finding for finding in findings if finding.level != "note"], sections, lang, subtitle)


def comparison(model: Compressor, lang: Language) -> tuple[list[str], list[list[str]]]:
    """The header and rows of the candidates' table, for the page and the terminal."""
    say = partial(phrase, top=model.goal.top)
    header = [say(f"compress_{name}", lang) for name in ("encoding", "dimensions", "bytes", "share", "recall")]
    rows = []
    for each in model.candidates:
        name = say(f"compress_name_{each.name}", lang)
        figures = f"{each.n_components:,}", f"{each.bytes:,}", f"{each.bytes / model.original_bytes:.0%}"
        shown = say("compress_chosen", lang, name=name) if each == model.chosen else name
        rows.append([shown, *map(Number, (*figures, f"{each.recall:.3f} ± {each.margin:.3f}"))])
    return header, rows
