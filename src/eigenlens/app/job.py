"""What the server and the worker say to each other."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from eigenlens.findings import Language


@dataclass(frozen=True, kw_only=True)
class Job:
    folder: Path  # the one to work in
    data: str
    keywords: dict[str, object]
    lang: Language
    is_example: bool = False
    archive: Path | None = None  # where to pack the results, if they are wanted in place of the page


class Step(NamedTuple):
    """As `Progress` is told it."""

    code: str
    done: float = 0
    total: float | None = None


@dataclass(frozen=True, kw_only=True)
class Reply:
    content: dict[str, object] = field(default_factory=dict)  # for the page, as JSON
    report: str | None = None
    error: str | None = None  # in English
