"""Parts for a study that has every sample's scores in hand, and no prepared table."""

from collections.abc import Iterable

from eigenlens.analysis.assembly import versions
from eigenlens.analysis.parts.methods import MethodsPart
from eigenlens.analysis.parts.scores import ScoresPart
from eigenlens.analysis.sample_tables import table_of_batches
from eigenlens.arrays import Array
from eigenlens.data.batch import Batch, Schema
from eigenlens.data.rows import HeldRows
from eigenlens.findings import Finding
from eigenlens.io.table import Table
from eigenlens.io.write.tables import LazyTable, by_component


def schema_of(table: Table) -> Schema:
    return Schema(source=table.source, paths=table.paths, format=table.format)


def score_table(samples: Batch, scores: Array) -> LazyTable:
    return table_of_batches(HeldRows(samples), lambda _: by_component(scores))


def scores_part(
    samples: Batch, scores: Array, n_scores: int, findings: Iterable[Finding] = (), **tables: LazyTable
) -> ScoresPart:
    return ScoresPart(
        ids=tuple(samples.sample_ids),
        values=scores,
        labels=tuple(samples.labels.values()),
        n_total=len(samples),
        n_scores=n_scores,
        findings=tuple(findings),
        row_tables={"scores": score_table(samples, scores[:, :n_scores]), **tables},
    )


def methods_part(sha256: str | None, command: str, findings: Iterable[Finding] = ()) -> MethodsPart:
    return MethodsPart(command=command, versions=versions(), input_sha256=sha256, findings=tuple(findings))
