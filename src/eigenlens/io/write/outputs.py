"""Files that appear whole or not at all, and never in place of an input."""

import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from eigenlens.errors import InputError
from eigenlens.io.write.drafts import Drafts, draft_folder
from eigenlens.signals import uninterrupted, unwinding_before_ending

PathLike = str | os.PathLike
_IN_USE = 32, 33  # Windows' codes for a file that is open or locked elsewhere


@contextmanager
def replacing(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """A draft path that takes the place of `path` if the block ends without an error."""
    target, inputs = Path(os.path.realpath(Path(path).expanduser())), list(inputs)
    if is_among(target, inputs):
        raise InputError(f"{path} is an input of this run, and would be overwritten. Choose another name.")
    with unwinding_before_ending(), _writing(path), draft_folder(target.parent, inputs) as drafts:
        yield drafts.new / target.name
        _flush(drafts.new / target.name)
        os.replace(drafts.new / target.name, target)


class Outputs:
    """The files of one run. They stay drafts until all are complete."""

    def __init__(self, folder: Path, drafts: Drafts, inputs: Iterable[PathLike]) -> None:
        self.folder = folder
        self._drafts = drafts
        self._inputs = list(inputs)
        self._stale: list[str] = []
        self.names: list[str] = []

    def path(self, name: str) -> Path:
        """Where to write the file `name`, which may lie in a subfolder such as figures/."""
        self.check(name)
        if name not in self.names:
            self.names.append(name)
        draft = self._drafts.new / name
        draft.parent.mkdir(parents=True, exist_ok=True)
        return draft

    def check(self, *names: str) -> None:
        """Refuse names that cannot be written."""
        for name in names:
            if is_among(self.folder / name, self._inputs):
                raise InputError(
                    f"{self.folder / name} is an input of this run, and the results would overwrite it. "
                    "Choose another folder with -o."
                )
            if (self.folder / name).is_dir():
                raise InputError(f"{self.folder / name} is a folder, so the file cannot be written. Use another -o.")

    def text(self, name: str, text: str) -> None:
        write_text(self.path(name), text)

    def retire(self, earlier: Mapping[str, int]) -> None:
        """On success, remove these files of an earlier run, unless their `checksum` shows a change since."""
        inside = self.folder.resolve()
        self._stale += [
            name
            for name, expected in earlier.items()
            if name not in self.names
            and os.path.isfile(path := self.folder / name)
            and path.resolve().is_relative_to(inside)
            and not is_among(path, self._inputs)
            and checksum(path) == expected
        ]

    def _publish(self) -> None:
        for name in self.names:
            _flush(self._drafts.new / name)
        old = [name for name in dict.fromkeys([*self._stale, *self.names]) if os.path.lexists(self.folder / name)]
        moves = [(self.folder / name, self._drafts.old / name) for name in old]
        moves += [(self._drafts.new / name, self.folder / name) for name in self.names]
        with uninterrupted():
            _move_all_or_none(moves)
        for emptied in {(self.folder / name).parent for name in self._stale} - {self.folder}:
            with suppress(OSError):
                emptied.rmdir()


@contextmanager
def output_folder(folder: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Outputs]:
    """Collect a run's files, and put them all in `folder` if the block ends without an error."""
    folder, inputs = Path(folder).expanduser(), list(inputs)
    with unwinding_before_ending(), _writing(folder), _created(folder), draft_folder(folder, inputs) as drafts:
        outputs = Outputs(folder, drafts, inputs)
        yield outputs
        outputs._publish()


@contextmanager
def _created(folder: Path) -> Iterator[None]:
    """The folder and its parents exist within the block. Those that were made for it go again if they stay empty."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and results go in a folder. Name a folder with -o.")
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        for path in created:
            with suppress(OSError):  # only an empty folder goes
                path.rmdir()


def write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", errors="backslashreplace")


def checksum(path: Path) -> int:
    value = 0
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            value = zlib.crc32(piece, value)
    return value


def is_among(path: Path, inputs: Iterable[PathLike]) -> bool:
    """By identity and not by name, so that links and other spellings count."""
    sources = filter(os.path.exists, map(os.path.expanduser, inputs))
    return os.path.exists(path) and any(_is_same_file(path, source) for source in sources)


def _is_same_file(path: Path, other: PathLike) -> bool:
    """A network drive may give every file the number 0."""
    if os.stat(path).st_ino:
        return path.samefile(other)
    return os.path.normcase(os.path.realpath(path)) == os.path.normcase(os.path.realpath(other))


@contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if getattr(error, "winerror", None) in _IN_USE:
            raise InputError(
                f"{error.filename} is open in another program, such as Excel. Earlier results are unchanged. "
                "Close it, or choose another folder with -o."
            ) from error
        raise InputError(
            f"{path} cannot be written: {error.strerror or error}. Earlier results are unchanged. "
            "Choose another place, or check its free space and permissions."
        ) from error


def _move_all_or_none(moves: list[tuple[Path, Path]]) -> None:
    """Undone on failure, as when Excel holds one of the files open on Windows."""
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            os.replace(source, target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            os.replace(target, source)
        raise


def _flush(path: Path) -> None:
    # A full disk or quota may show only here, and must show before the earlier file is gone.
    with path.open("rb+") as file:
        os.fsync(file.fileno())
