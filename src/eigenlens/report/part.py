"""One topic of a result, in every form that it takes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from eigenlens.findings import Finding, Language, phrase
from eigenlens.io.write.tables import LazyTable
from eigenlens.report.page import Section
from eigenlens.report.style import Spec


@dataclass(frozen=True, eq=False)
class Say:
    """The phrases of one language: `say("report_kept", count=2, share=0.9)`."""

    lang: Language
    stem: str = ""  # goes before every code

    def __call__(self, code: str, /, **params: object) -> str:
        return phrase(self.stem + code, self.lang, **params)

    def under(self, topic: str) -> "Say":
        """For the phrases of one topic: `say.under("faces")("title")` is `say("faces_title")`."""
        return Say(self.lang, f"{topic}_")

    def joined(self, sentences: Iterable[str]) -> str:
        return phrase("report_sentence_separator", self.lang).join(sentences)


S = TypeVar("S", bound=Say)


@dataclass(frozen=True, eq=False, kw_only=True)
class Part(Generic[S]):
    """One topic of a result. A subclass holds the numbers, and overrides the methods for the forms that it has.

    The methods are given the result's `Say`. Parts that share more than a language take a subclass of it.
    """

    findings: tuple[Finding, ...] = ()

    def json(self, say: S, /) -> Mapping[str, object]:
        """Its keys of summary.json. The values may hold arrays, NaN and findings."""
        return {}

    def tables(self, say: S, /) -> Mapping[str, LazyTable]:
        """Each is written as NAME.csv."""
        return {}

    def sections(self, say: S, /) -> Sequence[Section]:
        """Its sections of the page."""
        return []

    def terminal(self, say: S, /) -> Sequence[Section]:
        """What the command prints of it, below the headlines."""
        return []

    def charts(self, say: S, /) -> Mapping[str, Spec]:
        """With --figures, each is written as figures/NAME.png or the like."""
        return {}

    def files(self) -> Mapping[str, Callable[[Path], object]]:
        """Other files by name, each with the function that writes it to a path."""
        return {}
