"""The rows below a table that are not samples: notes, sources and totals."""

import re

from eigenlens.findings import Finding
from eigenlens.io.cells import cell_kind
from eigenlens.io.grid import Row
from eigenlens.io.table import about

_LONGEST_FOOTER = 60
_NOTE = re.compile(
    r"[*†‡©]|[(\[]?(\d{1,2}|[a-z])[)\]] ?\D|(notes?|sources?|quelle|anmerkung)\b"
    r"|注|备注|说明|(数据|资料)?来源|.*(: |：)",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"\S+ \S+ \S+|[\u4e00-\u9fff]{9}")
_SUMMARY = re.compile(
    r"((grand |column )?totals?|sum|summe|gesamt|mean|average|avg|mittelwert|median|sd|std\.? ?(dev)?|stdev|min(imum)?"
    r"|max(imum)?|合计|总计|总和|平均值?|均值|标准差)[:：.]?",
    re.IGNORECASE,
)


def split_footer(rows: list[Row], n_columns: int) -> tuple[list[Row], list[Finding]]:
    """The rows of data, and findings for those left off their end."""
    notes: list[Row] = []
    totals: list[Row] = []
    end = len(rows)
    after_gap = _last_gap(rows)
    while end > max(len(rows) - _LONGEST_FOOTER - _trailing_blanks(rows), 0):
        row = rows[end - 1]
        if not row.is_blank:
            if end > 3 and _is_summary(row):
                totals.insert(0, row)
            elif row.is_comment or _is_note(row, n_columns, set_apart=end > after_gap):
                notes.insert(0, row)
            else:
                break
        end -= 1
    findings = []
    if texts := [row.text for row in notes if not row.is_comment]:
        findings.append(Finding("read_footnotes", {"count": len(texts), "line": notes[0].line, "text": texts[0]}))
    if totals:
        findings.append(Finding("read_totals", about([_filled(row)[0] for row in totals], line=totals[0].line)))
    return rows[:end], findings


def _trailing_blanks(rows: list[Row]) -> int:
    return next((count for count, row in enumerate(reversed(rows)) if not row.is_blank), len(rows))


def _last_gap(rows: list[Row]) -> int:
    """The place of the first blank row near the end, unless blank rows run all through the table."""
    end = len(rows) - _trailing_blanks(rows)
    gaps = [at for at in range(max(end - _LONGEST_FOOTER, 1), end) if rows[at].is_blank]
    return gaps[0] if 0 < len(gaps) <= 5 else len(rows)


def _filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row.cells if cell.strip()]


def _is_summary(row: Row) -> bool:
    first, *others = _filled(row)
    return _SUMMARY.fullmatch(first) is not None and "n" in map(cell_kind, others)


def _is_note(row: Row, n_columns: int, set_apart: bool) -> bool:
    cells = _filled(row)
    is_short = len(row.cells) != n_columns
    if not is_short and 2 * len(cells) > n_columns:
        return False
    text = " ".join(cells[:20])[:200]
    if cell_kind(cells[0]) != "t" and not (is_short and _SENTENCE.match(text) and "t" in map(cell_kind, cells[1:3])):
        return False
    numbers = sum(cell_kind(cell) == "n" for cell in cells[:20])
    if _NOTE.match(cells[0] + " "):
        return numbers <= 1 or len(cells[0].split()) == 1
    words = _SENTENCE.search(text) if len(row.cells) > len(cells) > 0 or len(cells) > 2 else _SENTENCE.search(cells[0])
    return (numbers == 0 and (set_apart or words is not None)) or (is_short and set_apart and 2 * numbers < len(cells))
