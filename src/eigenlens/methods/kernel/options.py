"""The options of `--method kernel`."""

import math
from dataclasses import dataclass
from typing import Literal

from eigenlens.errors import InputError
from eigenlens.options import OptionGroup, flag, option

PARAMETERS = {"rbf": ("gamma",), "poly": ("gamma", "degree", "coef0"), "sigmoid": ("gamma", "coef0")}


@dataclass(frozen=True, kw_only=True)
class KernelOptions(OptionGroup):
    kernel: Literal["rbf", "poly", "sigmoid", "cosine", "linear"] | None = option(None, "The kernel; rbf by default.")
    gamma: float | None = option(None, "The kernel's gamma. By default it is chosen from the data.")
    degree: int | None = option(None, "The degree of the poly kernel; 3 by default.")
    coef0: float | None = option(None, "The constant term of the poly or sigmoid kernel; 1 by default.")
    landmarks: int | None = option(None, "Approximate kernel PCA from this many samples. By default it is exact.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("gamma", "degree", "coef0"):
            if getattr(self, name) is not None and name not in self.parameters:
                raise InputError(
                    f"The {self.name} kernel has no {flag(name)}. Drop it, or choose another with --kernel."
                )
        for name, value in (("gamma", self.gamma), ("degree", self.degree)):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{flag(name)} is {value!r}. Give a number above 0.")
        if self.coef0 is not None and not math.isfinite(self.coef0):
            raise InputError(f"--coef0 is {self.coef0!r}. Give a number.")
        if self.landmarks is not None and self.landmarks < 2:
            raise InputError(f"--landmarks is {self.landmarks}. Give a number such as 2000.")

    @property
    def name(self) -> str:
        """The kernel that was asked for, or else the default."""
        return self.kernel or "rbf"

    @property
    def parameters(self) -> dict[str, float | None]:
        """Those that this kernel has, with None for any that was not given."""
        return {name: getattr(self, name) for name in PARAMETERS.get(self.name, ())}
