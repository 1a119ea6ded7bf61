"""A Delta table's log. The folder keeps the files of earlier versions too, and only the log tells them apart."""

import json
import os
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from eigenlens.errors import InputError
from eigenlens.io.file import damage_reported

DELTA_LOG = "_delta_log"
# With these the live files still hold just the table's rows, unless the log shows the feature in use.
_HARMLESS_FEATURES = {"columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck"}


def delta_files(root: Path) -> set[Path]:
    """Those of the latest version."""
    commits = sorted((root / DELTA_LOG).glob("[0-9]" * 20 + ".json"))
    if not commits or [int(commit.stem) for commit in commits] != list(range(len(commits))):
        raise _unsupported(root, "whose log no longer goes back to its start")
    live: dict[str, dict[str, Any]] = {}
    settings: dict[str, dict[str, Any]] = {"metaData": {}, "protocol": {}}
    for commit in commits:
        with damage_reported(str(commit), "a Delta table's log"), commit.open("rb") as lines:
            actions = [json.loads(line) for line in lines if line.strip()]
            # A commit may remove a file and add it again, in either order.
            for removed in (action["remove"] for action in actions if action.get("remove")):
                live.pop(unquote(removed["path"]), None)
            live |= {unquote(action["add"]["path"]): action["add"] for action in actions if action.get("add")}
            settings |= {name: dict(action[name]) for action in actions for name in settings if action.get(name)}
    with damage_reported(str(root / DELTA_LOG), "a Delta table's log"):
        _require_plain_files(root, live, settings)
    return {Path(os.path.normpath(root / name)) for name in live}


def _require_plain_files(root: Path, live: dict[str, dict[str, Any]], settings: dict[str, dict[str, Any]]) -> None:
    if any(added.get("deletionVector") for added in live.values()):
        raise _unsupported(root, "with deletion vectors")
    if (settings["metaData"].get("configuration") or {}).get("delta.columnMapping.mode", "none") != "none":
        raise _unsupported(root, "with column mapping")
    if unknown := set(settings["protocol"].get("readerFeatures") or ()) - _HARMLESS_FEATURES:
        raise _unsupported(root, f"with the feature {min(unknown)}")
    for name, added in live.items():
        if "://" in name or name.startswith(("/", "file:", "../")):
            raise _unsupported(root, "with files outside its folder")
        if len(added.get("partitionValues") or ()) != name.count("/"):
            raise _unsupported(root, "whose folders are not named after its partitions")


def _unsupported(root: Path, why: str) -> InputError:
    return InputError(
        f"{root} is a Delta table {why}, which cannot be read here. "
        "Read it with deltalake, Polars or Spark, and save its present rows as Parquet."
    )
