"""Principal coordinates (Gower, 1966): the points whose distances come nearest to those of a matrix."""

from dataclasses import replace

import numpy as np

from eigenlens.analysis import held_parts
from eigenlens.analysis.sample_tables import labels_table
from eigenlens.analysis.statistics.labels import describe_labels
from eigenlens.analysis.statistics.observations import Observations
from eigenlens.analysis.summary import Summary
from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.census import find_named
from eigenlens.data.joining import with_sheet, without_labels
from eigenlens.data.labels import column_label
from eigenlens.data.matrix import Square
from eigenlens.data.rows import HeldRows
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.matrices.spectrum import eigenpairs_of, variance_of
from eigenlens.matrices.summary import MatrixData, MatrixSummary
from eigenlens.options import Options

SHOWN_COMPONENTS = 10
NOTICEABLE = 0.005  # the negative eigenvalues' sum over the positive ones'; rounded distances give less


def principal_coordinates(square: Square, options: Options, command: str, findings: list[Finding]) -> Summary:
    samples, on_samples = _samples(square, options)
    if len(samples) < 2 or not (distances := square.cells[np.ix_(samples.places, samples.places)]).any():
        raise InputError(f"{square.table.source} has no two samples that lie apart. Check which are excluded.")
    values, vectors = eigenpairs_of(_inner_products(distances))
    positive = values[values > 0]
    variance = variance_of(positive, float(positive.sum()), options.k, "broken-stick")
    count = min(max(variance.n_components, SHOWN_COMPONENTS), len(positive))
    scores = vectors[:count].T * np.sqrt(positive[:count])
    n_scores = variance.n_components if options.k else min(max(variance.n_components, 2), count)

    labels = tuple(samples.labels.values())
    association, cautions, notes = describe_labels(scores, Observations(samples.values, samples.sample_ids, (), labels))
    if (negative := float(-values[values < 0].sum() / positive.sum())) > NOTICEABLE:
        level = "problem" if -values[-1] > positive[n_scores - 1] else "note"
        on_samples.append(Finding("matrix_not_euclidean", {"share": negative}, level))  # type: ignore[arg-type]
    data = MatrixData(
        kind="distance",
        name=samples.schema.file_name,
        n_samples=len(samples),
        features=(),
        labels=tuple(samples.labels),
        id_column=samples.schema.id_name,
        places=samples.places,
        inputs=samples.schema.paths,
        findings=(*findings, *on_samples),
        row_tables={"labels": labels_table(HeldRows(samples))} if labels else {},
    )
    return MatrixSummary(
        data=data,
        variance=variance,
        scores=held_parts.scores_part(samples, scores, n_scores, cautions),
        methods=replace(held_parts.methods_part(square.table.sha256, command, notes), method="coordinates"),
        association=association,
    )


def _samples(square: Square, options: Options) -> tuple[Batch, list[Finding]]:
    """With no values. Every column beside the matrix is a label."""
    count, findings = len(square.names), list[Finding]()
    samples = Batch(
        values=np.empty((count, 0)),
        places=np.arange(count),
        sample_ids=square.names,
        feature_names=(),
        labels={name: column_label(square.table, name) for name in square.others},
        schema=held_parts.schema_of(square.table),
    )
    if options.samples is not None:
        samples, findings = with_sheet(samples, options.samples)
    excluded = find_named(HeldRows(samples), options.exclude_rows, "--exclude-rows", "rows_excluded")
    samples = without_labels(samples, options.ignore).without(excluded.places).without_empty_levels()
    return samples, [*findings, *excluded.findings]


def _inner_products(distances: Array) -> Array:
    """Of the points about their centre."""
    products = distances**2 / -2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    return products
