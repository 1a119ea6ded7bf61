"""The course that the commands of faces, recommend and compress all take."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from eigenlens.cli.process import plan_for_one_fit
from eigenlens.cli.terminal import steps
from eigenlens.findings import Language
from eigenlens.language import language
from eigenlens.options import OptionGroup, input_paths
from eigenlens.progress import Progress
from eigenlens.report.part import Say
from eigenlens.report.result import Result, check_folder

Data = TypeVar("Data", str, Path)
Chosen = TypeVar("Chosen", bound=OptionGroup)


def run_tool(
    job: Callable[[Data, Chosen, Say, Progress], Result[Say]],
    data: Data,
    options: Chosen,
    *,
    folder: Path,
    files: Iterable[str],
    lang: Language | None,
    json: bool,
) -> None:
    """Check that the folder can take the `files` before any long work, then run the job, write it and show it."""
    say = Say(language(lang))
    with steps(say.lang) as progress:
        progress("step_reading")
        plan_for_one_fit()
        check_folder(folder, input_paths(data, options), files)
        result = job(data, options, say, progress)
        progress("step_writing")
        written = result.write(folder)
    result.show(written, as_json=json)
