"""The command and the Python call that repeat a job, when run in the folder that has its files."""

import json
from pathlib import Path

from eigenlens.app.form import offered
from eigenlens.app.job import Job
from eigenlens.language import language
from eigenlens.options import Options, command_text, default_folder
from eigenlens.options.repeat import EXAMPLE


def command(job: Job) -> str:
    line = command_text(None, {"data": EXAMPLE if job.is_example else job.data}, Options.from_keywords(job.keywords))
    return line if job.lang == language() else f"{line} --lang {job.lang}"


def python_call(job: Job) -> str:
    keywords = _keywords(job)
    data = "eigenlens.example_path()" if job.is_example else _literal(Path(job.data).name)
    listed = [data, *(f"{name}={_literal(value)}" for name, value in keywords.items())]
    arguments = "\n" + "".join(f"    {argument},\n" for argument in listed) if keywords else data
    folder = _literal(default_folder(job.data).name) + (", xlsx=True" if keywords.get("xlsx") else "")
    return f"import eigenlens\n\nanalysis = eigenlens.analyze({arguments})\nanalysis.write({folder})"


def _keywords(job: Job) -> dict[str, object]:
    """Those that differ from their defaults."""
    chosen = Options.from_keywords(job.keywords).chosen()
    keywords = {name: value for name, value in job.keywords.items() if name in chosen}
    keywords |= {name: Path(str(value)).name for name, value in keywords.items() if offered()[name].kind is Path}
    if "k" in keywords:
        keywords["k"] = chosen["k"]  # as a number, where it is one
    return keywords if job.lang == language() else keywords | {"lang": job.lang}


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | list) else repr(value)
