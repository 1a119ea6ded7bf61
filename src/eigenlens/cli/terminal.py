"""What the command shows. Users' text is never read as markup or as a control sequence."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from eigenlens.findings import Finding, Language, phrase
from eigenlens.language import language as language
from eigenlens.progress import Progress, silent
from eigenlens.report.printable import printable

if TYPE_CHECKING:
    from rich.console import Console

    from eigenlens.io.write.outputs import Outputs

_MARKS = {"problem": ("!", "bold yellow"), "result": ("*", "bold cyan"), "note": ("-", "dim")}


@contextmanager
def steps(lang: Language) -> Iterator[Progress]:
    """`progress(code, done=0, total=None)` shows the phrase `code` with a bar, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import progress as bars
    from rich.console import Console

    columns = bars.SpinnerColumn(), "{task.description}", bars.BarColumn(), bars.TimeElapsedColumn()
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        shown: dict[str, bars.TaskID] = {}

        def progress(code: str, done: float = 0, total: float | None = None) -> None:
            if code not in shown:
                while shown:
                    display.remove_task(shown.popitem()[1])
                shown[code] = display.add_task(phrase(code, lang), total=total)
            display.update(shown[code], completed=done, total=total)

        yield progress


def show_line(text: str, style: str = "") -> None:
    plain_console().print(printable(text), style=style, soft_wrap=True)


def show_findings(findings: Iterable[Finding], lang: Language) -> None:
    from rich.table import Table
    from rich.text import Text

    grid = Table.grid(padding=(0, 1))
    grid.add_column()
    grid.add_column(overflow="fold")
    for finding in findings:
        mark, style = _MARKS[finding.level]
        if sys.stdout.isatty():
            grid.add_row(Text(mark, style), printable(finding.message(lang)))
        else:  # one finding a line, for grep
            print(mark, printable(finding.message(lang)))
    plain_console().print(grid)


def show_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], *, numeric: bool = True) -> None:
    """With `numeric`, every column after the first is set to the right."""
    from rich.table import Table

    table = Table(box=None, header_style="bold", pad_edge=False)
    for number, name in enumerate(header):
        table.add_column(printable(name), justify="right" if number and numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    print()
    show_line(title, "bold underline")
    plain_console().print(table)


def show_written(outputs: "Outputs", lang: Language) -> None:
    print()
    names = dict.fromkeys("".join(name.partition("/")[:2]) for name in outputs.names)
    listed = phrase("list_separator", lang).join(names)
    show_line(phrase("files_written", lang, folder=str(outputs.folder), names=listed))


def print_json(value: Any) -> None:
    """As ASCII with escapes, which is the same JSON under any encoding of standard output."""
    print(json.dumps(value, allow_nan=False, indent=2))


def plain_console() -> "Console":
    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False)
    console.on_broken_pipe = _raise_broken_pipe  # type: ignore[method-assign]
    return console


def _raise_broken_pipe() -> None:
    raise BrokenPipeError
