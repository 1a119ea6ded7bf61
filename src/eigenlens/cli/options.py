"""Options that several subcommands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from eigenlens.findings import Language

Out = Annotated[
    Path | None,
    Parameter(name=["--out", "-o"], help="The folder for the results. By default a new one named after the data."),
]
Lang = Annotated[Language | None, Parameter(help="The language of the output. By default that of the locale.")]
Json = Annotated[bool, Parameter(negative=(), help="Print summary.json and nothing else.")]
Figures = Annotated[Literal["png", "svg", "pdf"] | None, Parameter(help="Also save each chart in figures/.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Reading:
    # How to read a table, as in the main command, from which --help takes the descriptions.
    id: str | None = None
    label: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    measure: tuple[str, ...] = ()
    samples_in: Literal["rows", "columns"] | None = None
    sheet: str | None = None
    header: int | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None


def default_folder(data: str | Path, suffix: str = "pca") -> Path:
    """In the current folder: data/wine.csv.gz gives wine_pca."""
    name = "stdin" if str(data) == "-" else Path(data).resolve().name
    stem = Path(name.removesuffix(".gz")).stem.replace("*", "").replace("?", "")
    return Path(f"{stem or 'data'}_{suffix}")
