"""`--help` in Chinese. The parser gathers it in English, and each text is translated as it is laid out."""

import math
from dataclasses import dataclass
from typing import Any

from cyclopts.help import ColumnSpec, DefaultFormatter, HelpEntry, HelpPanel
from cyclopts.help.specs import AsteriskColumn, NameRenderer
from rich.console import Console, ConsoleOptions, RenderResult
from rich.measure import Measurement
from rich.text import Text

from eigenlens.cli.messages.translating import help_in_chinese
from eigenlens.report.console import wrapped

NAMES_SHARE = 0.35  # of the width, as in the English help


class ChineseHelp:
    """A formatter of help, as cyclopts defines one."""

    def render_usage(self, console: Console, options: ConsoleOptions, usage: object) -> None:
        text = str(usage).strip()
        if not text.startswith("Usage:"):  # the parser leaves the word to its formatter
            text = f"Usage: {text}"
        console.print(self.translated(text) + "\n", style="bold")

    def render_description(self, console: Console, options: ConsoleOptions, description: object) -> None:
        console.print(_Paragraph(self.translated(_plain(description))))
        console.print()

    def __call__(self, console: Console, options: ConsoleOptions, panel: HelpPanel) -> None:
        widest = math.ceil(console.width * NAMES_SHARE)
        names = ColumnSpec(renderer=NameRenderer(max_width=widest), style="cyclopts.name", max_width=widest)
        columns: tuple[ColumnSpec, ...] = (names, ColumnSpec(renderer=self._description, overflow="fold"))
        if any(entry.required for entry in panel.entries):
            columns = (AsteriskColumn, *columns)
        title = self.translated(str(panel.title))
        DefaultFormatter(column_specs=columns)(console, options, panel.copy(title=title))

    def translated(self, text: str) -> str:
        return help_in_chinese(text)

    def _description(self, entry: HelpEntry) -> "_Paragraph":
        text = _plain(entry.description)
        if entry.choices:
            text += f" [choices: {', '.join(entry.choices)}]"
        if entry.required:
            text += " [required]"
        return _Paragraph(self.translated(text))


@dataclass(frozen=True)
class _Paragraph:
    """Text that may break between any two Chinese characters, where rich would break only at its few spaces."""

    text: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Text("\n".join(wrapped(self.text, options.max_width)), overflow="fold")

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement(1, Text(self.text).cell_len)


def _plain(description: Any) -> str:
    """The text in what cyclopts has made of a docstring or an option's help."""
    return " ".join(str(getattr(description, "primary_renderable", description) or "").split())
