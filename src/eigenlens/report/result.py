"""The parts of a result put together: as a folder of files, a page, summary.json and the command's output."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from typing import Generic, NamedTuple, Protocol, runtime_checkable

import numpy as np

from eigenlens.findings import Finding, Language, phrase
from eigenlens.io import model_file
from eigenlens.io.write.outputs import PathLike, checksum, output_folder, replacing, write_text
from eigenlens.io.write.tables import LazyTable
from eigenlens.json_values import JSON
from eigenlens.report.console import printable
from eigenlens.report.export import Chart
from eigenlens.report.next_steps import closing_section
from eigenlens.report.page import Block, Findings, Grid, Section, render_page, render_template
from eigenlens.report.part import Part, S

PAGE, SUMMARY, MODEL = "report.html", "summary.json", "model.npz"
WORKBOOK = "tables.xlsx"
# Nearly every run writes these anew, so they get no checksum. Nor do a part's own files, which are too dear to remove.
_ALWAYS_REPLACED = (PAGE, "scores.csv", MODEL)
# Other tables say the same, in the layout of a paper.
_NOT_IN_WORKBOOK = ("variance", "varimax", "promax", "oblimin")


class Written(NamedTuple):
    folder: Path
    names: list[str]
    summary: JSON = None  # the content of summary.json


@runtime_checkable
class Rewords(Protocol):
    """A `Say` that has better words for some findings than their codes give."""

    def reworded(self, findings: Iterable[Finding], /) -> list[Finding]: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Result(Generic[S]):
    """What a command found, in one language. Nothing else writes a folder of results."""

    say: S
    parts: Sequence[Part[S]]
    title: str
    subtitle: str = ""
    terminal_title: str = ""
    findings: Sequence[Finding] | None = None  # by default the parts' own, in their order
    headlines: Sequence[Finding] | None = None  # those that open the page and the terminal; by default all
    further: Sequence[Finding] = ()  # folded away below the page's headlines
    first_tables: Sequence[str] = ()  # the others follow in the order of the parts
    last_keys: Sequence[str] = ()  # summary.json ends with these, which are null where no part gives them
    model: object = None  # saved as model.npz
    inputs: Sequence[PathLike] = ()  # the files that were read, which are never overwritten
    removes_stale: bool = False  # it lists its files' checksums, and removes the files that an earlier run so listed

    def json(self) -> dict[str, JSON]:
        """The content of summary.json, less the checksums."""
        content = {key: value for part in self.parts for key, value in part.json(self.say).items()}
        content["findings"] = [
            {"code": found.code, "level": found.level, "message": shown.message(self.say.lang), "params": found.params}
            for found, shown in zip(self._findings, self._reworded(self._findings), strict=True)
        ]
        content |= {key: content.pop(key, None) for key in self.last_keys}
        return {key: as_json(value, self.say.lang) for key, value in content.items()}

    def tables(self) -> dict[str, LazyTable]:
        """Every table by name, the details last."""
        tables = {name: table for part in self.parts for name, table in part.tables(self.say).items()}
        ordered = {name: tables[name] for name in self.first_tables if name in tables} | tables
        return dict(sorted(ordered.items(), key=lambda named: named[1].detail))

    def page(self, files: Sequence[str] | None = None) -> str:
        """The report as HTML that needs no network.

        Given the `files` that are written, which may be none, it ends with what to do next.
        """
        sections = [section for part in self.parts for section in part.sections(self.say)]
        if files is not None:
            sections.append(closing_section(self.parts, self.say, files))
        further = self._reworded(self.further)
        return render_page(self.title, self._headlines, sections, self.say.lang, self.subtitle, further)

    def brief_text(self, grid: Grid | None = None) -> str:
        """The title, the headlines and one table, for a `repr`."""
        from eigenlens.report.terminal import block_text

        heading = f"{printable(self.title)}\n{printable(self.subtitle)}"
        blocks: list[Block | None] = [Findings(self._headlines, self.say.lang), grid]
        return "\n\n".join([heading, *(block_text(block) for block in blocks if block)])

    def brief_html(self, grid: Grid | None = None) -> str:
        """The same for a notebook. It has no scripts and no colours of its own, so it suits any viewer and theme."""
        heading = {"title": self.title, "subtitle": self.subtitle}
        return render_template("compact.html", self.say.lang, findings=self._headlines, grid=grid, **heading)

    def figures(self, format: str) -> dict[str, bytes]:
        """Every chart as "png", "svg" or "pdf", by file name."""
        charts = {name: spec for part in self.parts for name, spec in part.charts(self.say).items()}
        return {f"{name}.{format}": Chart(spec).to_bytes(format) for name, spec in charts.items()}

    def write(
        self, folder: PathLike, *, figures: str | None = None, all_tables: bool = False, xlsx: bool = False
    ) -> Written:
        """Write every file or none."""
        from eigenlens.io.write.csv import write_csv  # pyarrow is slow to load

        files = {name: write for part in self.parts for name, write in part.files().items()}
        tables = {f"{name}.csv": table for name, table in self.tables().items() if all_tables or not table.detail}
        with output_folder(folder, self.inputs) as outputs:
            outputs.check(PAGE, SUMMARY, *tables, *files, *([WORKBOOK] if xlsx else []))
            images = self.figures(figures) if figures else {}
            extras = {WORKBOOK: xlsx, MODEL: self.model is not None, "figures/": bool(images)}
            listed = [PAGE, *tables, *files, *(name for name, is_written in extras.items() if is_written), SUMMARY]
            outputs.text(PAGE, self.page(listed))
            for name, table in tables.items():
                write_csv(outputs.path(name), table.blocks())
            for name, write in files.items():
                write(outputs.path(name))
            if xlsx:
                self._write_workbook(outputs.path(WORKBOOK), tables)
            if self.model is not None:
                model_file.save(self.model, outputs.path(MODEL))
            for name, image in images.items():
                outputs.path(f"figures/{name}").write_bytes(image)
            summary = self.json()
            if self.removes_stale:
                optional = [name for name in outputs.names if name not in (*_ALWAYS_REPLACED, *files)]
                summary["checksums"] = {name: checksum(outputs.path(name)) for name in optional}
                with suppress(OSError, LookupError, TypeError, ValueError):  # no earlier run, or no readable one
                    earlier = dict(json.loads((outputs.folder / SUMMARY).read_bytes())["checksums"])
                    left = (outputs.folder / name for name in _ALWAYS_REPLACED if name not in outputs.names)
                    outputs.retire(earlier | {path.name: checksum(path) for path in left if path.is_file()})
            outputs.text(SUMMARY, json.dumps(summary, ensure_ascii=False, allow_nan=False, indent=2) + "\n")
        return Written(outputs.folder, outputs.names, summary)

    def write_page(self, folder: PathLike, name: str) -> Written:
        """Write the page alone, in a folder that is made if need be."""
        with output_folder(folder, self.inputs) as outputs:
            outputs.text(name, self.page([name]))
        return Written(outputs.folder, outputs.names)

    def save_page(self, path: PathLike) -> Path:
        with replacing(path, self.inputs) as draft:
            write_text(draft, self.page(files=()))
        return Path(path)

    def show(self, written: Written, *, as_json: bool = False) -> None:
        """Print the headlines, each part's lines and the files' names, or else summary.json."""
        from eigenlens.report.terminal import print_sections  # only a command needs rich

        if as_json:  # as ASCII with escapes, which is the same JSON under any encoding of standard output
            print(json.dumps(written.summary, allow_nan=False, indent=2))
            return
        opening = [Section("", [Findings(self._headlines, self.say.lang)])] if self._headlines else []
        sections = [section for part in self.parts for section in part.terminal(self.say)]
        print_sections([*opening, *sections], title=self.terminal_title, closing=self.files_line(written))

    def files_line(self, written: Written) -> str:
        """The sentence that says what was written. A subfolder is named once, for all its files."""
        names = dict.fromkeys("".join(name.partition("/")[:2]) for name in written.names)
        listed = phrase("list_separator", self.say.lang).join(names)
        return phrase("files_written", self.say.lang, folder=str(written.folder), names=listed)

    def _write_workbook(self, path: Path, written: Collection[str]) -> None:
        """With the tables that are written as files, in the order of the report."""
        from eigenlens.report.workbook import write_workbook

        tables = {name: table for part in self.parts for name, table in part.tables(self.say).items()}
        repeated = _NOT_IN_WORKBOOK if "total_variance" in tables else ()
        wanted = {name: table for name, table in tables.items() if f"{name}.csv" in written and name not in repeated}
        write_workbook(path, wanted, self.say.lang)

    @property
    def _findings(self) -> Sequence[Finding]:
        return [found for part in self.parts for found in part.findings] if self.findings is None else self.findings

    @property
    def _headlines(self) -> Sequence[Finding]:
        return self._reworded(self._findings if self.headlines is None else self.headlines)

    def _reworded(self, findings: Sequence[Finding]) -> Sequence[Finding]:
        return self.say.reworded(findings) if isinstance(self.say, Rewords) else findings


def check_folder(folder: PathLike, inputs: Iterable[PathLike], names: Iterable[str]) -> None:
    """Refuse, before any long work, a folder that could not take the page, summary.json and the named files."""
    with output_folder(folder, inputs) as outputs:
        outputs.check(PAGE, SUMMARY, *names)


def as_json(value: object, lang: Language) -> JSON:
    """The value in the types of strict JSON, with findings worded and null for a number that is not finite."""
    match value:
        case np.ndarray() | np.generic():
            return as_json(value.tolist(), lang)
        case float():
            return value if isfinite(value) else None
        case str() | int() | None:
            return value
        case Finding(code=code, level=level, params=params):
            return {"code": code, "level": level, "message": value.message(lang), "params": as_json(params, lang)}
        case Mapping():
            return {key: as_json(item, lang) for key, item in value.items()}
        case Sequence():
            return [as_json(item, lang) for item in value]
    raise TypeError(f"summary.json cannot hold a {type(value).__name__}.")
