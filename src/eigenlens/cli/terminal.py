"""The command's progress bar."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from eigenlens.findings import Language, phrase
from eigenlens.progress import Progress, silent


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
