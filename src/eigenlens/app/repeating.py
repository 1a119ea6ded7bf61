"""The command and the Python call that repeat a job, when run in the folder that has its files."""

import json
from pathlib import Path

from eigenlens.app.form import offered
from eigenlens.app.job import Job
from eigenlens.catalogue import SUBCOMMANDS
from eigenlens.data.infer.guess import to_paste
from eigenlens.language import language
from eigenlens.options import Options, flag

_LISTS_OF_IDS = ("exclude_rows", "supplementary_rows")  # too long to repeat the flag for each


def command(job: Job) -> str:
    name = Path(job.data).name
    needs_path = name in SUBCOMMANDS or name.startswith("-")
    words = ["eigenlens --example" if job.is_example else to_paste("eigenlens", [f"./{name}" if needs_path else name])]
    for option, value in _keywords(job).items():
        if isinstance(value, bool):
            words.append(flag(option if value else f"no_{option}"))
        elif isinstance(value, list) and option in _LISTS_OF_IDS:
            words.append(to_paste(flag(option), value))
        else:
            words += [to_paste(flag(option), [str(item)]) for item in (value if isinstance(value, list) else [value])]
    return " ".join(words)


def python_call(job: Job) -> str:
    keywords = _keywords(job)
    data = "eigenlens.example_path()" if job.is_example else _literal(Path(job.data).name)
    listed = [data, *(f"{name}={_literal(value)}" for name, value in keywords.items())]
    arguments = "\n" + "".join(f"    {argument},\n" for argument in listed) if keywords else data
    folder = _literal(results_name(job.data)) + (", xlsx=True" if keywords.get("xlsx") else "")
    return f"import eigenlens\n\nanalysis = eigenlens.analyze({arguments})\nanalysis.write({folder})"


def results_name(data: str) -> str:
    return Path(data.removesuffix(".gz")).stem + "_pca"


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
