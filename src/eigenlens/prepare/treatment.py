"""What a recipe asks for."""

import math
from typing import NamedTuple

from eigenlens.findings import Finding
from eigenlens.solvers.scaling import Scale


class Treatment(NamedTuple):
    """A step that has an option of its own goes by that first."""

    steps: frozenset[type] = frozenset()  # they run in the order of the catalogue
    recipe: str = "none"
    in_reads: bool = False  # counts, TPM and their like, whose zeros are by convention logged as ln(1 + x)
    has_depths: bool = False  # a sample's total is its number of reads
    has_controls: bool = False  # some samples may be pooled quality controls
    is_logged_already: bool = False
    log_base: float = math.e
    scale: Scale | None = None  # None leaves it to the evidence
    findings: tuple[Finding, ...] = ()  # doubts of whether the values suit the recipe

    @property
    def takes_logarithms(self) -> bool:
        return any(getattr(step, "switch", None) == "log" for step in self.steps)
