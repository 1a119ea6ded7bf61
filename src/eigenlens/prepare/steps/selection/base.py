"""What the steps that only leave features out have in common."""

from dataclasses import dataclass

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.rows import Rows
from eigenlens.errors import InputError
from eigenlens.findings import Finding, Level
from eigenlens.prepare.step import Cell, Decision, Step

HARDLY_ANY = 0.05  # of the features


@dataclass(frozen=True, eq=False)
class Selection(Step):
    positions: Array  # rising

    @classmethod
    def keeping(cls, rows: Rows, is_kept: Array, code: str, refusal: str, **params: object) -> Decision | None:
        """None if all are kept. The finding `code` counts the others, and `refusal` says why too few are left."""
        positions, total = np.flatnonzero(is_kept), len(is_kept)
        if len(positions) == total:
            return None
        if len(positions) < 2:
            raise InputError(f"{rows.sample.schema.source} has fewer than two features {refusal}")
        counts = {"count": total - len(positions), "total": total}
        level: Level = "problem" if len(positions) < HARDLY_ANY * total else "note"
        return Decision(cls(positions), [Finding(code, counts | params, level)])

    @property
    def reads_the_others(self) -> bool:
        """Whether new data must have the features that it leaves out."""
        return False

    def apply(self, batch: Batch) -> Batch:
        return batch.take_features(self.positions)

    def undo(self, batch: Batch, cell: Cell) -> Cell:
        return cell._replace(column=int(self.positions[cell.column]))
