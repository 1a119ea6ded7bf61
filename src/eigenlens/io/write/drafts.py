"""The hidden folder in which a run writes its files, and sweeping up those that killed runs have left.

A run keeps a file in its folder locked, and the system lifts that lock however the process ends.
"""

import os
import platform
import re
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from eigenlens.signals import uninterrupted

PREFIX = ".eigenlens-draft-"
_NAME = re.compile(re.escape(PREFIX) + r"[a-z0-9_]{8}")
_LOCK = "lock"  # once it is locked, it holds the name of the run's machine
# A lock may not reach across machines, and some disks have none. Such a folder goes once it has lain untouched so long.
ABANDONED_AFTER_SECONDS = 7 * 24 * 3600


class Drafts(NamedTuple):
    new: Path  # the run's files, until they are moved into place
    old: Path  # the earlier files that make way for them, while that is being done

    @classmethod
    def within(cls, folder: Path) -> "Drafts":
        return cls(folder / "new", folder / "old")


@contextmanager
def draft_folder(parent: Path, inputs: Iterable[str | os.PathLike]) -> Iterator[Drafts]:
    """Beside the target, since a rename is atomic only within one file system. No input is swept away."""
    _sweep(parent, inputs)
    cleanup = ExitStack()
    try:
        with uninterrupted():
            folder = parent / (PREFIX + os.urandom(4).hex())
            folder.mkdir()  # on Windows, files would keep the owner-only rights of a folder from mkdtemp
            cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
            lock = cleanup.enter_context((folder / _LOCK).open("wb", buffering=0))
        if _took(lock):
            lock.write(_machine())
        drafts = Drafts.within(folder)
        drafts.new.mkdir()
        yield drafts
    finally:
        with uninterrupted():
            cleanup.close()


def _sweep(parent: Path, inputs: Iterable[str | os.PathLike]) -> None:
    with suppress(OSError):  # a folder can be writable without being readable
        for name in filter(_NAME.fullmatch, os.listdir(parent)):
            folder = parent / name
            with suppress(OSError):  # it may be another user's, or be swept by another run just now
                if _holds_only_drafts(folder, inputs) and _is_abandoned(folder):
                    shutil.rmtree(folder)


def _holds_only_drafts(folder: Path, inputs: Iterable[str | os.PathLike]) -> bool:
    drafts = Drafts.within(folder)
    if folder.is_symlink() or not set(folder.iterdir()) <= {folder / _LOCK, *drafts}:
        return False
    if any(Path(os.path.realpath(os.path.expanduser(path))).is_relative_to(folder.resolve()) for path in inputs):
        return False
    # A run that was killed while it moved its files has the only copy of some earlier results.
    return not (_has_files(drafts.old) and _has_files(drafts.new))


def _is_abandoned(folder: Path) -> bool:
    with suppress(FileNotFoundError), (folder / _LOCK).open("rb+", buffering=0) as lock:
        is_free = _took(lock)
        machine = lock.read()
        if machine and not is_free:
            return False
        if machine == _machine():
            return True
    last_touched = max(path.lstat().st_mtime for path in (folder, *folder.rglob("*")))
    return time.time() - last_touched > ABANDONED_AFTER_SECONDS


def _took(lock: BinaryIO) -> bool:
    """Lock the file until it is closed. False if it is locked already, or the disk has no locks."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _has_files(folder: Path) -> bool:
    return any(not path.is_dir() or path.is_symlink() for path in folder.rglob("*"))


def _machine() -> bytes:
    return os.fsencode(platform.node()) + b"\n"
