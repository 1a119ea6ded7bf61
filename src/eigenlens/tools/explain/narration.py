"""The derivation as text, formulas, tables and drawings, for the page and the terminal alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.report.next_steps import NextStep
from eigenlens.report.page import Block, Bullets, Figure, Formula, Grid, Section, Text, percent
from eigenlens.report.part import Part, Say
from eigenlens.solvers.share import count_for_share
from eigenlens.stats.rules import CUMULATIVE_SHARE, CUSTOMARY_SHARE
from eigenlens.tools.explain.derivation import CORNER_COLUMNS, CORNER_ROWS, DRAWN_ROWS, Derivation
from eigenlens.tools.explain.drawings import Drawings, scores_figure, shares_figure
from eigenlens.tools.explain.formulas import column, figure, figures, formula, fraction, term

WRITTEN_TERMS = 4
LISTED_COMPONENTS = 10
AGREEMENT = {"float64": 1e-5, "float32": 1e-3}  # of the first eigenvalue; ten times the engine's tolerance


@dataclass(frozen=True, eq=False, kw_only=True)
class DerivationPart(Part[Say]):
    """One section for each step. The findings are told in the first."""

    derivation: Derivation
    command: str = ""  # that analyses the same table

    def next_steps(self, say: Say, files: Sequence[str], /) -> list[NextStep]:
        where = "explain_next_in_python" if self.command.startswith("eigenlens.") else "explain_next"
        return [NextStep(say(where), self.command)] if self.command else []

    def sections(self, say: Say, /) -> list[Section]:
        story = _Story(self.derivation, say)
        steps = {
            "data": story.data(self.findings),
            "centring": story.centring(),
            "covariance": story.covariance(),
            "variance": story.most_variance(),
            "error": story.least_error(),
            "eigen": story.eigenpairs(),
            "shares": story.shares(),
            "projection": story.projection(),
            "checks": story.checks(),
        }
        return [
            Section(f"{number}. {say(f'explain_title_{name}')}", blocks)
            for number, (name, blocks) in enumerate(steps.items(), 1)
        ]


class _Story:
    """One method for each step, which gives its blocks."""

    def __init__(self, derivation: Derivation, say: Say) -> None:
        self.values, self.model = derivation, derivation.model
        self.say, self.say_shared = say.under("explain"), say
        self.n, self.p = self.model.n_samples, self.model.n_features
        self.components = [f"PC{i + 1}" for i in range(self.model.n_components)]
        drawn = derivation.pair or derivation
        self.drawings = None if drawn.plane is None else Drawings(drawn, drawn.plane, say)

    def data(self, findings: Sequence[Finding]) -> list[Block]:
        blocks: list[Block] = [self.text("data", n=self.n, p=self.p)]
        if self.n > CORNER_ROWS or self.p > CORNER_COLUMNS:
            blocks.append(self.text("corner", rows=len(self.values.ids), count=len(self.values.features)))
        if self.drawings and self.n > DRAWN_ROWS:
            blocks.append(self.text("drawn_rows", count=DRAWN_ROWS))
        if findings:
            blocks.append(Bullets([finding.message(self.say.lang) for finding in findings]))
        return [*blocks, self.rows("X", self.values.features, self.values.data)]

    def centring(self) -> list[Block]:
        values = self.values
        blocks: list[Block] = [self.text("centring")]
        per_column = [[self.say("mean"), *figures(values.mean)]]
        difference = f"{figure(values.data[0, 0])} − {term(values.mean[0])}"
        working: list[str | Formula] = [f"x − m = {difference}"]
        if values.scale != "none":
            divisors = self.model.scale[values.corner]
            blocks.append(self.text(f"scaling_{values.scale}"))
            per_column.append([self.say("divisor"), *figures(divisors)])
            working = [fraction("x − m", "d"), "=", fraction(f"({difference})", figure(divisors[0]))]
        return [
            *blocks,
            Grid(["", *values.features], per_column),
            self.text("first_cell"),
            formula("z =", *working, f"= {figure(values.centred[0, 0])}"),
            self.rows("Z", values.features, values.centred),
            *self.drawn(Drawings.data, Drawings.centring),
        ]

    def covariance(self) -> list[Block]:
        values = self.values
        blocks: list[Block] = []
        for j, (other, code) in enumerate(zip(values.features, ("variance_entry", "covariance_entry"), strict=False)):
            total, entry = figure(values.cross_products[0, j]), figure(values.covariance[0, j])
            products = _products(values.centred[:, 0], values.centred[:, j], self.n)
            blocks += [
                self.text(code, first=values.features[0], other=other),
                formula(f"{products} = {total}"),
                formula(fraction(total, f"{self.n} − 1"), f"= {entry}"),
            ]
        return [
            self.text("covariance"),
            formula("C =", fraction("Z^T Z", "n − 1")),
            *blocks,
            _matrix("C", values.features, values.features, values.covariance),
            self.text("trace", trace=figure(self.model.total_variance)),
            *self.drawn(Drawings.covariance),
        ]

    def most_variance(self) -> list[Block]:
        return [
            self.text("direction"),
            formula("var(Z v) =", fraction("(Z v)^T (Z v)", "n − 1"), "= v^T C v"),
            self.text("lagrange"),
            formula("L = v^T C v − λ (v^T v − 1)"),
            formula(fraction("∂L", "∂v"), "= 2 C v − 2 λ v = 0  ⇒  C v = λ v"),
            self.text("eigenvector"),
            formula("v^T C v = λ v^T v = λ"),
        ]

    def least_error(self) -> list[Block]:
        total, first = self.model.total_variance, self.model.eigenvalues[0]
        return [
            self.text("pythagoras"),
            formula("‖z‖^2 = t^2 + ‖z − t v‖^2"),
            self.text("error_sum"),
            formula("trace(C) = v^T C v + E"),
            self.text("error_least"),
            formula(f"{figure(total)} = {figure(first)} + {figure(self.left_out(1))}"),
            *self.drawn(Drawings.turning),
        ]

    def eigenpairs(self) -> list[Block]:
        values, cut = self.values, self.p > CORNER_COLUMNS
        eigenvalues, vector = values.eigenvalues[:CORNER_COLUMNS], values.eigenvectors[:, 0]
        blocks: list[Block] = [self.text("characteristic"), formula("det(C − λ I) = 0")]
        if self.p == 2:
            trace, determinant = figure(self.model.total_variance), figure(eigenvalues.prod())
            blocks += [
                self.text("quadratic"),
                formula(f"λ^2 − {trace} λ + {determinant} = 0"),
                formula(f"λ_1 = {figure(eigenvalues[0])} ,  λ_2 = {figure(eigenvalues[1])}"),
            ]
        else:
            blocks.append(self.text("numerical"))
        vectors = _matrix(self.say("eigenvectors"), values.features, self.components, values.eigenvectors)
        return [
            *blocks,
            self.text("vectors"),
            Grid(vectors.header, [["λ", *figures(eigenvalues)], *vectors.rows], vectors.caption),
            self.text("substitute"),
            formula("C v_1 =", column(values.covariance_times_axis, cut=cut)),
            formula(
                f"λ_1 v_1 = {figure(eigenvalues[0])} ×",
                column(vector, cut=cut),
                "=",
                column(eigenvalues[0] * vector, cut=cut),
            ),
            *(self.drawn(Drawings.eigenvectors) if self.p == 2 else []),
        ]

    def shares(self) -> list[Block]:
        eigenvalues, ratio = self.values.eigenvalues[:LISTED_COMPONENTS], self.values.variance_ratio
        columns = self.components, figures(eigenvalues), map(percent, ratio), map(percent, np.cumsum(ratio))
        header = [
            self.say_shared(code)
            for code in ("chart_component", "chart_eigenvalue", "report_share", "report_cumulative")
        ]
        first = fraction(figure(eigenvalues[0]), figure(self.model.total_variance))
        return [
            self.text("shares"),
            formula(fraction("λ_1", "trace(C)"), "=", first, f"= {ratio[0]:.1%}"),
            Grid(header, list(zip(*columns, strict=False))),
            self.text("customary", lower=self.needed_for(CUSTOMARY_SHARE), upper=self.needed_for(CUMULATIVE_SHARE)),
            *([shares_figure(self.values, self.say_shared)] if self.drawings else []),
        ]

    def needed_for(self, share: float) -> str:
        """How many components hold the share. Of a large table only the leading ones are known."""
        ratio = self.values.variance_ratio
        needed = count_for_share(ratio, share)
        return f"{needed:,}" if needed <= len(ratio) else f"≥ {needed:,}"

    def projection(self) -> list[Block]:
        values, k = self.values, self.values.n_kept
        products = _products(values.centred[0], values.eigenvectors[:, 0], self.p)
        return [
            self.text("projection"),
            formula("T = Z V"),
            self.text("first_score"),
            formula(f"{products} = {figure(values.scores[0, 0])}"),
            self.rows(self.say("scores"), self.components, values.scores),
            self.text("kept", count=k, share=values.variance_ratio[:k].sum(), error=figure(self.left_out(k))),
            *(self.drawn(Drawings.projection) if self.p == 2 else []),
            *([scores_figure(values, self.say_shared)] if self.drawings and len(self.components) > 1 else []),
        ]

    def checks(self) -> list[Block]:
        values = self.values
        eigenvalues = values.eigenvalues[:CORNER_COLUMNS]
        from_svd = values.singular_values**2 / (self.n - 1)
        columns = [figures(part) for part in (eigenvalues, values.score_variances, values.singular_values, from_svd)]
        header = [self.say_shared("chart_component"), "λ", self.say("score_variance"), "s", "s²/(n−1)"]
        worst = np.abs([values.score_variances - eigenvalues, from_svd - eigenvalues]).max() / eigenvalues[0]
        return [
            self.text("checks"),
            formula("Z = U S V^T  ⇒  C =", fraction("V S^2 V^T", "n − 1"), " ⇒  λ =", fraction("s^2", "n − 1")),
            self.text("svd_whole" if values.has_full_svd else "svd_leading"),
            Grid(header, list(zip(self.components, *columns, strict=False))),
            self.text("agree" if worst <= AGREEMENT[self.model.axes.dtype.name] else "differ", worst=worst),
            _matrix(self.say("singular_vectors"), values.features, self.components, values.singular_vectors),
            self.text("signs"),
        ]

    def left_out(self, k: int) -> float:
        """The variance beyond the first k components."""
        if self.model.n_components >= min(self.n, self.p):
            return float(self.model.eigenvalues[k:].sum())
        return max(self.model.total_variance - float(self.model.eigenvalues[:k].sum()), 0)

    def text(self, name: str, **params: object) -> Text:
        return Text(self.say(name, **params))

    def rows(self, caption: str, names: Sequence[str], matrix: Array) -> Grid:
        return _matrix(caption, self.values.ids, names, matrix)

    def drawn(self, *steps: Callable[[Drawings], Figure]) -> list[Block]:
        """Of a wider table, each says that it has only two of the columns."""
        drawn = [step(self.drawings) for step in steps] if self.drawings else []
        if pair := self.values.pair:
            note = self.say("figure_pair", first=pair.features[0], second=pair.features[1])
            drawn = [replace(each, caption=self.say_shared.joined([note, each.caption])) for each in drawn]
        return [*drawn]


def _matrix(caption: str, rows: Sequence[str], columns: Sequence[str], matrix: Array) -> Grid:
    cells, width = figures(matrix), matrix.shape[1]
    body = [[name, *cells[i * width : (i + 1) * width]] for i, name in enumerate(rows)]
    return Grid(["", *columns[:width]], body, caption)


def _products(left: Array, right: Array, count: int) -> str:
    """The first terms of a sum of `count` products."""
    terms = [f"{term(a)} × {term(b)}" for a, b in zip(left[:WRITTEN_TERMS], right, strict=False)]
    return " + ".join([*terms, "…"] if count > WRITTEN_TERMS else terms)
