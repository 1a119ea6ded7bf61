"""The model file: a NumPy .npz archive of plain arrays, with a JSON manifest and no pickle."""

import json
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.io.model_file.kinds import UnknownKind
from eigenlens.io.model_file.migrations import FORMAT_VERSION, migrate
from eigenlens.io.model_file.tree import flatten, rebuild
from eigenlens.io.write.outputs import replacing
from eigenlens.version import __version__

FORMAT = "eigenlens-model"
# Files are written uncompressed. This leaves room for one that was zipped again, and none for a bomb.
MAX_EXPANSION = 200


def save(model: object, path: str | os.PathLike[str]) -> None:
    """Write `model` under exactly this name. An earlier file stays whole until the new one is complete."""
    arrays: dict[str, Array] = {}
    tree = flatten(model, arrays)
    manifest = {"format": FORMAT, "format_version": FORMAT_VERSION, "written_by": __version__, "model": tree}
    arrays["manifest"] = np.frombuffer(json.dumps(manifest, allow_nan=False).encode(), np.uint8)
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def load(path: str | os.PathLike[str]) -> Any:
    """The model that `save` wrote."""
    path = Path(path)
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Give the path of a saved model.npz.") from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            return _model_in(archive, path)
    except InputError:
        raise
    except UnknownKind as error:
        raise InputError(
            f"{path} holds a model of kind {error}, which eigenlens {__version__} does not have. Upgrade eigenlens."
        ) from error
    except ImportError as error:
        raise InputError(f"{path} holds a model that needs {error.name}. Install it and try again.") from error
    except Exception as error:  # zipfile, NumPy, JSON and the constructors each fail in their own ways
        raise InputError(
            f"{path} is damaged or is not an eigenlens model ({error}). Copy it again, or fit and save the model anew."
        ) from error


def _model_in(archive: zipfile.ZipFile, path: Path) -> object:
    if "manifest.npy" not in archive.namelist():
        raise InputError(f"{path} is not an eigenlens model: it has no manifest. Give the model.npz of an analysis.")
    if sum(member.file_size for member in archive.infolist()) > MAX_EXPANSION * path.stat().st_size:
        raise ValueError(f"it unpacks to over {MAX_EXPANSION} times its size")
    manifest = json.loads(_array(archive, "manifest.npy").tobytes())
    if manifest["format"] != FORMAT:
        raise ValueError("its manifest is of another program")
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has model format {manifest['format_version']}, written by eigenlens {manifest['written_by']}; "
            f"this eigenlens {__version__} reads up to format {FORMAT_VERSION}. Upgrade eigenlens."
        )
    arrays = {name.removesuffix(".npy"): _array(archive, name) for name in archive.namelist()}
    if "kind" not in manifest["model"]:
        raise ValueError("it holds no model")
    return rebuild(migrate(manifest["model"], manifest["format_version"]), arrays)


def _array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # the checksum is verified only on reaching the end
            raise ValueError(f"{name} is longer than its header says")
    return array
