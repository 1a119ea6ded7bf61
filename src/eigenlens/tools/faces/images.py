"""Images from files and folders, as one array of grey levels."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.table import about, listed
from eigenlens.io.write.outputs import PathLike
from eigenlens.sources.capacity import memory_budget

SUFFIXES = {".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
# Pictures that phones take, which are to be named as unreadable rather than passed over as documents are.
OTHER_SUFFIXES = {".avif", ".heic", ".heif"}
FORMATS = ("BMP", "GIF", "JPEG", "PPM", "PNG", "TIFF", "WEBP")
# The images, and the axes of as many components in float64.
BYTES_A_PIXEL = 12
DEEP_LEVELS_A_LEVEL = np.float32(65535 / 255)
_WANTED = "Give a folder of images, with one folder inside it for each person."


class Album(NamedTuple):
    """The images of a folder."""

    images: Array  # images x height x width; bytes, unless a file is deeper
    names: list[str]  # paths within the folder
    people: list[str | None]  # the first folder of each path
    findings: tuple[Finding, ...]

    def named_people(self) -> Array:
        if loose := [name for name, person in zip(self.names, self.people, strict=True) if person is None]:
            raise InputError(f"These images are in no person's folder: {listed(loose)}. Give each person a folder.")
        return np.array(self.people)


def read_images(path: PathLike, size: tuple[int, int] | None = None) -> Album:
    """One image, or all under a folder. They must agree in size, unless a `size` (width, height) is to be fitted."""
    root = Path(path).expanduser()
    files, others = _find_images(root)
    images: dict[str, Array] = {}
    unreadable, resized, pixels = [], [], 0
    for name, file in files.items():
        try:
            images[name], was_resized = _read_grey(file, size)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            unreadable.append(name)
            continue
        if was_resized:
            resized.append(name)
        pixels += images[name].size
        if pixels * BYTES_A_PIXEL > memory_budget():
            raise InputError(f"The images in {root} are too large to fit in memory. Use --resize, such as 92x112.")
    _refuse_faults(root, unreadable, images)
    findings = [Finding("faces_other_files", about(others))] if others else []
    if size and resized:
        findings.append(Finding("faces_resized", {"count": len(resized), "width": size[0], "height": size[1]}))
    people = [name.split("/")[0] if "/" in name else None for name in files]
    return Album(np.stack(list(images.values())), list(files), people, tuple(findings))


def _find_images(root: Path) -> tuple[dict[str, Path], list[str]]:
    """The image files by their path within `root`, and the paths of the other files."""
    if not root.exists():
        raise InputError(f"{root} does not exist. {_WANTED}")
    if not root.is_dir():
        if root.suffix.lower() in (".npy", ".npz", ".csv", ".zip"):
            raise InputError(f"{root} is not an image. {_WANTED} In Python, eigenlens.Eigenfaces takes arrays.")
        return {root.name: root}, []
    files = {file.relative_to(root).as_posix(): file for file in _walk(root)}
    images = {name: file for name, file in files.items() if file.suffix.lower() in SUFFIXES | OTHER_SUFFIXES}
    if not images:
        raise InputError(f"{root} holds no images. eigenlens reads {', '.join(sorted(SUFFIXES))}.")
    return images, [name for name in files if name not in images]


def _walk(root: Path) -> Iterator[Path]:
    """Every file that is not hidden, with 2 before 10. A link back to a folder already seen is not followed."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be listed: {error.strerror}. Check its permissions.")

    seen = set()
    for folder, folders, files in os.walk(root, onerror=refuse, followlinks=True):
        seen.add(os.path.realpath(folder))
        inner = sorted((name for name in folders if not name.startswith((".", "__MACOSX"))), key=_natural)
        folders[:] = [name for name in inner if os.path.realpath(Path(folder, name)) not in seen]
        yield from (Path(folder, name) for name in sorted(files, key=_natural) if not name.startswith("."))


def _natural(name: str) -> tuple[str, str]:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(12), name), name


def _read_grey(file: Path, size: tuple[int, int] | None) -> tuple[Array, bool]:
    """The image the way up that its camera meant, on a scale of 0 to 255, and whether it was resized."""
    with warnings.catch_warnings(action="ignore"), Image.open(file, formats=FORMATS) as opened:
        image = ImageOps.exif_transpose(opened)
        deep = image.mode.startswith("I")  # 16 bits, which converting to "L" would clip
        image = image.convert("F" if deep or image.mode == "F" else "L")
    was_resized = size is not None and image.size != size
    grey = np.asarray(ImageOps.fit(image, size, Image.Resampling.LANCZOS) if size and was_resized else image)
    return grey / DEEP_LEVELS_A_LEVEL if deep else grey, was_resized


def _refuse_faults(root: Path, unreadable: list[str], images: dict[str, Array]) -> None:
    """Every file at fault at once, so that one round of mending is enough."""
    faults = []
    if unreadable:
        faults.append(f"These cannot be read as images: {listed(unreadable)}. Remove them, or save them again as PNG.")
    if len(sizes := Counter(image.shape for image in images.values())) > 1:
        (height, width), count = sizes.most_common(1)[0]
        odd = [f"{name} ({x.shape[1]}x{x.shape[0]})" for name, x in images.items() if x.shape != (height, width)]
        faults.append(
            f"{count:,} of the images are {width}x{height} pixels, but these differ: {listed(odd)}. "
            f"Remove them, or fit all to one size with --resize {width}x{height}."
        )
    if faults:
        raise InputError(f"{root}: " + "\n".join(faults))
