"""`eigenlens project MODEL DATA`."""

from dataclasses import replace
from pathlib import Path

from eigenlens.cli.options import Figures, Json, Out, with_flags
from eigenlens.cli.process import plan_for_one_fit
from eigenlens.cli.terminal import steps
from eigenlens.language import language
from eigenlens.options import PROJECTING, Options, default_folder, input_paths


@with_flags(PROJECTING)
def project(
    model: Path,
    data: str,
    /,
    *,
    out: Out = None,
    json: Json = False,
    figures: Figures = None,
    **keywords: object,
) -> None:
    """Place new samples on a saved model, and test them against its outlier limits.

    Parameters
    ----------
    model
        The model.npz of an analysis, or a saved estimator.
    data
        The new samples. Their columns are matched to the model's by name.
    """
    options = Options.from_keywords(keywords)
    lang = language(options.lang)
    folder, inputs = out or default_folder(data, "projected"), [model, *input_paths(data, options)]
    with steps(lang) as progress:
        progress("step_starting")
        from eigenlens.analysis import project as projection
        from eigenlens.api.analysis import check_results

        plan_for_one_fit()
        check_results(folder, inputs, is_projection=True)
        summary, _ = projection.run(model, data, replace(options, lang=lang), progress)
        progress("step_writing")
        result = summary.result(lang, inputs=inputs)
        written = result.write(folder, figures=figures, xlsx=options.xlsx)
    result.show(written, as_json=json)
