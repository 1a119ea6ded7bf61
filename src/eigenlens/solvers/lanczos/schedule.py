"""What a Lanczos search costs, and after which steps a check for convergence is worth its own cost."""

import math
from dataclasses import dataclass

from eigenlens.solvers.lanczos.basis import Basis

# Measured, in operations of a matrix product: the calls of one step, and `eigh` of order m for each m^3 and m^2.
STEP_COST, EIGH_COSTS = 1e7, (12, 3000)


@dataclass
class CheckSchedule:
    basis: Basis
    steps: int = 0
    spent: float = 0.0  # in floating-point operations
    earliest_check: float = 0.0  # a step
    expected_end: float = math.inf  # a step
    # At the last check.
    steps_before: int = 0
    spent_before: float = 0.0
    converged_before: int = 0

    @property
    def is_check_due(self) -> bool:
        # Checking at these intervals balances its cost against the work done after convergence.
        repays = (self.spent - self.spent_before) ** 2 >= self.spent * self._check_cost
        return self.steps >= self.earliest_check and (repays or self.steps >= self.expected_end)

    def note_step(self) -> None:
        basis, operator = self.basis, self.basis.operator
        self.spent += STEP_COST + basis.width * (operator.cost + 12 * operator.size * basis.used)
        self.steps += 1

    def note_check(self, converged: int, wanted: int | None) -> None:
        self.spent += self._check_cost
        self.expected_end = self.steps + self._steps_left(converged, wanted)
        self.steps_before, self.spent_before, self.converged_before = self.steps, self.spent, converged

    def _steps_left(self, converged: int, wanted: int | None) -> float:
        if not (wanted and converged):
            return math.inf
        interval, gained = self.steps - self.steps_before, converged - self.converged_before
        if gained <= 0:  # perhaps only because the last check was so recent
            return 2 * interval
        # Pairs converge ever faster, so the present pace overstates the steps left.
        return 0.6 * (wanted - converged) * interval / gained

    @property
    def _check_cost(self) -> float:
        cubic, quadratic = EIGH_COSTS
        return (cubic * self.basis.used + quadratic) * self.basis.used**2
