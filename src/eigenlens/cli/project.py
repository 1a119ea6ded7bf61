"""`eigenlens project MODEL DATA`."""

from pathlib import Path

from eigenlens.api.entry import input_paths
from eigenlens.cli import plan_for_one_fit
from eigenlens.cli.options import Figures, Json, Lang, Out, Reading, default_folder
from eigenlens.cli.terminal import language, steps
from eigenlens.options import Options


def project(
    model: Path,
    data: str,
    /,
    *,
    out: Out = None,
    exclude_rows: tuple[str, ...] = (),
    samples: Path | None = None,
    reading: Reading = Reading(),  # noqa: B008
    memory: str | None = None,
    lang: Lang = None,
    json: Json = False,
    figures: Figures = None,
) -> None:
    """Place new samples on a saved model, and test them against its outlier limits.

    Parameters
    ----------
    model
        The model.npz of an analysis, or a saved estimator.
    data
        The new samples. Their columns are matched to the model's by name.
    """
    lang = language(lang)
    options = Options(exclude_rows=exclude_rows, samples=samples, memory=memory, lang=lang, **vars(reading))
    folder, inputs = out or default_folder(data, "projected"), [model, *input_paths(data, options)]
    with steps(lang) as progress:
        progress("step_starting")
        from eigenlens.analysis import project as projection
        from eigenlens.api.results import check_results, write_results
        from eigenlens.cli.overview import show_results

        plan_for_one_fit()
        check_results(folder, inputs, is_projection=True)
        outcome, _ = projection.run(model, data, options, progress)
        progress("step_writing")
        outputs, summary = write_results(outcome, folder, inputs, lang, figures=figures)
    show_results(outcome.summary, outputs, lang, summary if json else None)
