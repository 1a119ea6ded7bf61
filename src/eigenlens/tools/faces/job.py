"""The two jobs of `eigenlens faces`: learning a folder of people, and naming new images."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding, Level
from eigenlens.io import model_file
from eigenlens.io.table import about
from eigenlens.options import input_paths
from eigenlens.progress import Progress
from eigenlens.report.part import Say
from eigenlens.report.result import Result
from eigenlens.tools.faces.images import Album, read_images
from eigenlens.tools.faces.model import LEAST_USEFUL_ACCURACY, FaceModel, Matches, fit_faces
from eigenlens.tools.faces.options import FaceOptions
from eigenlens.tools.faces.parts import EigenfacesPart, NewImagesPart, TrainingImagesPart


def run(images: Path, options: FaceOptions, say: Say, progress: Progress) -> Result[Say]:
    """Learn from the images, or with a saved model say who is in them."""
    saved = _load(options.model) if options.model else None
    album, name = read_images(images, options.resize), images.resolve().name
    progress("step_fitting")
    inputs, is_resized = input_paths(images, options), options.resize is not None
    if saved and options.model:
        parts = [replace(identify(album, name, saved), model_name=Path(options.model).name, is_resized=is_resized)]
        return Result(say=say, parts=parts, title=say("faces_title"), subtitle=name, inputs=inputs)
    people, codes = np.unique(album.named_people(), return_inverse=True)
    method, metric, false_accept = options.method or "eigen", options.metric, options.false_accept
    model = fit_faces(album.images, codes, people, options.k, method=method, metric=metric, false_accept=false_accept)
    report, notes = report_of(model, say, album.names), (*album.findings, Finding("faces_model_holds_faces"))
    training = TrainingImagesPart(model=model, album=album, is_resized=is_resized, findings=notes)
    return replace(report, parts=[*report.parts, training], subtitle=name, model=model, inputs=inputs)


def report_of(model: FaceModel, say: Say, names: Sequence[str] | None = None) -> Result[Say]:
    """A model's page. The `names` of the images that it learnt from are not in the model."""
    part = EigenfacesPart(model=model, names=names, findings=model.findings)
    return Result(say=say, parts=[part], title=say("faces_title"))


def identify(album: Album, name: str, model: FaceModel) -> NewImagesPart:
    """Who is in each image of the folder `name`, and how far the folders within it bear that out."""
    if album.images.shape[1:] != model.shape:
        found, wanted = (f"{width}x{height}" for height, width in (album.images.shape[1:], model.shape))
        raise InputError(f"The images of {name} are {found} pixels, and the model's {wanted}. Add --resize {wanted}.")
    matches = model.identify(album.images)
    findings = (*_on_matches(album, model, matches), *model.problems, *album.findings)
    return NewImagesPart(model=model, album=album, matches=matches, findings=findings)


def _load(path: Path) -> FaceModel:
    """What the command or `Eigenfaces.save` wrote."""
    loaded = model_file.load(path)
    model = getattr(loaded, "model_", loaded)
    if not isinstance(model, FaceModel):
        raise InputError(f"{path} is not a fitted model of faces. Give the model.npz that eigenlens faces wrote.")
    if len(model.shape) != 2:
        raise InputError(f"{path} was fitted to arrays of shape {model.shape}, and files are read as grey images.")
    return model


def _on_matches(album: Album, model: FaceModel, matches: Matches) -> list[Finding]:
    """A match counts as recognition only where the image's folder bears it out."""
    names, folders = np.array(album.names), np.array([person or "" for person in album.people])
    is_of_known = np.isin(folders, model.people.astype(str))
    is_of_stranger = ~is_of_known & (folders != "")
    findings = _on_known_people(names, folders, matches, is_of_known) if is_of_known.any() else []
    # Unless some folder is named after a known person, the folders may stand for days or cameras.
    is_unchecked = folders == "" if is_of_known.any() else np.ones(len(names), bool)
    if is_unchecked.any():
        counts = {"known": int(matches.known[is_unchecked].sum()), "n": int(is_unchecked.sum())}
        findings.append(Finding("faces_matched", counts, "result"))
    if is_of_stranger.any():
        let_in, n = names[is_of_stranger & matches.known].tolist(), int(is_of_stranger.sum())
        code = "faces_strangers_let_in" if let_in else "faces_strangers_kept_out"
        level: Level = "problem" if let_in and is_of_known.any() else "result"
        findings.append(Finding(code, about(let_in, n=n, share=len(let_in) / n), level))
    if not matches.is_face.all():
        findings.append(Finding("faces_not_faces", about(names[~matches.is_face].tolist()), "problem"))
    return findings


def _on_known_people(names: Array, folders: Array, matches: Matches, is_of_known: Array) -> list[Finding]:
    is_right = matches.person.astype(str) == folders
    n, recognised = int(is_of_known.sum()), int((is_right & matches.known).sum())
    accuracy = int(is_right.sum()) / n
    level: Level = "problem" if accuracy < LEAST_USEFUL_ACCURACY else "result"
    findings = [
        Finding("faces_identified", {"known": recognised, "n": n}, "result"),
        Finding("faces_tested", {"n": n, "accuracy": accuracy, "accepted": recognised / n}, level),
    ]
    if misnamed := names[is_of_known & matches.known & ~is_right].tolist():
        findings.append(Finding("faces_misnamed", about(misnamed), "problem"))
    return findings
