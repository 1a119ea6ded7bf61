"""The only files that the app reads: those that were uploaded, the one named at the start, and the example."""

import os
import re
import shutil
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from eigenlens.errors import InputError

UPLOAD_LIMIT = 2_000_000_000  # bytes, of the files of one analysis together
LONGEST_NAME = 255  # bytes

# A path, a control character, a name that Windows keeps for a device, or what reading takes for a home or a pipe.
_NO_FILE_NAME = re.compile(r"[/\\:\x00-\x1f]|^~|^[. ]*$|^-$|^(con|prn|aux|nul|com\d|lpt\d)$", re.IGNORECASE)
_LEADS_A_SET = re.compile(r"\.(bed|pgen|mtx(\.gz)?)$", re.IGNORECASE)
_FOLLOWS_IN_A_SET = re.compile(r"\.(bim|fam|pvar|psam|log|tbi|csi)$|(barcodes|features|genes)\.tsv(\.gz)?$")


class TooLarge(InputError):
    """More than the server takes."""


@dataclass
class Drop:
    """Files that are analysed together. They lie in one folder under their own names, as messages should give them."""

    id: str
    folder: Path
    sizes: dict[str, int] = field(default_factory=dict)  # of the uploads that arrived whole
    in_place: Path | None = None  # data that is read where it lies
    is_example: bool = False

    @property
    def names(self) -> list[str]:
        return [self.in_place.name, *self.sizes] if self.in_place else list(self.sizes)

    def path_of(self, name: object) -> str:
        """As it is opened from inside the folder."""
        if self.in_place and name == self.in_place.name:
            return str(self.in_place)
        if not isinstance(name, str) or name not in self.sizes:
            raise InputError(f"{name} was not uploaded. Drop it on the page.")
        return name

    def described(self) -> dict[str, object]:
        """With a guess at which file is the data and which a sample sheet."""
        largest_first = sorted(self.sizes, key=lambda name: -self.sizes[name])
        leaders = list(filter(_LEADS_A_SET.search, largest_first))
        data = self.in_place.name if self.in_place else next(iter(leaders or largest_first), None)
        others = [name for name in largest_first if name != data and not (leaders and _FOLLOWS_IN_A_SET.search(name))]
        return {"drop": self.id, "files": self.names, "data": data, "sheet": others[0] if len(others) == 1 else None}


class Uploads:
    def __init__(self, folder: Path, limit: int = UPLOAD_LIMIT) -> None:
        self.folder, self.limit = folder, limit
        self._drops: dict[str, Drop] = {}
        self._numbers = count(1)

    def new(self, in_place: Path | None = None, *, is_example: bool = False) -> Drop:
        number = str(next(self._numbers))
        drop = self._drops[number] = Drop(number, self.folder / number, in_place=in_place, is_example=is_example)
        drop.folder.mkdir()
        return drop

    def like(self, earlier: Drop, but_for: object) -> Drop:
        """A drop to add a file to. The earlier one stays as it is, so that its results can still be made."""
        drop = self.new(earlier.in_place, is_example=earlier.is_example)
        drop.sizes = {name: size for name, size in earlier.sizes.items() if name != but_for}
        for name in drop.sizes:
            try:
                os.link(earlier.folder / name, drop.folder / name)
            except OSError:  # a disk without hard links
                shutil.copyfile(earlier.folder / name, drop.folder / name)
        return drop

    def find(self, number: object) -> Drop:
        if str(number) not in self._drops:
            raise InputError("The app no longer has these files. Drop them on the page again.")
        return self._drops[str(number)]

    async def receive(self, drop: Drop, name: str, chunks: AsyncIterator[bytes]) -> None:
        """Write an upload as it arrives. One that fails leaves nothing."""
        if _NO_FILE_NAME.search(name) or len(name.encode()) > LONGEST_NAME:
            raise InputError(f"A file cannot be called {name} here. Rename it.")
        path = drop.folder / name
        if name in drop.names or path.exists():
            raise InputError(f"Two of the files are called {name}. Rename one.")
        size = 0
        try:
            with path.open("xb") as file:
                async for chunk in chunks:
                    size += len(chunk)
                    if size + sum(drop.sizes.values()) > self.limit:
                        raise TooLarge(
                            f"{name} is over the upload limit of {self.limit / 1e9:g} GB. "
                            "Name it when you start: eigenlens app FILE."
                        )
                    file.write(chunk)
            drop.sizes[name] = size
        except OSError as error:
            raise InputError(f"{name} could not be stored: {error.strerror}. Check the temporary folder.") from error
        finally:
            if name not in drop.sizes:
                path.unlink(missing_ok=True)
