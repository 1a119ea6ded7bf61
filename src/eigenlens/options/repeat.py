"""What a run was given: the files that it reads, the folder named after them, and the line that repeats it."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from eigenlens.options.declaration import Declaration, OptionGroup, flag
from eigenlens.options.pasting import to_paste, typed
from eigenlens.options.run import Options, every_declaration

EXAMPLE = Path(__file__).parents[1] / "examples" / "penguins.csv"
# How a file is laid out, which a model does not record. It does record the key, the pivot and the codes for gaps.
LAYOUT = ("samples_in", "sheet", "header", "delimiter", "decimal", "encoding", "cube", "keep_totals")
_LISTS_OF_IDS = ("exclude_rows", "supplementary_rows")  # too long to repeat the flag for each


def input_paths(data: object, options: OptionGroup) -> list[Path]:
    """The files that a run reads, and so must never write."""
    tables = (data, *_tables_among(options).values())
    return [Path(table).expanduser().absolute() for table in tables if isinstance(table, str | os.PathLike)]


def default_folder(data: str | Path, suffix: str = "pca") -> Path:
    """In the current folder: data/wine.csv.gz gives wine_pca."""
    name = "stdin" if str(data) == "-" else Path(data).resolve().name
    stem = Path(name.removesuffix(".gz")).stem.replace("*", "").replace("?", "")
    return Path(f"{stem or 'data'}_{suffix}")


def command_text(subcommand: str | None, arguments: Mapping[str, object], options: OptionGroup) -> str:
    """How to repeat a run: as a command if all its tables came from files, and otherwise as Python.

    `arguments` are the positional ones, such as `{"data": data}`. Files are named without their folders, which are
    not for a report's readers.
    """
    declarations, given = _declarations_of(options), options.chosen()
    chosen = {name: given[name] for name in declarations if name in given and name != "lang"}
    tables = {**arguments, **_tables_among(options)}
    files = {name: Path(table).name for name, table in tables.items() if isinstance(table, str | os.PathLike)}
    values = {**arguments, **chosen, **files}
    if variables := tables.keys() - files.keys():
        code = {name: name if name in variables else repr(value) for name, value in values.items()}
        listed = [code[name] for name in arguments] + [f"{name}={code[name]}" for name in chosen]
        return f"eigenlens.{subcommand or 'analyze'}({', '.join(listed)})"
    words = ["eigenlens", subcommand] if subcommand else ["eigenlens"]
    is_example = not subcommand and Path(str(arguments.get("data"))) == EXAMPLE  # it is in no folder of the user's
    words += ["--example"] if is_example else [_as_argument(files[name], subcommand) for name in arguments]
    return " ".join([typed(words), *(_typed_option(declarations[name], values[name]) for name in chosen)])


def layout_words(options: OptionGroup, names: Iterable[str] = LAYOUT) -> tuple[str, ...]:
    """The options, as typed, that read a new file laid out like this run's. Its sample sheet is a new one too."""
    declarations, given = _declarations_of(options), options.chosen()
    words = [word for name in names if name in given for word in _words(declarations[name], given[name])]
    if "samples" in given:
        words += [flag("samples"), named_like(given["samples"], "new_samples")]
    return tuple(words)


def named_like(data: object, stem: str = "new") -> str:
    """A name for another file of the same format: new.vcf.gz for cohort.vcf.gz."""
    name = Path(data).name if isinstance(data, str | os.PathLike) else ""
    ending = re.search(r"\.[A-Za-z]\w{1,7}?(\.(gz|bz2|xz|zst))?$", name)
    return stem + (ending[0] if ending else ".csv")


def _declarations_of(options: OptionGroup) -> Mapping[str, Declaration]:
    """A run's options include its method's. Any other group, such as a tool's, has only its own."""
    return every_declaration() if isinstance(options, Options) else options.declarations()


def _tables_among(options: OptionGroup) -> dict[str, object]:
    """The options that were given a table, or the path of one."""
    paths = {name for name, declaration in _declarations_of(options).items() if declaration.kind is Path}
    return {name: value for name, value in options.chosen().items() if name in paths}


def _as_argument(name: str, subcommand: str | None) -> str:
    """With a path where it could be taken for an option or a subcommand."""
    is_unclear = re.fullmatch(r"-.+", name) or (not subcommand and re.fullmatch("[a-z]+", name))
    return f"./{name}" if is_unclear else name


def _typed_option(declaration: Declaration, value: object) -> str:
    if declaration.name in _LISTS_OF_IDS and isinstance(value, tuple):
        return to_paste(flag(declaration.name), value)
    if isinstance(value, bool):
        return typed(_words(declaration, value))
    return " ".join(to_paste(flag(declaration.name), [text]) for text in _value_texts(declaration, value))


def _words(declaration: Declaration, value: object) -> list[str]:
    """One option as it is typed on a command line."""
    name = declaration.name
    if isinstance(value, bool):
        return [flag(name if value else f"no_{name}")]
    return [word for text in _value_texts(declaration, value) for word in (flag(name), text)]


def _value_texts(declaration: Declaration, value: object) -> list[str]:
    """One for each time that the flag is given."""
    if not isinstance(value, tuple):
        return [str(value)]
    return list(value) if declaration.repeats else [",".join(map(str, value)) or "none"]
