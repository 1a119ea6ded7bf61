"""Embeddings from whatever the caller has: a .npy file of any size, any other table, or data in memory."""

from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.outputs import PathLike
from eigenlens.methods.compress_vectors import Vectors

MAPPED_BYTES = 32_000_000


def read_vectors(data: Any, name: str, columns: list[str] | None = None) -> tuple[Vectors, tuple[Finding, ...]]:
    """`name` serves in errors where the data has none. `columns` are picked where the data has names."""
    if not isinstance(data, PathLike):
        return Vectors.of(data, name, columns), ()
    path = Path(data).expanduser()
    if path.suffix.lower() == ".npy":
        return _mapped(path), ()
    from eigenlens.analysis.dataset import ReadOptions, load_dataset

    dataset = load_dataset(data, ReadOptions(samples_in="rows", features=columns))
    vectors = Vectors.of(dataset.values, path.name)
    return Vectors(vectors.fetch, vectors.shape, vectors.stored, path.name, dataset.feature_names), dataset.findings


def _mapped(path: Path) -> Vectors:
    """Each read maps the file anew, since pages that stay mapped would count as the process's memory."""
    try:
        layout, version = np.lib.format.open_memmap(path, mode="r"), _version(path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}. Check the path.") from error
    except (ValueError, EOFError) as error:
        raise InputError(
            f"{path} is cut short, or is not an array of numbers ({error}). Save it again with numpy.save."
        ) from error
    shape, dtype, offset, order = layout.shape, layout.dtype, layout.offset, "F" if np.isfortran(layout) else "C"
    if len(shape) != 2 or 0 in shape or dtype.kind not in "biuf":
        raise InputError(f"{path} holds {dtype} of shape {shape}. Give real numbers, with one vector in each row.")
    height, whole_path = max(1, MAPPED_BYTES // (shape[1] * dtype.itemsize)), path.absolute()

    def mapped() -> Array:
        if _version(whole_path) != version:
            raise InputError(
                f"{path} has changed since it was first read. Let it be written in full, then start again."
            )
        return np.memmap(whole_path, dtype, "r", offset, shape, order)  # type: ignore[call-overload]

    def fetch(rows: slice | Array) -> Array:
        if isinstance(rows, slice):
            return np.array(mapped()[rows], order="C")
        return np.concatenate([mapped()[part] for part in np.split(rows, np.flatnonzero(np.diff(rows // height)) + 1)])

    return Vectors(fetch, (shape[0], shape[1]), dtype, path.name)


def _version(path: Path) -> tuple[int, int] | None:
    status = path.stat() if path.exists() else None
    return status and (status.st_size, status.st_mtime_ns)
