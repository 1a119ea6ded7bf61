"""What `compress` shows and writes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from eigenlens.findings import Finding, Language
from eigenlens.progress import Progress
from eigenlens.report.charts.basic import line_chart
from eigenlens.report.next_steps import NextStep
from eigenlens.report.page import Figure, Findings, Grid, Number, Section
from eigenlens.report.part import Part, Say
from eigenlens.report.result import Result
from eigenlens.tools.compress.compressor import Compressor
from eigenlens.tools.compress.vectors import Shortener, Vectors

USAGE = (
    "import eigenlens",
    "import numpy",
    'model = eigenlens.load("model.npz")',
    'stored = numpy.load("vectors.npy")',
    'queries = model.transform(numpy.load("new.npy"))',
)


def account_of(model: Compressor, findings: tuple[Finding, ...], inputs: Sequence[Path], lang: Language) -> Result[Say]:
    """The page and the summary, for which no vectors are needed."""
    say = Say(lang)
    title = say("compress_title")
    return Result(
        say=say,
        parts=[RecallPart(model=model, findings=findings)],
        title=say("report_title", method=title, name=inputs[0].name) if inputs else title,
        subtitle=say("compress_subtitle", n=model.n_vectors, p=model.projection.n_features, metric=model.goal.metric),
        headlines=[finding for finding in findings if finding.level != "note"],
        inputs=inputs,
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class RecallPart(Part[Say]):
    """The size that was chosen, beside the other candidates."""

    model: Compressor

    def json(self, say: Say, /) -> Mapping[str, object]:
        model, shortener = self.model, self.model.projection
        return {
            "n_samples": model.n_vectors,
            "n_features": shortener.n_features,
            "metric": shortener.metric,
            "top": model.goal.top,
            "target": model.goal.recall,
            "reached": model.reached,
            "n_components": shortener.n_components,
            "centred": shortener.mean is not None,
            "recall": model.chosen.recall,
            "margin": model.chosen.margin,
            "dtype": shortener.dtype.name,
            "candidates": [candidate._asdict() for candidate in model.candidates],
            "curves": {name: {"k": [*curve], "recall": [*curve.values()]} for name, curve in model.curves.items()},
        }

    def sections(self, say: Say, /) -> list[Section]:
        methods = Section(say("report_methods"), [self._notes(say)])
        say = say.under("compress")
        return [
            Section(say("comparison"), [self._comparison(say, caption=say("caption_table"))]),
            Section(say("sizes"), [self._curves(say)]),
            methods,
        ]

    def next_steps(self, say: Say, files: Sequence[str], /) -> list[NextStep]:
        use = NextStep(say("compress_use_text", metric=self.model.goal.metric), "\n".join(USAGE))
        return [use] if files else [NextStep(say("compress_write"), 'result.write(".")'), use]

    def terminal(self, say: Say, /) -> list[Section]:
        comparison = Section(say("compress_comparison"), [self._comparison(say.under("compress"))])
        return [Section("", [self._notes(say)]), comparison]

    def _notes(self, say: Say) -> Findings:
        return Findings([finding for finding in self.findings if finding.level == "note"], say.lang)

    def _comparison(self, say: Say, caption: str = "") -> Grid:
        model = self.model
        header = [say("encoding"), say("dimensions"), say("bytes"), say("share"), say("recall", top=model.goal.top)]
        rows = []
        for each in model.candidates:
            name = say(f"name_{each.name}")
            sizes = f"{each.n_components:,}", f"{each.bytes:,}", f"{each.bytes / model.original_bytes:.0%}"
            figures = map(Number, [*sizes, f"{each.recall:.3f} ± {each.margin:.3f}"])
            rows.append([say("chosen", name=name) if each == model.chosen else name, *figures])
        return Grid(header, rows, caption)

    def _curves(self, say: Say) -> Figure:
        goal, k = self.model.goal, self.model.chosen.n_components
        chart = line_chart(
            {say(f"name_{name}"): ([*curve], [*curve.values()]) for name, curve in self.model.curves.items()},
            say("dimensions"),
            say("recall", top=goal.top),
            y_format=".0%",
            x_mark=(k, f"k = {k}"),
            y_mark=(goal.recall, say("target", target=goal.recall)),
        )
        return Figure(chart, say("caption_curves"))


@dataclass(frozen=True, eq=False, kw_only=True)
class VectorsPart(Part[Say]):
    """The shortened vectors, which are made as they are written."""

    shortener: Shortener
    vectors: Vectors
    progress: Progress

    def files(self) -> Mapping[str, Callable[[Path], object]]:
        return {"vectors.npy": lambda path: self.shortener.write(self.vectors, path, self.progress)}
