"""The samples of an analysis. Whether they are held or streamed makes no other difference to the code above."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.data.batch import Batch
from eigenlens.findings import Finding
from eigenlens.sources.base import Source
from eigenlens.stats.labels import Label


class Change(Protocol):
    """What `Rows.then` asks of a step. It keeps every sample, and treats each by itself."""

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that `apply` reads."""

    def apply(self, batch: Batch) -> Batch: ...


class Rows(Protocol):
    """Each method that gives `Rows` leaves these as they are, except that `then` may use up values that are held."""

    @property
    def sample(self) -> Batch:
        """The samples in hand: all of them when held, and otherwise a random few thousand."""

    @property
    def count(self) -> int:
        """How many samples there are."""

    @property
    def may_have_gaps(self) -> bool:
        """False if it is known, without a further pass, that no cell is missing."""

    @property
    def findings(self) -> tuple[Finding, ...]:
        """On how the table was read. Those on single cells are complete once a pass has been made."""

    def batches(self, activity: str = "step_preparing") -> Iterator[Batch]:
        """One pass over the samples. A progress bar shows the phrase `activity`."""

    def labels(self, names: Sequence[str]) -> dict[str, Label]:
        """These labels of every sample."""

    def positions(self, places: Array) -> Array:
        """Where the samples at these places of the table come among these."""

    def source(self) -> "Matrix | Source":
        """The values for the engine, with no copy."""

    def then(self, step: Change) -> "Rows":
        """After the step, which is done at once if they are held, and on each pass if they are streamed."""

    def without(self, places: Array) -> "Rows":
        """Without the samples at these rising places of the table."""

    def only(self, places: Array) -> "Rows":
        """The samples at these rising places of the table."""

    def sampling(self, places: Array) -> "Rows":
        """The same samples, with those at these places of the table in hand too."""

    def with_features(self, columns: Array) -> "Rows":
        """With only these features read. The steps so far must treat all features alike."""

    def held(self, purpose: str) -> "HeldRows":
        """All the samples in memory. If they do not fit, the error names the `purpose`."""


def is_in_hand(rows: Rows) -> bool:
    """Whether the sample is every row, so that no pass could tell more."""
    return len(rows.sample) == rows.count


@dataclass(frozen=True, eq=False)
class HeldRows:
    """A table in memory: a stream of one batch."""

    sample: Batch
    findings: tuple[Finding, ...] = ()
    may_have_gaps = True

    @property
    def count(self) -> int:
        return len(self.sample)

    def batches(self, activity: str = "") -> Iterator[Batch]:
        yield self.sample

    def labels(self, names: Sequence[str]) -> dict[str, Label]:
        return {name: self.sample.labels[name] for name in names}

    def positions(self, places: Array) -> Array:
        return np.searchsorted(self.sample.places, places)

    def source(self) -> Matrix:
        return self.sample.values

    def then(self, step: Change) -> "HeldRows":
        return replace(self, sample=step.apply(self.sample))

    def without(self, places: Array) -> "HeldRows":
        return replace(self, sample=self.sample.without(places).without_empty_levels())

    def only(self, places: Array) -> "HeldRows":
        return replace(self, sample=self.sample.take(self.positions(places)))

    def sampling(self, places: Array) -> "HeldRows":
        return self

    def with_features(self, columns: Array) -> "HeldRows":
        return replace(self, sample=self.sample.take_features(columns))

    def held(self, purpose: str) -> "HeldRows":
        return self
