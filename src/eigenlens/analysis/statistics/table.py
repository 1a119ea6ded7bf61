"""What the statistics need to know about the data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from eigenlens.arrays import Array
from eigenlens.stats.combat.correction import Correction
from eigenlens.stats.labels import Label


class Corrected(NamedTuple):
    """A batch correction, with what it was fitted to."""

    correction: Correction
    uncorrected: Array  # the table's values before it, with NaN in the gaps
    keep: Mapping[str, Array]


@dataclass(frozen=True, eq=False)
class Table:
    """Prepared rows, all or a sample of them, not yet centred or scaled."""

    values: Any  # an array or CSR matrix
    ids: tuple[str, ...]
    features: tuple[str, ...]
    labels: tuple[Label, ...] = ()
    names: tuple[str, ...] | None = None  # to show in place of `features`
    is_spectrum: bool = False
    corrected_batch: str | None = None  # the label whose effect was removed
    undo: Callable[[int, int, Array], Array] | None = None  # values for a row and column, as before preparation
    row_totals: Any = None  # as read, where the rows were scaled to equal totals
    estimated: Array | None = None  # True where `values` holds an estimate of a missing cell; None if none does
    batch: Array | None = None  # the name of each row's, where a batch effect was removed
    corrected: Corrected | None = None  # where that correction was fitted to these rows
    regular: Array | None = None  # after a robust fit, True for each row that is no outlier

    @property
    def shown_names(self) -> tuple[str, ...]:
        return self.names or self.features


def fit_scale(scale: Any) -> Any:
    """An analysis's name for the scaling, as `fit` takes it."""
    return False if scale == "none" else scale
