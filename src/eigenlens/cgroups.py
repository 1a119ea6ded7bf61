"""The limits that Linux's control groups put on this process, as containers, systemd and SLURM set them.

Groups nest, and a limit binds every group beneath it, so the tightest one on the way to the root is what counts.
Elsewhere than on Linux the files are not there, and there is no limit.
"""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

ROOT = Path("/")
# Above memory.high, version 2 does not kill a process but slows it to a crawl.
MEMORY_FILES = ("memory.max", "memory.high", "memory.limit_in_bytes")
_UNIFIED = ""  # version 2 has one tree for all controllers, and lists none of them by name


class _Mount(NamedTuple):
    controllers: list[str]
    top_group: str  # a container may be shown only its own part of the tree
    folder: str


def memory_limit(root: Path = ROOT) -> int | None:
    """In bytes. `root` is where the file system starts."""
    limits = [
        limit for folder in _group_folders("memory", root) for name in MEMORY_FILES for limit in _numbers(folder / name)
    ]
    return min(limits, default=None)


def cpu_limit(root: Path = ROOT) -> int | None:
    """How many cores the quota of processor time can keep busy, rounded up."""
    cores = []
    for folder in _group_folders("cpu", root):
        version_1 = _numbers(folder / "cpu.cfs_quota_us") + _numbers(folder / "cpu.cfs_period_us")
        match _numbers(folder / "cpu.max") or version_1:
            case [quota, period]:
                cores.append(math.ceil(quota / period))
    return min(cores, default=None)


def _group_folders(controller: str, root: Path) -> Iterator[Path]:
    """The folders of this process's group and of those above it, in either version's tree."""
    own_groups = _own_groups(root)
    for mount in _mounts(controller, root):
        for tree in {controller, _UNIFIED}.intersection(mount.controllers):
            folder = root / mount.folder.lstrip("/")
            yield folder
            for name in _names_between(mount.top_group, own_groups.get(tree, "/")):
                folder = folder / name
                yield folder


def _names_between(top_group: str, group: str) -> tuple[str, ...]:
    """The way down from one group to another, or none if it does not lie beneath."""
    path = PurePosixPath(group)
    is_beneath = path.is_relative_to(top_group) and ".." not in path.parts
    return path.relative_to(top_group).parts if is_beneath else ()


def _own_groups(root: Path) -> dict[str, str]:
    """By controller, from lines such as `4:cpu,cpuacct:/slurm/job_7` and `0::/user.slice`."""
    groups = {}
    for line in _text(root / "proc/self/cgroup").splitlines():
        match line.split(":", 2):
            case [_, controllers, group]:
                groups.update(dict.fromkeys(controllers.split(","), group))
    return groups


def _mounts(controller: str, root: Path) -> list[_Mount]:
    """Where the trees are mounted, or else where they usually are."""
    mounts = []
    for line in _text(root / "proc/self/mountinfo").splitlines():
        match line.split(" "):
            case [_, _, _, top_group, folder, *_, "-", "cgroup" | "cgroup2" as kind, _, options]:
                controllers = options.split(",") if kind == "cgroup" else [_UNIFIED]
                mounts.append(_Mount(controllers, _unescaped(top_group), _unescaped(folder)))
    usual = [_Mount([_UNIFIED], "/", "/sys/fs/cgroup"), _Mount([controller], "/", f"/sys/fs/cgroup/{controller}")]
    return mounts or usual


def _unescaped(path: str) -> str:
    """The table of mounts writes a space or a backslash in octal."""
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), path)


def _numbers(path: Path) -> list[int]:
    """The positive numbers in a file. That leaves out `max` and -1, which both mean no limit."""
    return [int(word) for word in _text(path).split() if word.isdecimal() and int(word) > 0]


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
