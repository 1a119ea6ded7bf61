"""The end of every page: the files that were written, and how to use the model."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from eigenlens.findings import phrases
from eigenlens.report.page import Block, Code, Grid, Section, Text
from eigenlens.report.part import Say


class NextStep(NamedTuple):
    purpose: str  # a sentence
    code: str = ""  # a command, or lines of Python


@runtime_checkable
class LeadsOn(Protocol):
    """A part that knows what its reader can do next."""

    def next_steps(self, say: Say, files: Sequence[str], /) -> Sequence[NextStep]:
        """`files` are those written with the page, itself among them. A page saved from Python has none."""


def closing_section(parts: Iterable[object], say: Say, files: Sequence[str]) -> Section:
    """It names no folder, since a page is moved and passed on."""
    if files:
        blocks: list[Block] = [Text(say("next_files")), Grid([], [(name, _content(name, say)) for name in files])]
    else:
        blocks = [Text(say("next_no_files"))]
    for part in parts:
        for step in part.next_steps(say, files) if isinstance(part, LeadsOn) else ():
            blocks += [Text(step.purpose), Code(step.code)] if step.code else [Text(step.purpose)]
    return Section(say("next_title"), blocks)


def _content(name: str, say: Say) -> str:
    if name.endswith(".html"):
        return say("file_page")
    code = "file_" + name.rstrip("/").removesuffix(".csv").replace(".", "_")
    return say(code if code in phrases(say.lang) else "file_other")
