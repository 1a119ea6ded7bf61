"""The rows below a table that are not samples: notes, sources and totals."""

import re

from eigenlens.findings import Finding
from eigenlens.io.cells import NUMBER, TEXT, cell_kind
from eigenlens.io.raw_cells.grid import Row
from eigenlens.io.table import about

_LONGEST_FOOTER = 60
_NOTE = re.compile(
    r"[*†‡©]|[(\[]?(\d{1,2}|[a-z])[)\]] ?\D|(notes?|sources?|quelle|anmerkung)\b"
    r"|注|备注|说明|(数据|资料)?来源|.*(: |：)",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"\S+ \S+ \S+|[\u4e00-\u9fff]{9}")
_SUMMARY = re.compile(
    r"((grand |column )?totals?|sum|summe|gesamt|mean|average|avg|mittelwert|median|std\.? ?(dev)?|stdev"
    r"|minimum|maximum|合计|总计|总和|平均值?|均值|标准差)[:：.]?",
    re.IGNORECASE,
)
# Max is a name too, and SD a state, so these count only in the company of another summary.
_SHORT_SUMMARY = re.compile(r"(min|max|sd|se|sem)[:.]?", re.IGNORECASE)


def split_footer(rows: list[Row], n_columns: int, *, keeps_totals: bool = False) -> tuple[list[Row], list[Finding]]:
    """The rows of data, and findings for those left off their end."""
    notes: list[Row] = []
    totals: list[Row] = []
    end, first_gap, typical = len(rows), _last_gap(rows), _typical_rows(rows, n_columns)
    earliest_end = max(len(rows) - _LONGEST_FOOTER - _trailing_blanks(rows), 0)
    while end > earliest_end:
        row = rows[end - 1]
        if not row.is_blank:
            if end > 3 and not keeps_totals and _is_summary(row, [rows[end - 2], *totals[:1]]):
                totals.insert(0, row)
            elif row.is_comment or _is_note(row, n_columns, is_set_apart=end > first_gap) or _is_sentence(row, typical):
                notes.insert(0, row)
            else:
                break
        end -= 1
    return rows[:end], _findings(notes, totals)


def _findings(notes: list[Row], totals: list[Row]) -> list[Finding]:
    findings = []
    if texts := [row.text for row in notes if not row.is_comment]:
        findings.append(Finding("read_footnotes", {"count": len(texts), "line": notes[0].line, "text": texts[0]}))
    if totals:
        findings.append(Finding("read_totals", about([_filled(row)[0] for row in totals], line=totals[0].line)))
    return findings


def _typical_rows(rows: list[Row], n_columns: int) -> list[Row]:
    """Whole rows near the end, but too far from it to be part of a footer."""
    body = [row for row in rows[-2 * _LONGEST_FOOTER :] if len(row.cells) == n_columns and not row.is_blank]
    return body[: (len(body) + 1) // 2]


def _trailing_blanks(rows: list[Row]) -> int:
    return next((count for count, row in enumerate(reversed(rows)) if not row.is_blank), len(rows))


def _last_gap(rows: list[Row]) -> int:
    """The place of the first blank row near the end, unless blank rows run all through the table."""
    end = len(rows) - _trailing_blanks(rows)
    gaps = [at for at in range(max(end - _LONGEST_FOOTER, 1), end) if rows[at].is_blank]
    return gaps[0] if 0 < len(gaps) <= 5 else len(rows)


def _filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row.cells if cell.strip()]


def _is_summary(row: Row, neighbours: list[Row]) -> bool:
    first, *others = _filled(row)
    if _SHORT_SUMMARY.fullmatch(first):
        above, *below = (_filled(other)[0] if not other.is_blank else "" for other in neighbours)
        is_named = bool(_SUMMARY.fullmatch(above)) or any(map(_SHORT_SUMMARY.fullmatch, (above, *below)))
    else:
        is_named = bool(_SUMMARY.fullmatch(first))
    return is_named and NUMBER in map(cell_kind, others)


def _is_note(row: Row, n_columns: int, *, is_set_apart: bool) -> bool:
    """A row of few cells that reads as prose. One that `is_set_apart` follows a blank row."""
    cells, is_ragged = _filled(row), len(row.cells) != n_columns
    if not is_ragged and 2 * len(cells) > n_columns:
        return False
    text, kinds = " ".join(cells[:20])[:200], "".join(map(cell_kind, cells[:20]))
    starts_as_prose = kinds[0] == TEXT or (is_ragged and _SENTENCE.match(text) and TEXT in kinds[1:3])
    if not starts_as_prose:
        return False
    numbers = kinds.count(NUMBER)
    if _NOTE.match(cells[0] + " "):
        return numbers <= 1 or len(cells[0].split()) == 1
    if numbers:
        return is_ragged and is_set_apart and 2 * numbers < len(cells)
    return is_set_apart or _SENTENCE.search(text if is_ragged and len(cells) > 2 else cells[0]) is not None


def _is_sentence(row: Row, typical: list[Row]) -> bool:
    """A note whose own commas or spaces split it into cells: it has words where the rows above have numbers."""
    if not typical or cell_kind(row.cells[0]) != TEXT:
        return False
    usual = typical[-1].cells
    kinds = [cell_kind(cell) for cell, other in zip(row.cells[:20], usual, strict=False) if cell_kind(other) == NUMBER]
    first = row.cells[0].strip()
    is_long = " " in first and len(first) > 1.5 * max(len(other.cells[0]) for other in typical)
    if len(row.cells) < len(usual):
        most_numbers = 1 if _SENTENCE.search(first) else 0
        return is_long and kinds.count(NUMBER) <= most_numbers
    has_words = kinds.count(TEXT) >= max(1, kinds.count(NUMBER))
    return has_words and (is_long or _NOTE.match(first + " ") is not None)
