"""The pieces that the jobs of `bench_features.py` are made of."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import feature_peers as peers
import numpy as np
import pandas as pd
from harness import power_law

import eigenlens
from eigenlens.io.write.csv import write_csv
from eigenlens.options import flag

SKLEARN, SCRIPT = "scikit-learn", "pandas+sklearn"


class Shape(NamedTuple):
    n: int  # rows, images or ratings
    p: int  # columns, pixels or items
    k: int  # components, classes or batches
    seed: int = 0
    decay: float = 1.0
    dtype: type = np.float64

    def __str__(self) -> str:
        notes = [f"k={self.k}"] * bool(self.k) + ["flat"] * (not self.decay) + ["float32"] * (self.dtype is np.float32)
        return ", ".join([f"{self.n:,} x {self.p:,}", *notes])

    def table(self) -> np.ndarray:
        return power_law(self.n, self.p, self.dtype, self.decay, self.seed)


class Cost(NamedTuple):
    seconds: float
    megabytes: float | None


class Measured(NamedTuple):
    """A contender that times itself."""

    cost: Callable[[], Cost]


class Job(NamedTuple):
    """Each contender is a function, the words of a command, or `Measured`."""

    name: str
    ours: Any
    peer: str = ""
    theirs: Any = None


def framed(table: np.ndarray, groups: np.ndarray | None = None) -> pd.DataFrame:
    groups = np.arange(len(table)) % 3 if groups is None else groups
    return pd.DataFrame(table).add_prefix("x").assign(group=np.char.add("g", groups.astype(str)))


def as_csv(frame: pd.DataFrame, path: Path) -> Path:
    columns = {
        name: cells.round(7).to_numpy() if cells.dtype.kind == "f" else cells.tolist() for name, cells in frame.items()
    }
    write_csv(path, [{"sample": [f"s{i}" for i in range(len(frame))], **columns}])
    return path


def command(folder: Path, *words: Any) -> list[Any]:
    return [sys.executable, "-m", "eigenlens", *words, "-o", folder / "out"]


def as_flags(options: dict[str, Any]) -> list[Any]:
    return [
        word for name, value in options.items() for word in ([flag(name)] if value is True else [flag(name), value])
    ]


@cache
def has_r_package(name: str) -> bool:
    check = f"quit(status = !nzchar(system.file(package = '{name}')))"
    return bool(shutil.which("Rscript")) and subprocess.run(["Rscript", "-e", check]).returncode == 0


def script(name: str, path: Path, last: Any) -> list[Any]:
    return [sys.executable, peers.__file__, name, path, path.with_name("theirs.csv"), last]


def called(ours: Any, peer: str, theirs: Any, *calls: tuple[Any, ...]) -> Iterator[Job]:
    """Each call is its name, which starts with the method's, and the arguments. Both are fitted by the first."""
    for number, (name, *arguments) in enumerate(calls):
        method = name.split(",")[0]
        mine, others = (getattr(model, method, None) for model in (ours, theirs))
        job = Job(name, partial(mine, *arguments), peer, others and partial(others, *arguments))
        yield job
        if not number:  # the job may have been left out
            for model, fit in (ours, job.ours), (theirs, job.theirs):
                if fit and not any(name.endswith("_") for name in vars(model)):
                    fit()


def analysed(
    frame: pd.DataFrame, folder: Path, k: int, like: str | None, peer: str = SCRIPT, **options: Any
) -> Iterator[Job]:
    """`analyze` and the command, beside the peer script called `like`."""
    options = {"k": k, "scale": "unit", "samples_in": "rows"} | options
    options = {name: value for name, value in options.items() if value is not None}
    yield Job(
        "analyze", partial(eigenlens.analyze, frame, **options), peer, like and partial(peers.analysed, like, frame, k)
    )
    path = as_csv(frame, folder / "table.csv")
    yield Job("command", command(folder, path, *as_flags(options)), peer, like and script(like, path, k))
