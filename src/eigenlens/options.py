"""The options of an analysis, defined once for `analyze` and the command. This file must not import NumPy."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Any, Literal, get_args, get_origin

from eigenlens.errors import InputError
from eigenlens.findings import Language

METHOD_OF_OPTION = {
    **dict.fromkeys(("kernel", "gamma", "degree", "coef0", "landmarks"), "kernel"),
    **dict.fromkeys(("shrinkage", "priors"), "lda"),
    **dict.fromkeys(("hidden", "max_steps", "seed"), "autoencoder"),
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """What to do where the defaults are not wanted.

    Parameters
    ----------
    k
        Components to keep: a number, a share of the variance such as 0.9, or a rule such as parallel, elbow or cv.
    method
        The kind of analysis: pca (the default), robust (axes that outliers cannot pull), kernel, lda with --label,
        or autoencoder.
    scale
        Divide each feature by its standard deviation (unit) or the root of that (pareto). The default is auto.
    log
        Take logarithms. By default raw counts are logged, and expression that is not yet, such as TPM.
    normalize
        Scale each sample to the same total. By default only sequencing data is.
    top_variable
        Keep only this many features, those that vary most.
    exclude_rows
        Ids of samples to leave out; row numbers from 1 where there are no ids.
    supplementary_rows
        Ids of samples to leave out of the fit and place on its components afterwards.
    batch
        The label whose effect is to be removed with ComBat.
    keep
        Labels whose effect the batch correction must keep.
    reference_batch
        The batch to leave as it is and bring the others to.
    mean_only
        Correct the batches' means and leave their spreads.
    id
        The column that names the rows.
    label
        Columns that describe the samples and stay out of the fit.
    ignore
        Columns to leave out.
    measure
        Columns to fit although they look like labels.
    samples_in
        Whether each sample is a row or a column of the table.
    samples
        A sample sheet, joined by id.
    sheet
        The sheet of a workbook, array of an .npz or layer of an .h5ad.
    header
        The number of the line with the column names; 0 if there is none.
    delimiter
        The character between cells.
    decimal
        The decimal mark: a point or a comma.
    encoding
        The text encoding, such as gb18030.
    annotate
        A table of feature ids and the names to show for them.
    varimax
        Also give the loadings after a varimax rotation.
    bootstrap
        Give 95% intervals for the loadings from this many resamples.
    kernel
        For --method kernel: rbf (the default), poly, sigmoid, cosine or linear.
    gamma
        The kernel's gamma. By default it is chosen from the data.
    degree
        The degree of the poly kernel; 3 by default.
    coef0
        The constant term of the poly or sigmoid kernel; 1 by default.
    landmarks
        Approximate kernel PCA from this many samples. By default it is exact.
    shrinkage
        For --method lda: how far to shrink the covariance within classes, from 0 to 1, or auto.
    priors
        For --method lda: each class's chance before a sample is seen. By default its share of the samples.
    hidden
        The widths of an autoencoder's hidden layers, such as 128,64; none for a linear one.
    max_steps
        The most batches to train an autoencoder on.
    seed
        For an autoencoder's first weights, and the rows it holds out.
    memory
        The memory to stay within, such as 2GB; a larger file is read in pieces. By default half of the machine's.
    scheduler
        The address of a Dask scheduler, whose workers then do the fit.
    device
        A torch device, such as cuda, to do the fit on.
    lang
        The language of findings and the report. By default that of the locale.
    """

    k: Any = None
    method: str = "pca"
    scale: Literal["auto", "none", "unit", "pareto"] = "auto"
    log: bool | None = None
    normalize: bool | None = None
    top_variable: int | None = None
    exclude_rows: Sequence[str] = ()
    supplementary_rows: Sequence[str] = ()
    batch: str | None = None
    keep: Sequence[str] = ()
    reference_batch: str | None = None
    mean_only: bool = False
    id: str | None = None
    label: Sequence[str] = ()
    ignore: Sequence[str] = ()
    measure: Sequence[str] = ()
    samples_in: Literal["rows", "columns"] | None = None
    samples: Any = None
    sheet: str | None = None
    header: int | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    annotate: Any = None
    varimax: bool = False
    bootstrap: int = 0
    kernel: Literal["rbf", "poly", "sigmoid", "cosine", "linear"] | None = None
    gamma: float | None = None
    degree: int | None = None
    coef0: float | None = None
    landmarks: int | None = None
    shrinkage: str | None = None
    priors: Literal["sizes", "equal"] | None = None
    hidden: Any = None
    max_steps: int | None = None
    seed: int | None = None
    memory: str | None = None
    scheduler: str | None = None
    device: str | None = None
    lang: Language | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", _number_or_rule(self.k))
        if self.scale is None or isinstance(self.scale, bool):
            object.__setattr__(self, "scale", "unit" if self.scale else "none")
        for option in fields(self):
            object.__setattr__(self, option.name, _checked(option.name, option.type, getattr(self, option.name)))
        if self.top_variable == 0:
            raise InputError("--top-variable is 0, which leaves nothing to analyse. Give a number such as 2000.")
        for name in ("keep", "reference_batch", "mean_only"):
            if getattr(self, name) and self.batch is None:
                raise InputError(f"{flag(name)} is part of a batch correction. Name the batch column with --batch.")
        for name, method in METHOD_OF_OPTION.items():
            if getattr(self, name) is not None and self.method != method:
                raise InputError(f"{flag(name)} belongs to --method {method}. Add that, or drop {flag(name)}.")
        if self.batch in self.keep:
            raise InputError(f"{self.batch} is given to both --batch and --keep. It can be removed or kept, not both.")

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> "Options":
        """Options as a caller typed them. `n_components` is scikit-learn's name for k."""
        keywords = {"k" if name == "n_components" else name: value for name, value in keywords.items()}
        names = [option.name for option in fields(cls)]
        for name in keywords:
            if name not in names:
                close = get_close_matches(name, names, 1)
                hint = f"Did you mean {close[0]}?" if close else f"The options are {', '.join(names)}."
                raise TypeError(f"There is no option {name!r}. {hint}")
        return cls(**keywords)

    def chosen(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        pairs = ((option, getattr(self, option.name)) for option in fields(Options))
        return {
            option.name: value
            for option, value in pairs
            if type(value) is not type(option.default) or value != option.default
        }


def flag(name: str) -> str:
    return "-k" if name == "k" else "--" + name.replace("_", "-")


def _number_or_rule(k: Any) -> int | float | str | None:
    given = k
    if isinstance(k, str):
        try:
            k = float(k[:-1]) / 100 if k.endswith("%") else int(k) if k.isdecimal() else float(k)
        except ValueError:
            return None if k == "auto" else k
    if k is None:
        return None
    if isinstance(k, numbers.Integral) and not isinstance(k, bool) and int(k) >= 1:
        return int(k)
    if isinstance(k, numbers.Real) and 0 < float(k) < 1:
        return float(k)
    raise InputError(f"-k is {given}. Give a whole number from 1, a share of the variance between 0 and 1, or a rule.")


def _checked(name: str, kind: Any, value: Any) -> Any:
    """The value in its declared type. Names may be given as numbers, and a list of one as its item."""
    parts = (kind, *get_args(kind))
    if value is None and kind != Sequence[str]:
        return None
    if kind == Sequence[str]:
        return () if value is None else tuple(map(str, [value] if isinstance(value, str | numbers.Number) else value))
    choices = [choice for part in parts if get_origin(part) is Literal for choice in get_args(part)]
    if choices and value not in choices:
        raise InputError(f"{flag(name)} is {value!r}. Choose one of {', '.join(choices)}.")
    if int in parts and not (isinstance(value, numbers.Integral) and int(value) >= 0):
        raise InputError(f"{flag(name)} is {value!r}. Give a whole number that is not negative.")
    return str(value) if str in parts else value
