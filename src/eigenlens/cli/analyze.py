"""`eigenlens DATA`."""

from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter

from eigenlens.api.files import example_path
from eigenlens.cli.options import OUTPUT, Figures, Json, Out
from eigenlens.cli.process import plan_for_one_fit
from eigenlens.cli.terminal import steps
from eigenlens.errors import InputError
from eigenlens.language import language
from eigenlens.options import Options, default_folder, input_paths


def analyze(
    data: str | None = None,
    /,
    *,
    out: Out = None,
    json: Json = False,
    figures: Figures = None,
    all_tables: Annotated[bool, Parameter(negative=(), group=OUTPUT)] = False,
    example: Annotated[bool, Parameter(negative=(), group="Arguments")] = False,
    **keywords: object,
) -> None:
    """Principal component analysis that is right by default, fast, and explains itself.

    Parameters
    ----------
    data
        A table as text, Excel, Parquet, .npy, .h5ad or a 10x folder, or a .bed or VCF file; - reads standard input.
    all_tables
        Also write correlations, contributions, cos2, associations, imputed values and the reconstruction.
    example
        Analyse the penguins table that comes with eigenlens.
    """
    options = Options.from_keywords(keywords)
    if example == (data is not None):
        raise InputError("Name one data file, as in: eigenlens data.csv. Or try: eigenlens --example")
    data = data if data is not None else str(example_path())
    folder, inputs, lang = out or default_folder(data), input_paths(data, options), language(options.lang)
    with steps(lang) as progress:
        progress("step_starting")
        from eigenlens.analysis import run as pipeline
        from eigenlens.api.analysis import check_results

        plan_for_one_fit()
        check_results(folder, inputs, is_projection=False, corrects=options.batch is not None)
        summary, model = pipeline.run(data, replace(options, lang=lang), progress)
        progress("step_writing")
        result = summary.result(lang, model, inputs)
        written = result.write(folder, figures=figures, all_tables=all_tables, xlsx=options.xlsx)
    result.show(written, as_json=json)
