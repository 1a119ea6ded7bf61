"""The blocks of a page on a terminal or as plain text. Figures are left out, and no text is read as markup."""

import io
from collections.abc import Iterable, Sequence

from rich import cells, table, text
from rich.console import Console

from eigenlens.report.console import plain_console, printable, wrapped
from eigenlens.report.page import Block, Bullets, Findings, Formula, Grid, Section, Text, cell_text

_MARKS = {"problem": ("!", "bold yellow"), "result": ("*", "bold cyan"), "note": ("-", "dim")}
_UNLIMITED = 100_000  # columns; in plain text a wide table is not folded
_INDENT = "    "


def print_sections(sections: Iterable[Section], *, title: str = "", closing: str = "") -> None:
    """Print the sections between two lines, with an empty line before each but the first."""
    console, is_first = plain_console(), not title
    if title:
        _print_line(console, title, "bold")
    for section in sections:
        if not is_first:
            print()
        is_first = False
        if section.title:
            _print_line(console, section.title, "bold underline")
        for block in section.blocks:
            _print_block(console, block, console.width)
    if closing:
        print()
        _print_line(console, closing)


def sections_text(title: str, sections: Sequence[Section], width: int) -> str:
    """A whole page as plain text, with its headings underlined and its tables set in."""
    paragraphs = [_underlined(title, "=")]
    for section in sections:
        paragraphs.append(_underlined(section.title, "-"))
        for block in section.blocks:
            margin = _INDENT if isinstance(block, Grid | Formula) else ""
            paragraphs.append("\n".join(margin + line for line in block_text(block, width).splitlines()))
    return "\n\n".join(filter(None, paragraphs))


def block_text(block: Block, width: int = _UNLIMITED) -> str:
    """One block as plain text, whose prose is wrapped at `width` columns."""
    lines = io.StringIO()
    console = Console(file=lines, width=_UNLIMITED, color_system=None, markup=False, emoji=False, force_jupyter=False)
    _print_block(console, block, width)
    return "\n".join(line.rstrip() for line in lines.getvalue().splitlines())


def _print_block(console: Console, block: Block, width: int) -> None:
    match block:
        case Text(prose):
            console.out("\n".join(wrapped(prose, width)))
        case Bullets(items):
            for item in items:
                console.out("- " + "\n  ".join(wrapped(item, width - 2)))
        case Formula(text=formula):
            console.out(formula)
        case Findings():
            _print_findings(console, block)
        case Grid():
            _print_grid(console, block)


def _print_line(console: Console, line: str, style: str = "") -> None:
    console.print(printable(line), style=style, soft_wrap=True)


def _print_findings(console: Console, block: Findings) -> None:
    marked = [(*_MARKS[finding.level], printable(finding.message(block.lang))) for finding in block.findings]
    if not console.file.isatty():  # one finding a line, for grep
        for mark, _, message in marked:
            console.out(mark, message)
        return
    hanging = table.Table.grid("", table.Column(overflow="fold"), padding=(0, 1))
    for mark, style, message in marked:
        hanging.add_row(text.Text(mark, style), message)
    console.print(hanging)


def _print_grid(console: Console, grid: Grid) -> None:
    shown = table.Table(box=None, header_style="bold", pad_edge=False, show_header=bool(grid.header))
    for name, is_numeric in zip(grid.header or [""] * len(grid.numeric), grid.numeric, strict=True):
        shown.add_column(printable(name), justify="right" if is_numeric else "left", overflow="fold")
    for row in grid.rows:
        shown.add_row(*(printable(cell_text(cell)) for cell in row))
    if grid.caption:
        _print_line(console, grid.caption)
    console.print(shown)


def _underlined(title: str, line: str) -> str:
    return f"{printable(title)}\n{line * cells.cell_len(title)}"
