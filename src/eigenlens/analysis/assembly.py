"""The parts that every method, and a projection, fill in the same way."""

import platform
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy

from eigenlens.analysis.measuring import Measured
from eigenlens.analysis.method import Fitted
from eigenlens.analysis.model import AnalysisModel, Completing, Projector
from eigenlens.analysis.parts.data import DataPart
from eigenlens.analysis.parts.methods import MethodsPart
from eigenlens.analysis.parts.scores import ScoresPart
from eigenlens.analysis.sample_tables import labels_table, table_of_batches, table_of_scored, values_table
from eigenlens.arrays import Array
from eigenlens.data.batch import Batch, RowNumbers
from eigenlens.findings import Finding, phrases
from eigenlens.io.write.tables import Columns, LazyTable, by_component
from eigenlens.options import Options
from eigenlens.options.repeat import layout_words
from eigenlens.prepare.prepared import Prepared
from eigenlens.prepare.steps.gaps.filling import FILLED
from eigenlens.version import __version__

TRAINING_ROWS_KEPT = 2000


def data_part(prepared: Prepared, findings: Iterable[Finding]) -> DataPart:
    sample, schema = prepared.rows.sample, prepared.rows.sample.schema
    tables = {name: values_table(rows, lambda batch: batch.values) for name, rows in prepared.written.items()}
    if sample.labels:
        tables["labels"] = labels_table(prepared.rows)
    step = prepared.preparation.batch_correction
    return DataPart(
        name=schema.file_name,
        n_samples=prepared.rows.count,
        features=tuple(sample.feature_names),
        display_names=tuple(sample.display_names) if sample.display_names else None,
        labels=tuple(sample.labels),
        id_column=schema.id_name,
        key=schema.key,
        first_row_number=_first_row_number(sample),
        ignored=tuple(name for name, role in schema.roles.items() if role == "ignored"),
        samples_in=schema.samples_in,
        missing_cells=prepared.missing_cells,
        scale=prepared.scale,
        recipe=prepared.recipe,
        batch=step.correction.batch_name if step else None,
        kept=step.correction.kept if step else (),
        places=sample.places,
        inputs=schema.paths,
        findings=tuple(map(_without_folder, (*prepared.rows.findings, *prepared.findings, *findings))),
        row_tables=tables,
    )


def _without_folder(finding: Finding) -> Finding:
    """A file's folder is not for a report's readers."""
    if "source" not in finding.params:
        return finding
    return replace(finding, params={**finding.params, "source": Path(finding.params["source"]).name})


def _first_row_number(sample: Batch) -> int | None:
    """1 or 0, if the samples go by their row numbers. A frame's index may be anything."""
    schema = sample.schema
    if schema.id_name is not None or schema.key or schema.samples_in != "rows" or not len(sample):
        return None
    ends = [(sample.sample_ids[row], int(sample.places[row])) for row in (0, len(sample) - 1)]
    return next((first for first in (1, 0) if all(name == str(place + first) for name, place in ends)), None)


def versions() -> dict[str, str]:
    return {
        "eigenlens": __version__,
        "Python": platform.python_version(),
        "NumPy": np.__version__,
        "SciPy": scipy.__version__,
    }


def methods_part(
    prepared: Prepared, method: str, command: str, findings: Iterable[Finding], options: Options | None = None
) -> MethodsPart:
    """New data is taken to be laid out as the `options` say that this was."""
    return MethodsPart(
        method=method,
        command=command,
        versions=versions(),
        input_sha256=prepared.rows.sample.schema.sha256,
        layout=layout_words(options) if options else (),
        findings=tuple(findings),
    )


def scores_part(
    prepared: Prepared,
    model: AnalysisModel,
    measured: Measured,
    findings: Iterable[Finding],
    tables: Mapping[str, LazyTable],
) -> ScoresPart:
    """With the tables of scores before the other `tables`."""

    def scores(batch: Batch) -> Columns:
        return by_component(model.scores(batch.values)[:, : model.n_scores], model.prefix)

    ids = measured.in_hand.sample_ids
    own = {"scores": table_of_scored(measured, lambda block: by_component(block.scores, model.prefix))}
    if aside := prepared.supplementary:
        own["supplementary_scores"] = replace(table_of_batches(aside.then(Completing(model)), scores), by_sample=False)
    return ScoresPart(
        ids=ids if isinstance(ids, RowNumbers) else tuple(ids),  # spelling out millions takes longer than the fit
        values=measured.scores,
        labels=(*measured.in_hand.labels.values(), *prepared.quality.control_labels(measured.in_hand)),
        n_total=measured.count,
        prefix=model.prefix,
        n_scores=model.n_scores or None,
        findings=tuple(findings),
        row_tables={**own, **tables},
    )


def model_of(fitted: Fitted, options: Options, projector: Projector, scores: Array) -> AnalysisModel:
    """`scores` are those of the sample."""
    # In random order, so that a row of the model file cannot be matched to a row of the data by its place.
    kept = np.random.default_rng(0).choice(len(scores), min(len(scores), TRAINING_ROWS_KEPT), replace=False)
    k = fitted.variance.n_components
    # Unless a number was asked for, there are always two columns to plot.
    wanted = k if options.k is not None else max(k, 2)
    return AnalysisModel(
        preparation=fitted.prepared.preparation,
        projector=projector,
        n_components=k,
        n_scores=min(wanted, scores.shape[1]),
        eigenvalues=fitted.variance.eigenvalues,
        ratio=fitted.variance.ratio,
        n_samples=fitted.prepared.rows.count,
        training_scores=scores[kept],
        method=options.method,
        scale=fitted.prepared.scale,
        imputer=fitted.imputer,
    )


def training_data_part(fitted: Fitted, method: str, measured: Measured, findings: Iterable[Finding] = ()) -> DataPart:
    on_gaps = []
    if imputer := fitted.imputer:
        on_gaps = [measured.estimates.on_training_rows(imputer), *measured.estimates.on_zeros(imputer.non_negative)]
    part = data_part(fitted.prepared, [*on_gaps, *findings])
    if fitted.imputer or (fitted.prepared.missing_cells and FILLED in fitted.prepared.rows.sample.traces):
        imputed = values_table(fitted.prepared.rows, lambda batch: batch.values, detail=True)
        part = replace(part, row_tables={**part.row_tables, "imputed": imputed})
    return replace(part, findings=tuple(_in_words_of(method, finding) for finding in part.findings))


def _in_words_of(method: str, finding: Finding) -> Finding:
    """A method has its own code, with its name in front, where the usual sentence would not be true of it."""
    own = f"{method}_{finding.code}"
    return replace(finding, code=own) if own in phrases("en") else finding
