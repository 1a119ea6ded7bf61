"""What the terms of a fit are called."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.worded.wording import Categories
from eigenlens.io.table import made_unique
from eigenlens.methods.mixed.coding import MISSING, Coding

MISSING_NAME = "NA"  # no category is called so, since such a cell is read as missing


@dataclass(frozen=True, eq=False)
class Terms:
    coding: Coding
    sample: Batch  # the rows that were fitted

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(self.sample.display_names or self.sample.feature_names)

    @property
    def categories(self) -> Array:
        """The positions of the terms that are not numbers."""
        return np.flatnonzero(~self.coding.is_number)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Such as "mass" and "sex = female"."""
        variables, pairs = self.variables, zip(self.coding.variables.tolist(), self.coding.codes.tolist(), strict=True)
        levels = [(variables[variable], self.level(variable, code)) for variable, code in pairs]
        return tuple(made_unique([f"{name} = {level}" if level else name for name, level in levels])[0])

    def level(self, variable: int, code: int) -> str:
        """Empty for a number."""
        wording = self.sample.schema.wordings.get(self.sample.feature_names[variable])
        if not isinstance(wording, Categories):
            return ""
        return MISSING_NAME if code == MISSING else wording.names[code]
