"""AnnData in a Zarr store, which is a folder or a zip archive of one."""

import hashlib
import re
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from eigenlens.errors import InputError, import_extra
from eigenlens.io.file import damage_reported
from eigenlens.io.formats.archives import first_member
from eigenlens.io.formats.cells.annotated import AnnDataLayout
from eigenlens.io.limits import check_expansion
from eigenlens.io.reader import WholeReader
from eigenlens.io.table import Table

_MARKS = "zarr.json", ".zgroup"  # of a group, in versions 3 and 2
_ANY_METADATA = re.compile(rb"zarr\.json|\.z(group|attrs|array)")


class ZarrReader(WholeReader):
    """A folder is opened by its mark, and messages call it by the folder's name."""

    kind = "AnnData in Zarr"

    @classmethod
    def recognises(cls, head: bytes, path: Path | None) -> bool:
        """Where an archive's members cannot be listed, the first ones must tell."""
        if not first_member(head):
            return path is not None and path.name in _MARKS
        if path and path.is_file():
            with suppress(Exception), zipfile.ZipFile(path) as archive:
                return bool(_groups_in(archive))
        return bool(_ANY_METADATA.search(head))

    def read(self) -> Table:
        if self.path.name in _MARKS:
            table = self._table_in(self.path.parent, str(Path(self.source).parent))
            return replace(table, sha256=self._digest_of(self.path.parent))
        with TemporaryDirectory() as folder, self.open() as file, zipfile.ZipFile(file) as archive:
            root = min(_groups_in(archive), key=lambda group: len(group.parts))
            members = [member for member in archive.infolist() if self._is_needed(PurePosixPath(member.filename), root)]
            sizes = sum(member.file_size for member in members), sum(member.compress_size for member in members)
            check_expansion(*sizes, self.source)
            archive.extractall(folder, members)
            return self._table_in(Path(folder, *(part for part in root.parts if part not in ("/", ".."))), self.source)

    @property
    def _parts(self) -> tuple[str, ...]:
        return "obs", "var", f"layers/{self.options.sheet}" if self.options.sheet else "X"

    def _is_needed(self, member: PurePosixPath, root: PurePosixPath) -> bool:
        is_small = _ANY_METADATA.fullmatch(member.name.encode()) or member.parent.name.endswith("_categories")
        return bool(is_small) or any(member.is_relative_to(root / part) for part in self._parts)

    def _table_in(self, folder: Path, source: str) -> Table:
        zarr = import_extra("zarr", "h5ad", f"{source} is a Zarr store. Reading it")
        with damage_reported(source, self.kind):
            # The consolidated metadata describes all of the store, and one odd type in `uns` would stop the read.
            root = zarr.open_group(folder, mode="r", use_consolidated=False)
            if not AnnDataLayout.holds(root):
                raise InputError(f"{source} is a Zarr store, but not AnnData. Save its array with numpy.save.")
            layout = AnnDataLayout(root, source, self.options.sheet)
            return layout.table(layout.whole())

    def _digest_of(self, folder: Path) -> str:
        """Of the digests of the files that were read, in the order of their names."""
        digest = hashlib.sha256()
        for part in self._parts:
            for path in sorted(filter(Path.is_file, (folder / part).rglob("*")), key=Path.as_posix):
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()


def zarr_mark(folder: Path) -> Path | None:
    """The file by which a folder is opened, if it is a Zarr store."""
    return next(filter(Path.is_file, (folder / name for name in _MARKS)), None)


def _groups_in(archive: zipfile.ZipFile) -> list[PurePosixPath]:
    return [name.parent for name in map(PurePosixPath, archive.namelist()) if name.name in _MARKS]
