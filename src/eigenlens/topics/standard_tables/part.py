"""The standard tables in each of their forms."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from eigenlens.analysis.parts.base import OwnPart, View
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.arrays import Array
from eigenlens.data.batch import items_at
from eigenlens.findings import Finding
from eigenlens.io.write.tables import Columns, LazyTable, by_component
from eigenlens.report.page import Grid, Section, Text, percent
from eigenlens.report.paper_tables import paper_blocks
from eigenlens.stats.meaning import strongest
from eigenlens.topics.standard_tables.solution import Solution

MOST_ROWS = 100  # of a table on the page
FEATURES_ON_TERMINAL, COMPONENTS_ON_TERMINAL = 4, 8
EVERY_FEATURE = slice(None)


@dataclass(frozen=True, eq=False, kw_only=True)
class StandardTablesPart(OwnPart):
    name, follows, leads = "rotation", "meaning", False

    solution: Solution
    variance: VariancePart
    is_asked: bool  # so that its tables are written
    is_shown: bool  # on the page

    def json(self, view: View) -> dict[str, object]:
        own = self.solution
        if own.rotation is None:
            return {}
        figures = {"variances": own.variances, "variance_ratio": own.shares, "correlations": own.correlations}
        return {self.name: {"method": own.rotation, **figures}}

    def tables(self, view: View) -> dict[str, LazyTable]:
        makers = self._makers(view)
        if rotation := self.solution.rotation:
            makers[rotation] = lambda _: view.by_feature(by_component(self.solution.pattern, "RC"))
        made = {name: LazyTable(partial(_whole, make), detail=not self.is_asked) for name, make in makers.items()}
        return {**made, **self.row_tables}

    def sections(self, view: View) -> list[Section]:
        if not self.is_shown:
            return []
        count = len(view.features)
        shown = np.sort(np.argsort(-abs(self.solution.pattern).max(axis=1), kind="stable")[:MOST_ROWS])
        blocks = [
            block for name, make in self._makers(view).items() for block in paper_blocks(name, make(shown), view.lang)
        ]
        cut = [Text(view("report_strongest_features", shown=len(shown), count=count))] if len(shown) < count else []
        return [Section(view("report_standard_tables"), [*cut, *blocks])]

    def terminal(self, view: View) -> list[Section]:
        own, names = self.solution, view.display_names or view.features
        if own.rotation is None:
            return []

        def largest(loadings: Array) -> str:
            shown = strongest(abs(loadings), FEATURES_ON_TERMINAL).tolist()
            return ", ".join(
                f"{names[j]} {loadings[j]:+.2g}" for j in shown if abs(loadings[j]) >= abs(loadings).max() / 2
            )

        shares = own.shares[:COMPONENTS_ON_TERMINAL].tolist()
        rows = [(f"RC{i + 1}", percent(share), largest(own.pattern[:, i])) for i, share in enumerate(shares)]
        header = ["", view("overview_share"), view("overview_rotated_loadings")]
        return [Section(view("overview_rotated", rotation=view(f"rotation_{own.rotation}")), [Grid(header, rows)])]

    def _makers(self, view: View) -> dict[str, Callable[[Array | slice], Columns]]:
        """Each table, for some of the features."""
        own, places = self.solution, np.arange(len(view.features))

        def by_feature(columns: Columns, rows: Array | slice) -> Columns:
            names = items_at(view.display_names or view.features, places[rows])
            return {"feature": names, **{name: np.asarray(column)[rows] for name, column in columns.items()}}

        def in_order(matrix: Array, rows: Array | slice) -> Columns:
            return by_feature(by_component(matrix, "RC"), own.by_strongest[np.isin(own.by_strongest, places[rows])])

        makers: dict[str, Callable[[Array | slice], Columns]] = {
            "communalities": lambda rows: by_feature(
                {"initial": np.ones(len(places)), "extraction": own.communalities}, rows
            ),
            "total_variance": lambda _: self._total_variance(),
            "component_matrix": lambda rows: by_feature(by_component(own.loadings), rows),
        }
        if own.is_oblique:
            makers["pattern_matrix"] = lambda rows: in_order(own.pattern, rows)
            makers["structure_matrix"] = lambda rows: in_order(own.structure, rows)
            makers["component_correlations"] = lambda _: _among_components(own.correlations)
        elif own.rotation:
            makers["rotated_matrix"] = lambda rows: in_order(own.pattern, rows)
        makers["score_coefficients"] = lambda rows: by_feature(by_component(own.coefficients, own.prefix), rows)
        return makers

    def _total_variance(self) -> Columns:
        own, k = self.solution, self.variance.n_components
        ratio = self.variance.ratio[: max(k, MOST_ROWS)]

        def of_kept(figures: Array) -> Array:
            return np.pad(figures[:k], (0, len(ratio) - k), constant_values=np.nan)

        columns = {
            "component": np.arange(1, len(ratio) + 1),
            "eigenvalue": self.variance.eigenvalues[: len(ratio)],
            "share": ratio,
            "cumulative": np.minimum(ratio.cumsum(), 1),
            "extracted": of_kept(self.variance.eigenvalues),
        }
        if own.rotation:
            rotated = {"variance": own.variances, "share": own.shares, "cumulative": own.shares.cumsum()}
            columns |= {f"rotated_{name}": of_kept(figures) for name, figures in rotated.items()}
        if own.is_oblique:
            columns["structure_squares"] = of_kept((own.structure**2).sum(axis=0))
        return columns


def on_rotation(solution: Solution) -> Iterator[Finding]:
    if solution.rotation and solution.pca.n_components == 1:
        yield Finding("rotated_one", level="problem")
    elif solution.rotation:
        yield Finding(f"rotated_{solution.rotation}", {"count": solution.pca.n_components})


def _whole(make: Callable[[Array | slice], Columns]) -> list[Columns]:
    return [make(EVERY_FEATURE)]


def _among_components(correlations: Array) -> Columns:
    columns = by_component(correlations, "RC")
    return {"component": list(columns), **columns}
