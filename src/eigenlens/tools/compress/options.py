"""The options of `compress`, in Python and as a command."""

from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Literal, get_args

from eigenlens.errors import InputError
from eigenlens.options import OptionGroup, option

Metric = Literal["cosine", "dot", "l2"]

MOST_TOP = 100


def _recall(given: object) -> float:
    if isinstance(given, Real) and 0 < float(given) <= 1:
        return float(given)
    raise InputError(f"recall is {given!r}. Give a share above 0 and at most 1, such as 0.95.")


def _metric(given: object) -> str:
    if str(given).lower() in get_args(Metric):
        return str(given).lower()
    raise InputError(f"metric is {given!r}. Choose the one your search uses: cosine, dot or l2.")


def _top(given: object) -> int:
    if isinstance(given, Integral) and 1 <= int(given) <= MOST_TOP:
        return int(given)
    raise InputError(f"top is {given!r}. Give a number of neighbours from 1 to {MOST_TOP}.")


def _max_components(given: object) -> int:
    if isinstance(given, Integral) and int(given) >= 1:
        return int(given)
    raise InputError(f"max_components is {given!r}. Give a whole number from 1.")


@dataclass(frozen=True, kw_only=True)
class CompressOptions(OptionGroup):
    recall: float = option(
        0.95, "The share of the true neighbours that a search must still find. The default is 0.95.", check=_recall
    )
    metric: Metric = option("cosine", "How your search compares vectors. The default is cosine.", check=_metric)
    top: int = option(10, "How many neighbours a search returns. The default is 10.", check=_top)
    max_components: int | None = option(
        None, "The most dimensions to keep, even if the recall then falls short.", check=_max_components
    )
    queries: object = option(
        None, "A file of real queries. By default some of the vectors are held out to serve as queries.", kind=Path
    )
    seed: int = option(0, "Which rows are held out.")
