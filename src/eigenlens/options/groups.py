"""The options that every method shares, grouped by the part of a run that reads them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from eigenlens.catalogue import RECIPES, STUDIES
from eigenlens.errors import InputError
from eigenlens.findings import Language
from eigenlens.options.declaration import OptionGroup, flag, option

ROTATIONS = "varimax", "promax", "oblimin"


@dataclass(frozen=True, kw_only=True)
class Totals(OptionGroup):
    """Reading finds such rows by their names at a file's end, and preparation by their sums."""

    title = "Reading the table"

    keep_totals: bool = option(False, "Analyse rows that add up or average the others, which are otherwise left out.")


@dataclass(frozen=True, kw_only=True)
class FileOptions(Totals):
    """Overrides for what is otherwise worked out from a file."""

    title = "Reading the file"

    sheet: str | None = option(None, "The sheet of a workbook, or a table, file, array or layer among several.")
    header: int | None = option(None, "The number of the line with the column names; 0 if there is none.")
    delimiter: str | None = option(None, "The character between cells.")
    decimal: str | None = option(None, "The decimal mark: a point or a comma.")
    encoding: str | None = option(None, "The text encoding, such as gb18030.")
    cube: bool | None = option(None, "Whether a 3-D array is a cube of spectra, in which each pixel is a sample.")


@dataclass(frozen=True, kw_only=True)
class Reading(FileOptions):
    """Overrides for what is otherwise worked out from a file and from the table in it."""

    title = "Reading the table"

    id: Sequence[str] = option((), "The column that names the rows, or several that do so together.")
    label: Sequence[str] = option((), "Columns that describe the samples and stay out of the fit: a,b or a range a:z.")
    ignore: Sequence[str] = option((), "Columns to leave out.")
    measure: Sequence[str] = option((), "Columns to fit although they look like labels.")
    samples_in: Literal["rows", "columns"] | None = option(
        None, "Whether each sample is a row or a column of the table."
    )
    samples: object = option(None, "A sample sheet, joined by id.", kind=Path)
    pivot: Sequence[str] = option((), "Make a long table wide, by its columns SAMPLE,FEATURE,VALUE.")
    missing: Sequence[str] = option(
        (), "Codes that stand for a missing cell, such as 99, or q1:q20=9 for some columns."
    )


@dataclass(frozen=True, kw_only=True)
class Correcting(OptionGroup):
    """Which batch effect to remove, and how."""

    title = "Batch correction"

    batch: str | None = option(None, "The label whose effect is to be removed with ComBat.")
    keep: Sequence[str] = option((), "Labels whose effect the batch correction must keep.")
    reference_batch: str | None = option(None, "The batch to leave as it is and bring the others to.")
    mean_only: bool = option(False, "Correct the batches' means and leave their spreads.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("keep", "reference_batch", "mean_only"):
            if getattr(self, name) and self.batch is None:
                raise InputError(f"{flag(name)} is part of a batch correction. Name the batch column with --batch.")
        if self.batch in self.keep:
            raise InputError(f"{self.batch} is given to both --batch and --keep. It can be removed or kept, not both.")


def _column_name(weights: object) -> str | None:
    if weights is not None and not isinstance(weights, str | int):
        raise InputError("weights= takes the name of a column. Add the weights to the table as one.")
    return None if weights is None else str(weights)


def _scale_name(scale: object) -> object:
    """Python may also say True or False."""
    if scale is None or isinstance(scale, bool):
        return "unit" if scale else "none"
    return scale


@dataclass(frozen=True, kw_only=True)
class SingleSteps(OptionGroup):
    """Each adds one step, or overrules a recipe's."""

    title = "Single steps"

    min_reads: int | None = option(None, "Leave out features without so many reads in three samples; 10 for RNA-seq.")
    min_valid: float | None = option(
        None, "Leave out features that have a value in under this share of the samples; 0.5 for mass spectrometry."
    )
    max_rsd: float | None = option(
        None, "Leave out features that vary by more percent than this between QC samples; 30 for metabolites."
    )
    keep_zeros: bool = option(False, "Take 0 for a value, where a recipe takes it for a missing cell.")
    fill: Literal["low", "fifth", "model"] | None = option(
        None,
        "Fill missing cells low in their sample (as for proteins), with a fifth of their feature's lowest value "
        "(as for metabolites), or from a model of the other cells (as for all else).",
    )
    snv: bool = option(False, "Give each spectrum a mean of 0 and a standard deviation of 1.")
    derivative: int | None = option(None, "Take each spectrum's first or second Savitzky-Golay derivative: 1 or 2.")
    changes: Literal["difference", "returns"] | None = option(
        None, "For a series: analyse each feature's change from the sample before, as a difference or as a log return."
    )
    window: int | None = option(None, "The odd number of points that a derivative is smoothed over; by default 11.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_valid is not None and not 0 <= self.min_valid <= 1:
            raise InputError(f"--min-valid is {self.min_valid:g}. Give a share from 0 to 1, such as 0.7.")
        if self.max_rsd is not None and not (self.max_rsd == 0 or self.max_rsd >= 1):
            raise InputError(f"--max-rsd is {self.max_rsd:g}. Give a percentage such as 20, or 0 for no limit.")
        if self.derivative not in (None, 1, 2):
            raise InputError(f"--derivative is {self.derivative}. Give 1 or 2.")
        if self.window is not None and not self.derivative:
            raise InputError("--window is part of a derivative. Add --derivative 1 or --derivative 2.")
        if self.window is not None and (self.window < 3 or self.window % 2 == 0):
            raise InputError(f"--window is {self.window}. Give an odd number of points, at least 3.")


@dataclass(frozen=True, kw_only=True)
class Ranking(OptionGroup):
    """For a table of indicators."""

    title = "Composite score"

    composite: bool = option(False, "Standardise, and give each sample a composite score and a rank.")
    reverse: Sequence[str] = option((), "Indicators of which less is better. They are negated.")


@dataclass(frozen=True, kw_only=True)
class Preparing(SingleSteps, Ranking, Correcting, Totals):
    """What is done to the table between reading and fitting."""

    title = "Preparation"

    recipe: str = option(
        "auto",
        "A field's usual preparation, or none. By default it is chosen from the data.",
        choices=("auto", "none", *RECIPES, *STUDIES),
    )
    scale: Literal["auto", "none", "unit", "pareto"] = option(
        "auto",
        "Divide each feature by its standard deviation (unit) or the root of that (pareto). The default is auto.",
        check=_scale_name,
    )
    log: bool | None = option(None, "Take natural logarithms, or none, whatever the recipe would do.")
    normalize: bool | None = option(None, "Scale each sample to the same total, or not at all, whatever the recipe.")
    top_variable: int | None = option(
        None, "Keep only this many features, those that vary most; 2,000 for single cells."
    )
    weights: str | None = option(
        None, "The column with each sample's weight. The weights are scaled to a mean of 1.", check=_column_name
    )
    complete_rows: bool = option(False, "Leave out every sample that has a missing cell, rather than estimate it.")
    exclude_rows: Sequence[str] = option((), "Ids of samples to leave out; row numbers from 1 where there are no ids.")
    supplementary_rows: Sequence[str] = option(
        (), "Ids of samples to leave out of the fit and place on its components afterwards."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.composite and self.scale not in ("auto", "unit"):
            raise InputError(f"--composite adds up standardised indicators. Drop --scale {self.scale}.")
        if self.top_variable == 0:
            raise InputError("--top-variable is 0, which leaves nothing to analyse. Give a number such as 2000.")

    @property
    def asked_scale(self) -> Literal["auto", "none", "unit", "pareto"]:
        return "unit" if self.composite else self.scale


@dataclass(frozen=True, kw_only=True)
class Variants(OptionGroup):
    """Which variants of genotypes are fitted."""

    title = "Genotypes"

    maf: float | None = option(None, "Leave out variants whose minor allele is rarer than this; by default 0.01.")
    prune: float | None = option(
        None, "Leave out variants whose r2 with an earlier one nearby is over this, such as 0.2."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.maf is not None and not 0 <= self.maf <= 0.5:
            raise InputError(f"--maf is {self.maf:g}. Give a frequency from 0 to 0.5, such as 0.05.")
        if self.prune is not None and not 0 < self.prune < 1:
            raise InputError(f"--prune is {self.prune:g}. Give an r2 between 0 and 1, such as 0.2.")


@dataclass(frozen=True, kw_only=True)
class Interpreting(OptionGroup):
    """Help in reading the components."""

    title = "Meaning"

    annotate: object = option(None, "A table of feature ids and the names to show for them.", kind=Path)
    varimax: bool = option(False, "Also give the loadings after a varimax rotation.")
    promax: bool = option(False, "The same after a promax rotation, whose components may correlate.")
    oblimin: bool = option(False, "The same after a direct oblimin rotation, whose components may correlate.")
    bootstrap: int = option(0, "Give 95% intervals for the loadings from this many resamples.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(asked := [name for name in ROTATIONS if getattr(self, name)]) > 1:
            raise InputError(f"{flag(asked[0])} and {flag(asked[1])} are two rotations. Choose one.")

    @property
    def rotation(self) -> str | None:
        return next((name for name in ROTATIONS if getattr(self, name)), None)


@dataclass(frozen=True, kw_only=True)
class Matrices(OptionGroup):
    """For a table that was computed from samples."""

    title = "A matrix in place of samples"

    matrix: Literal["correlation", "covariance", "distance", "no"] | None = option(
        None, "What kind of matrix the table is, or that it is none. By default that is told from its values."
    )
    n_samples: int | None = option(None, "The number of samples that a correlation or covariance matrix came from.")


@dataclass(frozen=True, kw_only=True)
class Exporting(OptionGroup):
    """Further files."""

    title = "Output"

    xlsx: bool = option(False, "Also write tables.xlsx, with every table formatted to paste into a paper.")


@dataclass(frozen=True, kw_only=True)
class Computing(OptionGroup):
    """Where the work is done, and in how much memory."""

    title = "Computing"

    memory: str | None = option(
        None,
        "The memory to stay within, such as 2GB; a larger file is read in pieces. By default half of the machine's.",
    )
    scheduler: str | None = option(None, "The address of a Dask scheduler, whose workers then do the fit.")
    device: str | None = option(None, "A torch device, such as cuda, to do the fit on.")


@dataclass(frozen=True, kw_only=True)
class Reporting(OptionGroup):
    """How the results are told."""

    title = "Output"

    lang: Language | None = option(
        None, "The language of findings, the report, errors and help. By default that of the locale."
    )
