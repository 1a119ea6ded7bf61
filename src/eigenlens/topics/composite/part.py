"""The composite score in each of its forms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenlens.analysis.parts.base import OwnPart, View
from eigenlens.arrays import Array
from eigenlens.data.batch import items_at
from eigenlens.io.write.tables import Columns, LazyTable
from eigenlens.report.page import Block, Code, Grid, Section, Text
from eigenlens.report.paper_tables import paper_blocks
from eigenlens.topics.composite.ranking import Formula

ROWS_ON_PAGE, ROWS_ON_TERMINAL = 100, 5


class Movement(NamedTuple):
    """How the ranks with k components differ from those with the kept ones."""

    k: int
    cumulative: float
    rank_correlation: float
    mean_move: float
    largest_move: int


@dataclass(frozen=True, eq=False, kw_only=True)
class CompositePart(OwnPart):
    name, follows = "composite", "meaning"

    formula: Formula
    prefix: str
    ids: Sequence[str]  # of the samples in hand
    columns: Mapping[str, Array]  # their scores, and their ranks among all
    movements: Sequence[Movement]

    @property
    def written_formula(self) -> str:
        terms = (f"{weight:.4f} × {self.prefix}{i}" for i, weight in enumerate(self.formula.weights.tolist(), 1))
        return "F = " + " + ".join(terms)

    def json(self, view: View) -> dict[str, object]:
        by_k = [movement._asdict() for movement in self.movements]
        return {self.name: {"formula": self.written_formula, "weights": self.formula.weights, "by_k": by_k}}

    def tables(self, view: View) -> dict[str, LazyTable]:
        components = [f"{self.prefix}{i + 1}" for i in range(len(self.formula.weights))]
        own: dict[str, Columns] = {
            "composite_formula": {"component": components, "weight": self.formula.weights},
            "indicator_weights": view.by_feature(self._indicator_weights()),
            "rank_movement": self._rank_movement(),
        }
        return {**self.row_tables, **{name: LazyTable.of(columns) for name, columns in own.items()}}

    def sections(self, view: View) -> list[Section]:
        blocks: list[Block] = [Text(self.findings[0].message(view.lang)), Code(self.written_formula)]
        blocks += self._ranking(view, ROWS_ON_PAGE)
        blocks += [Text(view("report_composite_cut", shown=ROWS_ON_PAGE))] if len(self.ids) > ROWS_ON_PAGE else []
        weights = {"feature": view.display_names or view.features, **self._indicator_weights()}
        weights = {name: column[:ROWS_ON_PAGE] for name, column in weights.items()}
        blocks += paper_blocks("indicator_weights", weights, view.lang)
        blocks += paper_blocks("rank_movement", self._rank_movement(), view.lang)
        return [Section(view("report_composite"), blocks)]

    def terminal(self, view: View) -> list[Section]:
        grid = self._ranking(view, ROWS_ON_TERMINAL)[0]
        assert isinstance(grid, Grid)
        return [Section(view("report_composite"), [Text(self.written_formula), Grid(grid.header, grid.rows)])]

    def _ranking(self, view: View, most: int) -> list[Block]:
        best = np.argsort(self.columns["rank"], kind="stable")[:most]
        columns: Columns = {
            "sample": items_at(self.ids, best),
            **{name: column[best] for name, column in self.columns.items()},
        }
        return paper_blocks("composite", columns, view.lang)

    def _indicator_weights(self) -> Columns:
        coefficients = self.formula.of_features
        total = coefficients.sum()
        return {"weight": coefficients / (total if total > 1e-9 else np.nan), "coefficient": coefficients}

    def _rank_movement(self) -> Columns:
        return dict(zip(Movement._fields, map(np.array, zip(*self.movements, strict=True)), strict=True))
