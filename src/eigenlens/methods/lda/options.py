"""The options of `--method lda`."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from eigenlens.errors import InputError
from eigenlens.options import OptionGroup, option


def _share_or_auto(given: object) -> float | str | None:
    if given is None:
        return None
    text = str(given)
    if text in ("auto", "none"):
        return "auto" if text == "auto" else 0.0
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise InputError(f"--shrinkage is {text!r}. Give a number from 0 to 1, or auto.")


@dataclass(frozen=True, kw_only=True)
class LDAOptions(OptionGroup):
    shrinkage: float | Literal["auto"] | None = option(
        None, "How far to shrink the covariance within classes, from 0 to 1, or auto.", check=_share_or_auto, kind=str
    )
    priors: Literal["sizes", "equal"] | None = option(
        None, "Each class's chance before a sample is seen. By default its share of the samples."
    )
