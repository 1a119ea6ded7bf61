"""Folders of Parquet files: the keys in their subfolders' names, and which of their files are part of the table."""

import os
from collections.abc import Iterable
from functools import cache
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from eigenlens.errors import InputError
from eigenlens.io.cells import clean_text
from eigenlens.io.formats.parquet.delta import DELTA_LOG, delta_files

_NO_KEY = "__HIVE_DEFAULT_PARTITION__"


def is_parquet_folder(folder: Path) -> bool:
    """Unlike a 10x folder, which may have Parquet files in a subfolder."""
    if _other_table_format(folder) or (folder / DELTA_LOG).is_dir():
        return True
    return any(folder.glob("[!.]*.parquet")) or any(folder.glob("*=*/**/[!.]*.parquet"))


def partition_keys(paths: list[Path]) -> list[dict[str, str]]:
    """For each file, what folders such as site=north around it say. Each gets every key, empty where it has none."""
    found = [dict(map(_key_of, _partition_folders(path))) for path in paths]
    unknown = {name: "" for keys in found for name in keys}
    return [unknown | keys for keys in found]


def live_files(paths: list[Path], folder: Path | None = None) -> list[Path]:
    """Without those that a Delta table's log does not list. `folder` is given if these are all the files in it."""
    listed_in = cache(_listed_files)
    listed = listed_in(_absolute(folder)) if folder else None
    if listed and (absent := listed.difference(map(_absolute, paths))):
        raise InputError(f"{folder} is a Delta table whose log lists {min(absent)}, which it lacks. Copy it again.")

    def is_live(path: Path) -> bool:
        root = _absolute(path).parents[len(_partition_folders(path))]
        files = listed_in(root) if path.suffix == ".parquet" else None
        return files is None or _absolute(path) in files

    return list(filter(is_live, paths))


def _listed_files(root: Path) -> set[Path] | None:
    """None for a plain folder."""
    if name := _other_table_format(root) or (root.name == "data" and _other_table_format(root.parent)):
        raise InputError(
            f"{root} belongs to an Apache {name} table, whose files also hold rows that were changed or deleted. "
            f"Read it with a library for {name}, and save its present rows as Parquet."
        )
    return delta_files(root) if (root / DELTA_LOG).is_dir() else None


def _other_table_format(folder: Path) -> str | None:
    if (folder / ".hoodie").is_dir() or any(folder.glob(".hoodie_partition_metadata*")):
        return "Hudi"
    return "Iceberg" if any(folder.glob("metadata/*.metadata.json*")) else None


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))


def _partition_folders(path: Path) -> list[str]:
    inward: Iterable[str] = takewhile(lambda name: "=" in name[1:], reversed(_absolute(path).parent.parts))
    return list(inward)[::-1]


def _key_of(folder: str) -> tuple[str, str]:
    name, _, key = folder.partition("=")
    return clean_text(unquote(name)), "" if key == _NO_KEY else clean_text(unquote(key))
