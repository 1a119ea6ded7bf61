"""The components of a correlation or covariance matrix."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eigenlens.analysis import held_parts
from eigenlens.analysis.parts.base import OwnPart
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.statistics.components import choose
from eigenlens.analysis.statistics.meaning import describe_meaning
from eigenlens.analysis.statistics.observations import Observations
from eigenlens.analysis.summary import Summary
from eigenlens.arrays import Array
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.data.batch import items_at
from eigenlens.data.matrix import Square
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.table import Table, about
from eigenlens.matrices.spectrum import eigenpairs_of, variance_of
from eigenlens.matrices.summary import MatrixData, MatrixSummary, NoScores
from eigenlens.model import Decomposition
from eigenlens.options import Options
from eigenlens.prepare.scaling import UNLIKE_SPREADS
from eigenlens.solvers.planner import Plan
from eigenlens.solvers.scaling import Scale
from eigenlens.topics.standard_tables.part import StandardTablesPart, on_rotation
from eigenlens.topics.standard_tables.solution import Solution
from eigenlens.topics.suitability.measures import correlations_of
from eigenlens.topics.suitability.part import MOST_VARIABLES, SuitabilityPart

SHOWN_COMPONENTS = 10
CLEARLY_NEGATIVE = -0.01  # of the mean eigenvalue; rounding to two decimals gives less


def components_of(square: Square, options: Options, command: str, findings: list[Finding]) -> Summary:
    table, (names, cells) = square.table, _without_ignored(square, options)
    if options.scale == "pareto":
        raise InputError("--scale pareto is not for a matrix. Use --scale unit for its correlations.")
    scale: Scale = "unit" if square.kind == "correlation" or options.scale == "unit" else "none"
    matrix = correlations_of(cells) if scale == "unit" else cells
    values, axes = eigenpairs_of(matrix)
    pca = Decomposition(
        axes=axes,
        spreads=np.sqrt(values.clip(0)),
        total_spread=float(np.sqrt(matrix.trace())),
        standardiser=Standardiser.about(np.zeros(len(names))),
        column_spreads=np.sqrt(matrix.diagonal()),
        n_samples=options.n_samples or len(names) + 1,
        accuracy=np.zeros(len(names)),
        plan=Plan("covariance", "float64", findings[0]),
    )
    variance = _variance(pca, values, scale, options)
    shown = pca.truncate(max(variance.n_components, min(SHOWN_COMPONENTS, pca.rank)))
    no_scores = np.empty((0, shown.n_components))
    no_rows = Observations(np.empty((0, len(names))), (), tuple(names))
    meaning = describe_meaning(shown, variance.n_components, no_rows, no_scores)
    n_scores = variance.n_components if options.k else min(max(variance.n_components, 2), shown.n_components)
    data = MatrixData(
        kind=str(square.kind),
        name=held_parts.schema_of(table).file_name,
        n_samples=options.n_samples or 0,
        features=tuple(names),
        ignored=tuple(name for name in square.names if name not in names),
        scale=scale,
        inputs=table.paths,
        findings=(*findings, *_on_values(square, pca, values, options)),
    )
    return MatrixSummary(
        data=data,
        variance=variance,
        scores=NoScores(ids=(), values=no_scores, n_total=0, n_scores=n_scores),
        methods=held_parts.methods_part(table.sha256, command),
        meaning=replace(meaning, suits_biplot=False),
        own=tuple(_topics(pca, variance, correlations_of(cells), names, options)),
    )


def _without_ignored(square: Square, options: Options) -> tuple[list[str], Array]:
    naming = Table(square.table.source, square.names, np.empty((0, len(square.names))))
    ignored = {name for typed in options.ignore for name in naming.find_all(typed, "--ignore")}
    if len(kept := np.flatnonzero([name not in ignored for name in square.names])) < 2:
        raise InputError(f"--ignore leaves fewer than two features of {square.table.source}. Ignore fewer.")
    return items_at(square.names, kept), square.cells[np.ix_(kept, kept)]


def _variance(pca: Decomposition, values: Array, scale: Scale, options: Options) -> VariancePart:
    if options.n_samples is not None and options.n_samples < 3:
        raise InputError(f"--n-samples is {options.n_samples}. Give the number of samples behind the matrix.")
    if options.n_samples is None or str(options.k).lower() == "cv":
        return variance_of(values, pca.total_variance, options.k, "kaiser")
    return choose(pca, np.empty((0, len(values))), options.k, scale=scale)


def _on_values(square: Square, pca: Decomposition, values: Array, options: Options) -> Iterator[Finding]:
    if square.others:
        yield Finding("matrix_other_columns", about(square.others))
    if square.kind == "covariance" and options.scale == "unit":
        yield Finding("matrix_standardised")
    if (
        options.scale == "auto"
        and (ratio := float(pca.column_spreads.max() / pca.column_spreads.min())) >= UNLIKE_SPREADS
    ):
        yield Finding("matrix_unlike_spreads", {"ratio": ratio}, "problem")
    if values[-1] < CLEARLY_NEGATIVE * values.mean():
        yield Finding("matrix_not_definite", {"least": float(values[-1])}, "problem")


def _topics(
    pca: Decomposition, variance: VariancePart, correlations: Array, names: list[str], options: Options
) -> Iterator[OwnPart]:
    if len(names) <= MOST_VARIABLES:
        n_samples = options.n_samples if pca.n_samples > len(names) else None
        yield SuitabilityPart.of(correlations, names, n_samples, options)
    solution = Solution.of(pca.truncate(variance.n_components), options.rotation)
    findings, is_asked = tuple(on_rotation(solution)), options.wants_standard_tables
    yield StandardTablesPart(solution=solution, variance=variance, is_asked=is_asked, is_shown=True, findings=findings)
