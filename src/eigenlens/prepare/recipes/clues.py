"""What the evidence for a recipe looks at."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.infer import vocabulary as said
from eigenlens.prepare.steps.gaps.zeros_missing import FEW_NEGATIVE
from eigenlens.stats.tables import dense, sample_indices

Evidence = Literal["clear", "likely"] | None

# Logged values stay under about 40; raw ones run to the thousands and beyond.
HIGHEST_LOGARITHM = 100
# The total of a smaller panel is no measure of sequencing depth.
WHOLE_LIBRARY = 500
EQUAL_TOTALS = 1.01  # the largest over the smallest
_JUDGED_SAMPLES = 24


@dataclass
class Clues:
    """Each is worked out when first needed."""

    sample: Batch
    as_read: Batch | None = None  # with the samples that the user leaves out

    @property
    def width(self) -> int:
        return len(self.sample.feature_names)

    @property
    def heading(self) -> str:
        """What stands above the features' names, where they are in rows."""
        return said.words(self.sample.schema.feature_id_name or "")

    @cached_property
    def cells(self) -> Array:
        """Of a few samples, with 0 for a missing one. A cell too large to analyse is refused later, by its place."""
        some = dense(self.sample.values[sample_indices(len(self.sample), _JUDGED_SAMPLES)])
        return np.nan_to_num(some.astype(np.float64)).clip(-1e100, 1e100)

    @cached_property
    def positive(self) -> Array:
        return self.cells[self.cells > 0]

    @cached_property
    def are_amounts(self) -> bool:
        """Whether none is negative, and some are not 0."""
        return bool(len(self.positive) and self.cells.min() >= 0)

    @property
    def are_mostly_amounts(self) -> bool:
        return bool(len(self.positive) and np.mean(self.cells < 0) <= FEW_NEGATIVE)

    @property
    def absent_share(self) -> float:
        return 1 - len(self.positive) / self.cells.size

    @property
    def whole_share(self) -> float:
        """Of the positive cells."""
        return float(np.mean(self.positive == np.rint(self.positive)))

    @cached_property
    def span(self) -> float:
        """How many times larger the high cells are than the low ones. For logarithms it is about 2."""
        low, high = np.quantile(self.positive, [0.05, 0.95])
        with np.errstate(over="ignore"):
            return float(high / low)

    @cached_property
    def totals(self) -> Array:
        return self.cells.sum(axis=1)

    @property
    def have_equal_totals(self) -> bool:
        return bool(self.totals.max() <= EQUAL_TOTALS * self.totals[self.totals > 0].min())
