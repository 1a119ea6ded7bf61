"""An analysis in a few lines, for a notebook cell or a terminal."""

from eigenlens.analysis.summary import Summary
from eigenlens.findings import Language
from eigenlens.report.document import report_subtitle, report_title
from eigenlens.report.page import Grid, render_template
from eigenlens.report.printable import printable
from eigenlens.report.sections.components import variance_table
from eigenlens.report.subject import Subject
from eigenlens.report.terminal import block_text


def notebook_html(summary: Summary, lang: Language = "en") -> str:
    """No scripts and no colours of its own, so it suits any viewer and theme."""
    title, subtitle, variance = _parts(summary, lang)
    values = {"title": title, "subtitle": subtitle, "findings": summary.headlines, "variance": variance}
    return render_template("compact.html", lang, **values)


def terminal_text(summary: Summary, lang: Language = "en") -> str:
    title, subtitle, variance = _parts(summary, lang)
    findings = [f"{'!' if f.level == 'problem' else '*'} {f.message(lang)}" for f in summary.headlines]
    lines = list(map(printable, [title, subtitle, "", *findings]))
    return "\n".join([*lines, "", block_text(variance)] if variance else lines)


def _parts(summary: Summary, lang: Language) -> tuple[str, str, Grid | None]:
    subject = Subject(summary, lang)
    variance = None if subject.cloud.shares is None else variance_table(subject)
    return report_title(subject), report_subtitle(subject), variance
