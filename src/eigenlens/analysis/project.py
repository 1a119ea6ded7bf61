"""New samples on a saved model's components: an analysis without the two fits."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np

from eigenlens.analysis.assembly import data_part, methods_part, scores_part
from eigenlens.analysis.measuring import Measured, Placement, measure
from eigenlens.analysis.method import Outcome, OwnModel
from eigenlens.analysis.model import AnalysisModel, Projector
from eigenlens.analysis.parts.predictions import predictions_part
from eigenlens.analysis.parts.scores import ScoresPart
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.sample_tables import table_of_batches, with_outlier_table
from eigenlens.analysis.statistics.observations import observe
from eigenlens.analysis.statistics.outliers import describe_new_outliers
from eigenlens.analysis.summary import Summary
from eigenlens.analysis.topic import Finished, topics
from eigenlens.arrays import Matrix
from eigenlens.data.batch import Batch
from eigenlens.data.infer.known_features import numbered
from eigenlens.data.opening import open_rows
from eigenlens.data.rows import is_in_hand
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io import model_file
from eigenlens.io.write.tables import Columns
from eigenlens.language import language
from eigenlens.model import Decomposition
from eigenlens.options import Options, command_text
from eigenlens.prepare.preparation import Preparation
from eigenlens.prepare.prepared import Prepared
from eigenlens.progress import Progress, silent
from eigenlens.solvers.scaling import Scale

_OWN_COMMANDS = {
    "FaceModel": "For new images, use eigenlens faces FOLDER --model MODEL.",
    "Recommender": "For new users, use eigenlens recommend RATINGS --model MODEL.",
}


@runtime_checkable
class Classifier(Protocol):
    """A projector that also tells classes."""

    def predictions(self, data: Matrix, /) -> Columns: ...


def run(saved: object, data: object, options: Options, progress: Progress = silent) -> Outcome:
    """`saved` is an analysis's model, a fitted estimator, or the path of either."""
    loaded = model_file.load(saved) if isinstance(saved, str | os.PathLike) else saved
    command = command_text("project", {"model": saved, "data": data}, options)
    if isinstance(loaded, OwnModel):
        return Outcome(_naming(saved, loaded.project(data, options, command, progress)), loaded)
    is_folder = isinstance(data, str | os.PathLike) and Path(data).expanduser().is_dir()
    if is_folder and (way_out := _OWN_COMMANDS.get(type(loaded).__name__)):
        raise InputError(f"{data} is a folder, and project takes a table. {way_out}")
    model = loaded if isinstance(loaded, AnalysisModel) else _model_of_estimator(loaded)

    def place(batch: Batch) -> Placement:
        scores, distances = model.place(batch)
        if isinstance(model.projector, Decomposition):  # whose scores are measured in float64
            scores = scores.astype(np.promote_types(batch.values.dtype, model.projector.axes.dtype), copy=False)
        return Placement(scores, distances)

    with _names_matched():
        prepared = model.prepared(open_rows(data, options, model.needs(data, options), progress), options)
        progress("step_projecting")
        measured = measure(prepared.rows, place, model.n_scores or None)
    summary = _summary(model, prepared, measured, options, command)
    for topic in topics():
        finished = Finished(prepared=prepared, model=model, measured=measured, summary=summary, options=options)
        summary = summary.adding(topic.of_projection(finished))
    return Outcome(_naming(saved, summary), model)


def _naming(saved: object, summary: Summary) -> Summary:
    """With the name of the model's file, if it has one."""
    name = Path(saved).name if isinstance(saved, str | os.PathLike) else None
    return replace(summary, methods=replace(summary.methods, model_name=name))


def _summary(model: AnalysisModel, prepared: Prepared, measured: Measured, options: Options, command: str) -> Summary:
    estimates, width = measured.estimates, measured.scores.shape[1]
    on_gaps = [Finding("new_cells_imputed", {"count": estimates.count}, "problem")] if estimates.count else []
    on_gaps += [Finding("new_cells_filled", {"count": estimates.filled})] if estimates.filled else []
    on_gaps += estimates.on_zeros(model.imputer.non_negative if model.imputer else model.non_negative)
    outliers, cautions = None, [Finding("projected_unchecked", level="result")]
    if model.limits:
        outliers = describe_new_outliers(
            model.principal_axes, observe(prepared, measured.in_hand), measured, model.limits
        )
        outliers, cautions = with_outlier_table(outliers, measured, language(options.lang)), []
    tables, own = {}, []
    if isinstance(classifier := model.projector, Classifier):
        predictions = _names_matched()(lambda batch: classifier.predictions(batch.values))
        tables["predictions"] = table_of_batches(prepared.rows, predictions)
        batches = [prepared.rows.sample] if is_in_hand(prepared.rows) else prepared.rows.batches("step_projecting")
        own.append(predictions_part((batch, predictions(batch)) for batch in batches))
    is_scale_known = len(model.training_scores) > 0 or model.scale != "none"
    on_method = [Finding("outliers_by_screen")] if model.screen else []
    return Summary(
        data=replace(data_part(prepared, on_gaps), is_scale_known=is_scale_known),
        variance=VariancePart(
            eigenvalues=model.eigenvalues, ratio=model.ratio, n_components=model.n_components or width
        ),
        scores=scores_part(prepared, model, measured, cautions, tables),
        methods=methods_part(prepared, model.method, command, on_method, options),
        outliers=outliers,
        own=tuple(own),
        training=ScoresPart(
            ids=("",) * len(model.training_scores),
            values=model.training_scores.reshape(-1, width),
            n_total=model.n_samples,
            prefix=model.prefix,
            findings=(_on_projecting(model, measured.count),),
        ),
    )


def _on_projecting(model: AnalysisModel, count: int) -> Finding:
    if len(model.training_scores):
        return Finding("projected", {"count": count, "trained": model.n_samples}, "result")
    return Finding("projected_by_estimator", {"count": count, "kind": type(model.projector).__name__}, "result")


@contextmanager
def _names_matched() -> Iterator[None]:
    """An estimator that was fitted to a frame warns of bare values, though their columns were matched by name."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        yield


def _model_of_estimator(estimator: object) -> AnalysisModel:
    """It has no limits and no training scores, and its own `transform` says how many components there are."""
    kind = type(estimator).__name__
    if not isinstance(estimator, Projector):
        way_out = _OWN_COMMANDS.get(kind, "Give an analysis or an estimator.")
        raise InputError(f"The model is a {kind}, which does not project a table. {way_out}")
    if (width := getattr(estimator, "n_features_in_", None)) is None:
        raise InputError(f"The {kind} has not been fitted. Call fit before saving or projecting.")
    scale: Scale = "none"
    if getattr(estimator, "scale_", None) is not None:
        scale = "pareto" if getattr(estimator, "scale", None) == "pareto" else "unit"
    return AnalysisModel(
        preparation=Preparation(columns=tuple(map(str, getattr(estimator, "feature_names_in_", numbered(width))))),
        projector=estimator,
        n_components=0,
        n_scores=0,
        eigenvalues=np.asarray(getattr(estimator, "explained_variance_", ())),
        ratio=np.asarray(getattr(estimator, "explained_variance_ratio_", ())),
        n_samples=getattr(estimator, "n_samples_", 0),
        training_scores=np.empty(0),
        scale=scale,
    )
