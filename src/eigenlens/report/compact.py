"""An analysis in a few lines, for a notebook cell or a terminal."""

import unicodedata
from collections.abc import Sequence

from eigenlens.analysis.summary import Summary
from eigenlens.findings import Language
from eigenlens.report.document import report_subtitle, report_title
from eigenlens.report.page import Table, cell_text, render_template
from eigenlens.report.sections.components import variance_table
from eigenlens.report.subject import Subject


def notebook_html(summary: Summary, lang: Language = "en") -> str:
    """No scripts and no colours of its own, so it suits any viewer and theme."""
    title, subtitle, variance = _parts(summary, lang)
    values = {"title": title, "subtitle": subtitle, "findings": summary.headlines, "variance": variance}
    return render_template("compact.html", lang, **values)


def terminal_text(summary: Summary, lang: Language = "en") -> str:
    title, subtitle, variance = _parts(summary, lang)
    findings = [
        f"{'!' if finding.level == 'problem' else '-'} {finding.message(lang)}" for finding in summary.headlines
    ]
    return printable("\n".join([title, subtitle, "", *findings, *(["", table_text(variance)] if variance else [])]))


def table_text(table: Table) -> str:
    """Columns lined up with spaces."""
    cells = [list(map(cell_text, row)) for row in (table.header, *table.rows) if row]
    widths = [max(map(_columns, column)) for column in zip(*cells, strict=True)]
    return "\n".join(_aligned(row, widths, table.numeric) for row in cells)


def printable(text: str) -> str:
    """Control characters in a name must not steer the terminal."""
    return "".join(" " if c != "\n" and unicodedata.category(c) == "Cc" else c for c in text)


def _parts(summary: Summary, lang: Language) -> tuple[str, str, Table | None]:
    subject = Subject(summary, lang)
    variance = None if subject.cloud.shares is None else variance_table(subject)
    return report_title(subject), report_subtitle(subject), variance


def _aligned(row: Sequence[str], widths: Sequence[int], numeric: Sequence[bool]) -> str:
    padding = [" " * (width - _columns(cell)) for cell, width in zip(row, widths, strict=True)]
    cells = [pad + cell if right else cell + pad for cell, pad, right in zip(row, padding, numeric, strict=True)]
    return "  ".join(cells).rstrip()


def _columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 0 if unicodedata.combining(c) else 1 for c in text)
