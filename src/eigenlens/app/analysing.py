"""One job in the worker: the command's analysis, and what the page shows of it."""

import os
import tempfile
import traceback
import zipfile
from dataclasses import replace
from pathlib import Path

from eigenlens.analysis.parts.base import View
from eigenlens.analysis.run import run
from eigenlens.analysis.summary import Summary
from eigenlens.app import repeating
from eigenlens.app.answers import answers_to_error, answers_to_finding
from eigenlens.app.job import Job, Reply
from eigenlens.app.preview import Preview
from eigenlens.app.shelf import Shelf
from eigenlens.errors import InputError
from eigenlens.io.reading import reading_files_with
from eigenlens.options import FileOptions, Options, default_folder
from eigenlens.progress import Progress
from eigenlens.report.cloud import Cloud
from eigenlens.report.result import Result


class Analyst:
    def __init__(self, progress: Progress) -> None:
        self._progress, self._shelf = progress, Shelf()
        self._latest: tuple[Job, Result[View]] | None = None  # so that a download need not fit again

    def do(self, job: Job) -> Reply:
        """No failure ends the worker."""
        preview = Preview(job.data, self._shelf)
        try:
            os.chdir(job.folder)  # messages and findings then name the files as the user does
            return self._packed(job, job.archive, preview) if job.archive else self._shown(job, preview)
        except InputError as error:
            message = str(error).replace(job.data, Path(job.data).name)
        except MemoryError:
            message = "The memory ran out. Ask for fewer features with --top-variable, or set --memory."
        except Exception as error:
            traceback.print_exc()
            message = f"The analysis failed with {type(error).__name__}. The terminal has the details."
        answers = [answer.json() for answer in answers_to_error(message, job.keywords, preview.labels)]
        return Reply(error=message, content={**preview.described(_file_options(job), None), "answers": answers})

    def _analysed(self, job: Job, preview: Preview) -> tuple[Summary, Result[View]]:
        self._latest = None
        options = Options.from_keywords({**job.keywords, "lang": job.lang})
        with reading_files_with(preview.read):
            summary, model = run(job.data, options, self._progress, preview.opened)
        summary = replace(summary, methods=replace(summary.methods, command=repeating.command(job)))
        self._latest = replace(job, archive=None), summary.result(job.lang, model)
        return summary, self._latest[1]

    def _shown(self, job: Job, preview: Preview) -> Reply:
        summary, result = self._analysed(job, preview)
        self._progress("step_writing")
        questions = [
            {
                "message": finding.message(job.lang),
                "answers": [answer.json() for answer in answers_to_finding(finding, job.keywords, summary.data.labels)],
            }
            for finding in summary.all_findings
            if finding.level == "problem"
        ]
        content = {
            **preview.described(_file_options(job), summary.data),
            "k": int(summary.variance.n_components),
            "questions": questions,
            "shortened": _shortened_ids(result.say.cloud),
            "is_sampled": len(result.say.cloud.rows) < summary.scores.n_total,
            "command": summary.methods.command,
            "python": repeating.python_call(job),
        }
        return Reply(content=content, report=result.page())

    def _packed(self, job: Job, archive: Path, preview: Preview) -> Reply:
        if self._latest and self._latest[0] == replace(job, archive=None):
            result = self._latest[1]
        else:
            _, result = self._analysed(job, preview)
        self._progress("step_writing")
        name = default_folder(job.data).name
        with tempfile.TemporaryDirectory() as folder:
            written = result.write(folder, xlsx=bool(job.keywords.get("xlsx")))
            with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
                for file in written.names:
                    packed.write(written.folder / file, f"{name}/{file}")
        return Reply(content={"name": f"{name}.zip"})


def _file_options(job: Job) -> FileOptions:
    try:
        return Options.from_keywords(job.keywords)
    except InputError:
        return FileOptions()


def _shortened_ids(cloud: Cloud) -> list[dict[str, object]]:
    """The points that the chart names by part of their id. Their scores tell apart those that share that part."""
    if cloud.ids is None or not len(cloud.values):
        return []
    return [
        {"shown": shown, "id": str(cloud.ids[row]), "scores": cloud.values[row].tolist()}
        for row, shown in zip(cloud.rows.tolist(), cloud.drawn_ids, strict=True)
        if shown != str(cloud.ids[row])
    ]
