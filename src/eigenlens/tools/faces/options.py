"""The options of `eigenlens faces`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from eigenlens.errors import InputError
from eigenlens.options import OptionGroup, option


def _width_and_height(given: object) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"([1-9]\d{0,3})\s*[xX×*,]\s*([1-9]\d{0,3})", str(given).strip())):
        raise InputError(f"--resize is {given!r}. Give a width and a height under 10,000 pixels, such as 92x112.")
    return int(sides[1]), int(sides[2])


@dataclass(frozen=True, kw_only=True)
class FaceOptions(OptionGroup):
    k: int | None = option(None, "How many eigenfaces; 40 by default.", alias="components")
    method: Literal["eigen", "fisher", "auto"] | None = option(
        None, "eigen (the default), fisher for Fisherfaces, or auto to choose it, -k and --metric by cross-validation."
    )
    metric: Literal["euclidean", "cosine"] | None = option(None, "The distance between faces; euclidean by default.")
    false_accept: float | None = option(
        None, "The share of strangers that may pass as known. By default it equals the share of known faces rejected."
    )
    resize: tuple[int, int] | None = option(
        None, "Crop and scale every image to WIDTHxHEIGHT, such as 92x112.", check=_width_and_height
    )
    model: Path | None = option(None, "The model.npz of an earlier run.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.false_accept is not None and not 0 < self.false_accept < 1:
            raise InputError(f"--false-accept is {self.false_accept:g}. Give a share between 0 and 1, such as 0.05.")
        if self.model and self.chosen().keys() & {"k", "method", "metric", "false_accept"}:
            raise InputError(
                "With --model nothing is fitted, so -k, --method, --metric and --false-accept do not apply."
            )
