"""The parts of an outcome that every method fills in the same way."""

import os
import platform
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from eigenlens.analysis.outcome import AnalysisModel
from eigenlens.analysis.parts.data import DataPart
from eigenlens.analysis.parts.methods import MethodsPart
from eigenlens.analysis.parts.scores import ScoresPart
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.statistics import Table
from eigenlens.analysis.statistics.table import Corrected
from eigenlens.data.dataset import Dataset
from eigenlens.findings import Finding
from eigenlens.options import Options
from eigenlens.prepare.design import design
from eigenlens.prepare.preparation import Prepared
from eigenlens.version import __version__

TRAINING_ROWS_KEPT = 2000


def table_of(prepared: Prepared) -> Table:
    """The prepared data as the statistics take it."""
    dataset, recipe = prepared.dataset, prepared.recipe
    return Table(
        dataset.values,
        tuple(dataset.sample_ids),
        tuple(dataset.feature_names),
        tuple(dataset.labels.values()),
        tuple(dataset.display_names) if dataset.display_names else None,
        is_spectrum=dataset.hint == "spectrum",
        corrected_batch=recipe.correction.batch_name if recipe.correction else None,
        undo=partial(recipe.undo, dataset) if recipe.changes_values else None,
        row_totals=dataset.row_totals,
        estimated=dataset.estimated,
        batch=recipe.batch_names(dataset),
        corrected=_corrected(prepared),
        regular=prepared.regular,
    )


def _corrected(prepared: Prepared) -> Corrected | None:
    if (correction := prepared.recipe.correction) is None or prepared.uncorrected is None:
        return None
    _, keep = design(prepared.dataset, correction.batch_name, correction.kept)
    return Corrected(correction, prepared.uncorrected, keep)


def data_part(prepared: Prepared, findings: Iterable[Finding] = ()) -> DataPart:
    dataset, correction = prepared.dataset, prepared.recipe.correction
    return DataPart(
        name="" if dataset.format in ("array", "frame") or dataset.source == "the data" else Path(dataset.source).name,
        n_samples=len(dataset.sample_ids),
        features=tuple(dataset.feature_names),
        display_names=tuple(dataset.display_names) if dataset.display_names else None,
        labels=tuple(dataset.labels),
        id_column=dataset.id_name,
        ignored=tuple(name for name, role in dataset.roles.items() if role == "ignored"),
        samples_in=dataset.samples_in,
        missing_cells=prepared.missing_cells,
        scale=prepared.scale,
        batch=correction.batch_name if correction else None,
        kept=correction.kept if correction else (),
        places=prepared.rows,
        inputs=dataset.paths,
        findings=(*dataset.findings, *prepared.findings, *findings),
    )


def methods_part(dataset: Dataset, method: str, **details: Any) -> MethodsPart:
    """`details` are further fields: the route, accuracy and findings. The pipeline adds the command."""
    versions = {
        "eigenlens": __version__,
        "Python": platform.python_version(),
        "NumPy": np.__version__,
        "SciPy": scipy.__version__,
    }
    return MethodsPart(method=method, versions=versions, input_sha256=dataset.sha256, **details)


def model_of(
    prepared: Prepared, options: Options, projector: Any, variance: VariancePart, scores: ScoresPart, **details: Any
) -> AnalysisModel:
    """`details` are further fields, such as the imputer and limits."""
    n = len(scores.values)
    # In random order, so that a row of the model file cannot be matched to a row of the data by its place.
    kept = np.random.default_rng(0).choice(n, min(n, TRAINING_ROWS_KEPT), replace=False)
    # Unless a number was asked for, there are always two columns to plot.
    wanted = variance.n_components if options.k is not None else max(variance.n_components, 2)
    return AnalysisModel(
        preparation=prepared.recipe,
        projector=projector,
        n_components=variance.n_components,
        n_scores=min(wanted, scores.values.shape[1]),
        eigenvalues=variance.eigenvalues,
        ratio=variance.ratio,
        n_samples=scores.n_total,
        training_scores=scores.values[kept],
        method=options.method,
        prefix=scores.prefix,
        scale=prepared.scale,
        **details,
    )


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)
