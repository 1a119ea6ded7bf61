"""Negating the indicators of which less is better."""

import re
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.rows import Rows
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.names import split_names
from eigenlens.io.table import Table, about
from eigenlens.options import Preparing
from eigenlens.prepare.step import Cell, Decision, Step
from eigenlens.prepare.treatment import Treatment

# How the cells of a row of directions start.
_LESS = re.compile(r"[(（]?[-−–—－↓]|负|逆|反|成本|极小|neg|cost|min", re.IGNORECASE)
_MIDDLE = re.compile(r"[(（]?±|适|中|区间")


@dataclass(frozen=True, eq=False)
class Reversal(Step):
    signs: Array  # 1 or -1 for each feature

    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        """A row of directions counts only for a composite score, as the signs change nothing else of a PCA."""
        schema, names = rows.sample.schema, rows.sample.feature_names
        directions = schema.directions if options.composite else {}
        if not (options.reverse or directions):
            return None
        if labels := [name for text in options.reverse for name in split_names(text) if name in rows.sample.labels]:
            raise InputError(f"--reverse names {labels[0]}, which is a label. To fit it, name it with --measure too.")
        measured = Table(schema.source, list(names), np.empty((0, len(names))))
        typed = {name for text in options.reverse for name in measured.find_all(text, "--reverse")}
        less = [name for name in names if name in typed or _LESS.match(directions.get(name, ""))]
        middle = [name for name in names if name not in typed and _MIDDLE.match(directions.get(name, ""))]
        findings = [Finding("reversed", about(less))] if less else []
        findings += [Finding("reversed_undirected", about(middle), "problem")] if middle else []
        return Decision(cls(np.where(np.isin(names, less), -1.0, 1.0)) if less else None, findings)

    def apply(self, batch: Batch) -> Batch:
        batch = batch.writable()
        cells = batch.stored_cells
        cells *= self.signs if isinstance(batch.values, np.ndarray) else self.signs[batch.values.indices]
        negated = frozenset(compress(batch.feature_names, self.signs < 0))
        return replace(batch, schema=replace(batch.schema, negated=negated))

    def undo(self, batch: Batch, cell: Cell) -> Cell:
        return cell._replace(values=cell.values * self.signs[cell.column])
