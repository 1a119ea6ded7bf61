"""The options of `--method autoencoder`."""

from collections.abc import Iterable
from dataclasses import dataclass

from eigenlens.errors import InputError
from eigenlens.options import OptionGroup, option


def _widths(given: object) -> tuple[int, ...] | None:
    """From numbers, or from text as a command line gives it: 128,64 or none."""
    if given is None:
        return None
    if isinstance(given, str):
        words = given.replace(",", " ").replace("，", " ").split()
        if words in (["none"], ["0"]):
            return ()
    else:
        words = [str(width) for width in given] if isinstance(given, Iterable) else [str(given)]
    if not all(word.isdecimal() for word in words):
        raise InputError(f"--hidden is {given!r}. List the layers' widths, such as 128,64, or give none.")
    return tuple(map(int, words))


@dataclass(frozen=True, kw_only=True)
class AutoencoderOptions(OptionGroup):
    hidden: tuple[int, ...] | None = option(
        None, "The widths of the hidden layers, such as 128,64; none for a linear autoencoder.", check=_widths
    )
    max_steps: int | None = option(None, "The most batches to train on.")
    seed: int | None = option(None, "For the first weights, and the rows that are held out.")
