"""`analyze` and `project`.

An editor does not run code, so it cannot read the options from their declarations. The first overload of each function
lists them for it, and a test holds the two equal. The second lets a type checker pass the looser forms, such as
`scale=True`, and the options of any other method.
"""

from collections.abc import Sequence
from typing import Literal, overload

from eigenlens.analysis import run as pipeline
from eigenlens.api.analysis import Analysis, projected
from eigenlens.api.signatures import show_options
from eigenlens.findings import Language
from eigenlens.options import PROJECTING, Options, every_declaration


@overload
def analyze(
    data: object,
    *,
    k: int | float | str | None = ...,
    n_components: int | float | str | None = ...,
    method: str = ...,
    recipe: str = ...,
    scale: Literal["auto", "none", "unit", "pareto"] = ...,
    log: bool | None = ...,
    normalize: bool | None = ...,
    top_variable: int | None = ...,
    weights: str | None = ...,
    min_reads: int | None = ...,
    min_valid: float | None = ...,
    max_rsd: float | None = ...,
    keep_zeros: bool = ...,
    fill: Literal["low", "fifth", "model"] | None = ...,
    snv: bool = ...,
    derivative: int | None = ...,
    changes: Literal["difference", "returns"] | None = ...,
    window: int | None = ...,
    complete_rows: bool = ...,
    exclude_rows: Sequence[str] = ...,
    supplementary_rows: Sequence[str] = ...,
    composite: bool = ...,
    reverse: Sequence[str] = ...,
    batch: str | None = ...,
    keep: Sequence[str] = ...,
    reference_batch: str | None = ...,
    mean_only: bool = ...,
    id: Sequence[str] = ...,
    label: Sequence[str] = ...,
    ignore: Sequence[str] = ...,
    measure: Sequence[str] = ...,
    samples_in: Literal["rows", "columns"] | None = ...,
    samples: object = ...,
    pivot: Sequence[str] = ...,
    missing: Sequence[str] = ...,
    sheet: str | None = ...,
    header: int | None = ...,
    delimiter: str | None = ...,
    decimal: str | None = ...,
    encoding: str | None = ...,
    cube: bool | None = ...,
    keep_totals: bool = ...,
    matrix: Literal["correlation", "covariance", "distance", "no"] | None = ...,
    n_samples: int | None = ...,
    maf: float | None = ...,
    prune: float | None = ...,
    annotate: object = ...,
    varimax: bool = ...,
    promax: bool = ...,
    oblimin: bool = ...,
    bootstrap: int = ...,
    hidden: tuple[int, ...] | None = ...,
    max_steps: int | None = ...,
    seed: int | None = ...,
    kernel: Literal["rbf", "poly", "sigmoid", "cosine", "linear"] | None = ...,
    gamma: float | None = ...,
    degree: int | None = ...,
    coef0: float | None = ...,
    landmarks: int | None = ...,
    shrinkage: float | Literal["auto"] | None = ...,
    priors: Literal["sizes", "equal"] | None = ...,
    memory: str | None = ...,
    scheduler: str | None = ...,
    device: str | None = ...,
    xlsx: bool = ...,
    lang: Language | None = ...,
) -> Analysis: ...
@overload
def analyze(data: object, **options: object) -> Analysis: ...
def analyze(data: object, **options: object) -> Analysis:
    """Read a table, prepare it as it needs, find its components, and explain the result.

    Parameters
    ----------
    data
        A path, a pandas, Polars or Arrow frame, an array, a sparse matrix or an AnnData. It is never changed.
    **options
        The command's options, with `_` for `-`: see `help(eigenlens.analyze)`.

    Returns
    -------
    Analysis
        The tables, findings, charts and model.

    Raises
    ------
    InputError
        If the data or an option's value cannot be used.

    Notes
    -----
    `n_components` is another name for `k`. `samples` and `annotate` take a frame as well as a path.

    Examples
    --------
    >>> import eigenlens
    >>> analysis = eigenlens.analyze(eigenlens.example_path(), k=2)
    >>> analysis.n_components
    2
    >>> [round(share, 2) for share in analysis.to_dict()["variance_ratio"][:2]]
    [0.69, 0.19]
    """
    chosen = Options.from_keywords(options)
    summary, model = pipeline.run(data, chosen)
    return Analysis(summary, model, data, chosen)


@overload
def project(
    model: object,
    data: object,
    *,
    id: Sequence[str] = ...,
    label: Sequence[str] = ...,
    ignore: Sequence[str] = ...,
    measure: Sequence[str] = ...,
    samples_in: Literal["rows", "columns"] | None = ...,
    samples: object = ...,
    pivot: Sequence[str] = ...,
    missing: Sequence[str] = ...,
    sheet: str | None = ...,
    header: int | None = ...,
    delimiter: str | None = ...,
    decimal: str | None = ...,
    encoding: str | None = ...,
    cube: bool | None = ...,
    keep_totals: bool = ...,
    exclude_rows: Sequence[str] = ...,
    memory: str | None = ...,
    xlsx: bool = ...,
    lang: Language | None = ...,
) -> Analysis: ...
@overload
def project(model: object, data: object, **options: object) -> Analysis: ...
def project(model: object, data: object, **options: object) -> Analysis:
    """Place new samples on a model's components, prepared as its own were, and test them against its limits.

    Parameters
    ----------
    model
        An `Analysis`, a fitted estimator, a loaded model or the path of a saved one.
    data
        The new samples, in any form that `analyze` takes. Their columns are matched to the model's by name.
    **options
        Those of `analyze` that say how to read data: see `help(eigenlens.project)`.

    Returns
    -------
    Analysis
        The new samples' scores and outliers, with findings and charts.

    Raises
    ------
    InputError
        If the data lacks a feature of the model, or an option would change the model.

    Examples
    --------
    >>> import eigenlens
    >>> eigenlens.analyze(eigenlens.example_path(), k=2).save("penguins.npz")
    >>> new = eigenlens.project("penguins.npz", eigenlens.example_path(), exclude_rows="11-344")
    >>> len(new.scores)  # the fourth penguin has no measurements
    9
    """
    return projected(model.model if isinstance(model, Analysis) else model, data, Options.from_keywords(options))


show_options(analyze, every_declaration)
show_options(project, lambda: PROJECTING)
