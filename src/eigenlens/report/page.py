"""One offline HTML page from plain blocks. All text is escaped here, so callers pass it as it should read."""

import base64
import io
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from numbers import Integral, Real

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from eigenlens.arrays import Array
from eigenlens.findings import Finding, Language, phrase
from eigenlens.report.bundle import vega_bundle
from eigenlens.report.controls import Choice, Setting, variants
from eigenlens.report.style import Spec
from eigenlens.version import __version__

# The files of templates/scripts, which are joined in this order into one module.
SCRIPTS = ("elements", "tables")
CHART_SCRIPTS = ("tooltip", "gestures", "motion", "names", "search", "fitting", "controls", "drawing")
SCRIPT_WORDS = (
    *("zoom_in", "zoom_out", "reset", "save", "copy", "copied", "selected"),
    *("matches", "matches_exact", "ringed", "not_drawn", "perhaps_not_drawn"),
)


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Quote:
    """A paragraph meant to be copied."""

    text: str


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Findings:
    """A list of findings. A terminal marks each with its level."""

    findings: Sequence[Finding]
    lang: Language

    @property
    def items(self) -> list[str]:
        return [finding.message(self.lang) for finding in self.findings]


@dataclass(frozen=True)
class Formula:
    """The same formula as MathML and as plain text."""

    mathml: Markup
    text: str


class Number(str):
    """A figure that is already formatted, and is still to be aligned as one."""


@dataclass(frozen=True)
class Grid:
    """A table to read. Cells are text, numbers or None. With no header, the first column heads each row."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    half: bool = False
    remarks: bool = False  # the last column is prose, and takes a line of its own on a phone
    lists: bool = False  # the columns after the first are lists of names, and share a line of their own on a phone

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds figures."""
        columns = zip(*self.rows, strict=True) if self.rows else [() for _ in self.header]
        return [any(isinstance(cell, Real | Number) for cell in column) for column in columns]


def percent(share: float) -> Number:
    return Number(f"{share:.1%}" if math.isfinite(share) else "")


@dataclass(frozen=True)
class Figure:
    spec: Spec
    caption: str = ""
    half: bool = False  # two such figures share a row on a wide screen
    controls: Sequence[Spec] = field(default=(), kw_only=True)

    @classmethod
    def varying(
        cls, build: Callable[..., Spec], controls: Sequence[Choice | Setting], caption: str = "", half: bool = False
    ) -> "Figure":
        """A figure whose menus set the keyword arguments of `build`."""
        spec, described = variants(build, controls)
        return cls(spec, caption, half, controls=described)


@dataclass(frozen=True)
class Gallery:
    """Grey or RGB images. Bytes are shown as they are, and other numbers are stretched to their range."""

    images: Sequence[Array] | Array
    captions: Sequence[str]
    caption: str = ""


Block = Text | Quote | Code | Bullets | Findings | Formula | Grid | Figure | Gallery


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    leads: bool = field(default=False, kw_only=True)  # the first such section opens the page, beside the findings


def render_page(
    title: str,
    findings: Sequence[Finding],
    sections: Sequence[Section],
    lang: Language = "en",
    subtitle: str = "",
    further: Sequence[Finding] = (),
) -> str:
    """The page: findings first, with the `further` ones folded away, then each section that has anything in it."""
    sections = [section for section in sections if section.blocks]
    lead = next((section for section in sections if section.leads), None)
    sections.sort(key=lambda section: section is not lead)
    figures = [block for section in sections for block in section.blocks if isinstance(block, Figure)]
    return render_template(
        "page.html",
        title=title,
        subtitle=subtitle,
        findings=findings,
        further=further,
        sections=sections,
        has_lead=lead is not None,
        lang=lang,
        version=__version__,
        style=_asset("page.css"),
        charts=_script_json(_chart_data(figures)) if figures else None,
        words=_script_json(_words(lang)),
        scripts=[Markup(vega_bundle()), _script(*SCRIPTS, *CHART_SCRIPTS)] if figures else [_script(*SCRIPTS)],
    )


def render_template(name: str, lang: Language, **values: object) -> str:
    def say(code: str, **params: object) -> str:
        return phrase(code, lang, **params)

    return _environment().get_template(name).render(lang=lang, say=say, **values)


def cell_text(cell: object) -> str:
    if isinstance(cell, Integral):
        return f"{int(cell):,}"
    if isinstance(cell, Real):
        value = float(cell)
        text = "" if math.isnan(value) else f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:#.4g}"
        return text.removesuffix(".").replace("-", "−")
    return "" if cell is None else str(cell)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("eigenlens.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": cell_text, "png": _png_address, "kind": lambda block: type(block).__name__}
    return environment


def _asset(name: str) -> Markup:
    return Markup(files("eigenlens.report").joinpath("templates", name).read_text(encoding="utf-8"))


def _script(*names: str) -> Markup:
    return Markup("\n").join(_asset(f"scripts/{name}.js") for name in names)


def _words(lang: Language) -> dict[str, str]:
    """The phrases that the scripts use. Their values stay in braces, for the scripts to fill in."""
    return {word: phrase(f"control_{word}", lang, count="{count}", id="{id}") for word in SCRIPT_WORDS}


def _chart_data(figures: Sequence[Figure]) -> Spec:
    """Charts that draw the same rows share one copy of them."""
    shared = {id(rows): rows for figure in figures for rows in figure.spec.get("datasets", {}).values()}
    places = {key: i for i, key in enumerate(shared)}
    charts = []
    for figure in figures:
        datasets = {name: places[id(rows)] for name, rows in figure.spec.get("datasets", {}).items()}
        charts.append({"spec": {**figure.spec, "datasets": datasets}, "controls": figure.controls})
    return {"charts": charts, "datasets": list(shared.values())}


def _script_json(value: object) -> Markup:
    """JSON that cannot end the script element it sits in."""
    return Markup(json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c"))


def _png_address(image: Array) -> str:
    from PIL import Image

    pixels = np.asarray(image)
    if pixels.dtype != np.uint8:
        pixels = pixels.astype(np.float64) - pixels.min()
        pixels = np.round(255 * pixels / (pixels.max() or 1)).astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "png")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
