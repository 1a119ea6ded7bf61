"""The options of `--method mixed`."""

from collections.abc import Sequence
from dataclasses import dataclass

from eigenlens.options import OptionGroup, option


@dataclass(frozen=True, kw_only=True)
class MixedOptions(OptionGroup):
    categorical: Sequence[str] = option((), "Columns to fit as categories although they hold numbers or many levels.")
