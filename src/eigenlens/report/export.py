"""A chart in a notebook, or as a PNG, SVG or PDF file made without a browser."""

import copy
import json
import unicodedata
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eigenlens.errors import InputError
from eigenlens.io.write.outputs import replacing
from eigenlens.report.bundle import VEGA_LITE
from eigenlens.report.page import Figure, Section, render_page
from eigenlens.report.style import CHINESE_FONTS, FONT, Spec

if TYPE_CHECKING:
    from altair import LayerChart

FORMATS = ("png", "svg", "pdf")
PRINT_PPI = 300
NO_GLYPH = "\u0378"  # unassigned, so that every font draws its box


class Chart:
    """A chart, as the `plot` methods give it. It shows itself in a notebook, and saves as a figure.

    Examples
    --------
    >>> import eigenlens
    >>> chart = eigenlens.analyze(eigenlens.example_path()).plot.scree()
    >>> chart.save("scree.html")
    >>> chart.to_dict()["layer"][0]["mark"]["type"]
    'bar'
    """

    def __init__(self, spec: Spec) -> None:
        self._spec = spec

    def to_dict(self) -> Spec:
        """The Vega-Lite specification, with its data."""
        return copy.deepcopy(self._spec)

    def to_altair(self) -> "LayerChart":
        """An Altair chart, to restyle or to combine with others."""
        import altair

        spec = self.to_dict()
        for layer in spec["layer"]:
            layer.pop("params", None)  # the zoom: Altair would give it to every layer, which Vega refuses
        return altair.LayerChart.from_dict(spec)

    def to_bytes(self, format: str = "png", *, ppi: float = PRINT_PPI) -> bytes:
        """Give the figure in memory.

        Parameters
        ----------
        format : {"png", "svg", "pdf"}
        ppi : float
            The pixels per inch of a PNG.

        Returns
        -------
        bytes
        """
        import vl_convert

        if format not in FORMATS:
            raise InputError(f"A figure cannot be saved as {format!r}. Use png, svg or pdf.")
        svg = _svg(self._spec)
        if wide := [character for character in set(svg) if unicodedata.east_asian_width(character) in "WF"]:
            # The renderer takes the first font it has, and for what that lacks any other, even one with serifs.
            svg = _svg({**self._spec, "config": {**self._spec["config"], "font": f"{CHINESE_FONTS}, {FONT}"}})
        if format == "svg":  # holds text, which the viewer draws with its own fonts
            return svg.encode()
        _require_glyphs(wide)
        return vl_convert.svg_to_png(svg, ppi=ppi) if format == "png" else vl_convert.svg_to_pdf(svg)

    def save(self, path: str | PathLike[str], *, ppi: float = PRINT_PPI) -> None:
        """Write the figure to a file. No browser is needed.

        Parameters
        ----------
        path : str or path
            Its name ends in .png, .svg, .pdf or .html. The page needs no network.
        ppi : float
            The pixels per inch of a PNG.
        """
        path = Path(path).expanduser()
        format = path.suffix.lower().removeprefix(".")
        if format == "html":
            content = render_page(path.stem, [], [Section("", [Figure(self._spec)])]).encode()
        else:
            content = self.to_bytes(format, ppi=ppi)
        with replacing(path) as draft:
            draft.write_bytes(content)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, object]:
        """JupyterLab and VS Code draw Vega-Lite 5 themselves, offline. Other viewers take the picture."""
        spec = {**self._spec, "$schema": "https://vega.github.io/schema/vega-lite/v5.json"}
        return {"application/vnd.vegalite.v5+json": spec, "image/svg+xml": self.to_bytes("svg").decode()}

    def __repr__(self) -> str:
        return "<eigenlens chart: shows in a notebook; .save('figure.png') writes it>"


def _svg(spec: Spec) -> str:
    import vl_convert

    # No chart names an address. Version 2 can forbid them only for the whole process, which is not ours to set.
    offline: dict[str, Any] = {"allowed_base_urls": []} if vars(vl_convert)["__version__"].startswith("1.") else {}
    return vl_convert.vegalite_to_svg(json.dumps(spec), vl_version=VEGA_LITE, **offline)


def _require_glyphs(characters: list[str]) -> None:
    """The renderer draws a box, silently, for a character that no installed font has."""
    missing = sorted(character for character in characters if _picture(character) == _picture(NO_GLYPH))
    if missing:
        raise InputError(
            f"No installed font can draw {''.join(missing[:8])} in the figure. Install Noto Sans CJK SC "
            "(on Debian or Ubuntu: apt install fonts-noto-cjk), or save as SVG."
        )


@cache
def _picture(character: str) -> bytes:
    import vl_convert

    text = f'<text y="18" font-size="20" font-family="{FONT}">{character}</text>'
    return vl_convert.svg_to_png(f'<svg xmlns="http://www.w3.org/2000/svg" width="24" height="24">{text}</svg>')
