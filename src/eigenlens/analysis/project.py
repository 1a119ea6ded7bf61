"""New samples on a saved model's components."""

import pkgutil
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.analysis.assembly import data_part, is_path, methods_part, table_of
from eigenlens.analysis.incomplete import count_missing, on_zeros
from eigenlens.analysis.outcome import AnalysisModel, Outcome
from eigenlens.analysis.parts.scores import ScoresPart
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.run import read, with_command
from eigenlens.analysis.statistics.outliers import describe_new_distances
from eigenlens.analysis.streamed import should_stream
from eigenlens.analysis.summary import Summary
from eigenlens.analysis.tables import sample_table, with_row_tables
from eigenlens.arrays import Array
from eigenlens.data.dataset import Dataset
from eigenlens.data.selection import take_columns
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io import model_file
from eigenlens.io.write.tables import LazyTable
from eigenlens.language import language
from eigenlens.model import Decomposition
from eigenlens.options import PROJECTING, Options, command_text, flag
from eigenlens.prepare.preparation import Preparation, Prepared, prepare_new
from eigenlens.progress import Progress, silent

_OWN_COMMANDS = {
    "FaceModel": "For new images, use eigenlens faces FOLDER --model MODEL.",
    "Recommender": "For new users, use eigenlens recommend RATINGS --model MODEL.",
}


def run(saved: Any, data: Any, options: Options, progress: Progress = silent) -> Outcome:
    """`saved` is an analysis's model, a fitted estimator, or the path of either."""
    loaded = model_file.load(saved) if is_path(saved) else saved
    if (way_out := _OWN_COMMANDS.get(type(loaded).__name__)) and is_path(data) and Path(data).expanduser().is_dir():
        raise InputError(f"{data} is a folder, and project takes a table. {way_out}")
    model = loaded if isinstance(loaded, AnalysisModel) else _model_of_estimator(loaded)
    command = command_text("project", {"model": saved, "data": data}, options)
    options = _checked(options, model.preparation)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")  # they are matched here
        outcome = None
        if should_stream(data, options):
            outcome = pkgutil.resolve_name("eigenlens.analysis.streamed_projection:run")(model, data, options, progress)
        if outcome is None:
            dataset = matched(model.preparation, data, partial(read, data, options, progress))
            prepared = prepare_new(dataset, model.preparation, options.exclude_rows)
            progress("step_projecting")
            outcome = projected(model, prepared, options, len(prepared.rows), count_missing(prepared.dataset))
    return with_command(outcome, command)


def transformed(model: AnalysisModel, data: Any, options: Options) -> Array:
    if options.memory is not None:
        raise InputError("transform loads the data whole. To stay within memory=, use eigenlens.project.")
    dataset = matched(model.preparation, data, partial(read, data, _checked(options, model.preparation), silent))
    prepared = prepare_new(dataset, model.preparation, options.exclude_rows)
    found = model.scores(model.completed(prepared.dataset).values)[:, : model.n_scores or None]
    scores = np.full((len(dataset.sample_ids), found.shape[1]), np.nan, found.dtype)
    scores[prepared.rows] = found
    return scores


def projected(
    model: AnalysisModel, prepared: Prepared, options: Options, count: int, missing: int, zeros: Array | None = None
) -> Outcome:
    """The prepared rows may be a sample of `count` rows, of whose cells `missing` have to be estimated.

    `zeros` are then the `estimated_zeros` of all the rows.
    """
    dataset = model.completed(prepared.dataset)
    prepared = prepared._replace(dataset=dataset, scale=model.scale)
    findings = [Finding("new_cells_imputed", {"count": missing}, "problem")] if missing else []
    findings += on_zeros(dataset, model.imputer.non_negative if model.imputer else model.non_negative, zeros)
    table = table_of(prepared)
    if len(model.training_scores):
        done = Finding("projected", {"count": count, "trained": model.n_samples}, "result")
    else:
        done = Finding("projected_by_estimator", {"count": count, "kind": type(model.projector).__name__}, "result")
    scores, distances = model.measured(dataset)
    cautions: tuple[Finding, ...]
    if model.limits and distances:
        outliers, on_outliers = describe_new_distances(model.principal_axes, table, distances, model.limits)
        outliers, cautions = replace(outliers, findings=on_outliers), ()
    else:
        outliers, cautions = None, (Finding("projected_unchecked", level="result"),)
    if isinstance(model.projector, Decomposition):  # whose scores were measured in float64
        scores = scores.astype(np.promote_types(dataset.values.dtype, model.projector.axes.dtype), copy=False)
    on_method = (Finding("outliers_by_screen"),) if model.screen else ()
    summary = Summary(
        data=replace(data_part(prepared, findings), batch=None, kept=()),
        variance=VariancePart(
            eigenvalues=model.eigenvalues, ratio=model.ratio, n_components=model.n_components or scores.shape[1]
        ),
        scores=ScoresPart(
            ids=table.ids, values=scores, labels=table.labels, n_total=count, prefix=model.prefix, findings=cautions
        ),
        methods=methods_part(dataset, model.method, findings=on_method),
        outliers=outliers,
        training=ScoresPart(
            ids=("",) * len(model.training_scores),
            values=model.training_scores.reshape(-1, scores.shape[1]),
            n_total=model.n_samples,
            findings=(done,),
            prefix=model.prefix,
        ),
    )
    tables = {}
    if hasattr(model.projector, "predictions"):
        tables["predictions"] = LazyTable.of(
            sample_table(dataset, model.projector.predictions(dataset.values)), by_sample=True
        )
    k = model.n_scores or scores.shape[1]
    return Outcome(with_row_tables(summary, dataset, k, language(options.lang), **tables), model)


def matched(recipe: Preparation, data: Any, reader: Callable[[Sequence[str]], Dataset]) -> Dataset:
    """The data with the columns that the preparation starts from: by name where both sides have names."""
    is_array = hasattr(data, "ndim") and not hasattr(data, "columns") and data.shape[-1] == len(recipe.columns)
    if recipe.read is not None and (is_array or is_unnamed(recipe)):
        # Positions count among all the training columns, the unused ones too.
        return take_columns(reader(recipe.columns), recipe.read)
    return reader(recipe.features)


def is_unnamed(recipe: Preparation) -> bool:
    return recipe.columns == _made_up(len(recipe.columns))


def _checked(options: Options, recipe: Preparation) -> Options:
    if others := [name for name in options.chosen() if name not in PROJECTING]:
        raise InputError(f"{flag(others[0])} cannot be set in a projection, which repeats the model. Leave it out.")
    return replace(options, label=(*options.label, *recipe.labels))


def _made_up(count: int) -> tuple[str, ...]:
    return tuple(f"V{number}" for number in range(1, count + 1))


def _model_of_estimator(estimator: Any) -> AnalysisModel:
    """It has no limits and no training scores, and its own `transform` says how many components there are."""
    kind = type(estimator).__name__
    if not hasattr(estimator, "transform"):
        way_out = _OWN_COMMANDS.get(kind, "Give an analysis or an estimator.")
        raise InputError(f"The model is a {kind}, which does not project a table. {way_out}")
    if not hasattr(estimator, "n_features_in_"):
        raise InputError(f"The {kind} has not been fitted. Call fit before saving or projecting.")
    names = getattr(estimator, "feature_names_in_", _made_up(estimator.n_features_in_))
    return AnalysisModel(
        preparation=Preparation(columns=tuple(map(str, names))),
        projector=estimator,
        n_components=0,
        n_scores=0,
        eigenvalues=np.asarray(getattr(estimator, "explained_variance_", ())),
        ratio=np.asarray(getattr(estimator, "explained_variance_ratio_", ())),
        n_samples=getattr(estimator, "n_samples_", 0),
        training_scores=np.empty(0),
        scale="none"
        if getattr(estimator, "scale_", None) is None
        else "pareto"
        if estimator.scale == "pareto"
        else "unit",
    )
