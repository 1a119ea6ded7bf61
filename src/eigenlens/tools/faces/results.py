"""The two jobs of `eigenlens faces`: learning a folder of people, and naming new images."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eigenlens.analysis.outcome import Columns
from eigenlens.analysis.summary import VariancePart
from eigenlens.analysis.summary_json import finding_dict, plain
from eigenlens.analysis.tables import by_component, variance_table
from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding, Language
from eigenlens.io import model_file
from eigenlens.io.table import about
from eigenlens.tools.faces.images import Album
from eigenlens.tools.faces.model import LEAST_USEFUL_ACCURACY, FaceModel, Matches, fit_faces
from eigenlens.tools.faces.page import render_faces, render_matches


class Results(NamedTuple):
    model: FaceModel
    findings: list[Finding]
    page: str
    tables: dict[str, Columns]

    def summary(self, album: Album, lang: Language) -> dict[str, Any]:
        calibration, pca = self.model.calibration, self.model.decomposition
        method, metric, k = calibration.chosen.recipe
        return plain(
            {
                "n_samples": len(album.names),
                "n_features": pca.n_features,
                "image_shape": self.model.shape,
                "people": self.model.people,
                "method": method,
                "metric": metric,
                "n_components": k,
                "eigenvalues": pca.eigenvalues,
                "variance_ratio": pca.variance_ratio,
                "accuracy": calibration.chosen.accuracy,
                "threshold": calibration.threshold,
                "false_accept": calibration.false_accept,
                "false_reject": calibration.false_reject,
                "findings": [finding_dict(finding, lang) for finding in self.findings],
            }
        )


def learnt(album: Album, name: str, lang: Language, k: int | None, **options: Any) -> Results:
    people, codes = np.unique(album.named_people(), return_inverse=True)
    model = fit_faces(album.images, codes, people, k, **options)
    findings = [*model.findings, *album.findings, Finding("faces_model_holds_faces")]
    pca = model.decomposition
    tables: dict[str, Columns] = {
        "scores": {"image": album.names, **by_component(model.matcher.gallery), "person": album.people},
        "variance": variance_table(VariancePart(eigenvalues=pca.eigenvalues, ratio=pca.variance_ratio, n_components=0)),
    }
    return Results(model, findings, render_faces(model, findings, lang, name), tables)


def identified(album: Album, name: str, lang: Language, model: FaceModel) -> Results:
    if album.images.shape[1:] != model.shape:
        found, wanted = (f"{width}x{height}" for height, width in (album.images.shape[1:], model.shape))
        raise InputError(f"The images of {name} are {found} pixels, and the model's {wanted}. Add --resize {wanted}.")
    matches = model.identify(album.images)
    findings = [*_on_matches(album, model, matches), *album.findings]
    nearest = matches.person.astype(str)
    predictions = {
        "image": album.names,
        "person": np.where(matches.known, nearest, "").tolist(),
        "nearest": nearest.tolist(),
        "distance": matches.distance,
        "known": matches.known,
        "is_face": matches.is_face,
    }
    page = render_matches(model, album.images, album.names, matches, findings, lang, name)
    return Results(model, findings, page, {"predictions": predictions})


def load_faces(path: Path) -> FaceModel:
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
        let_in = names[is_of_stranger & matches.known].tolist()
        params = about(let_in, n=int(is_of_stranger.sum()), share=len(let_in) / int(is_of_stranger.sum()))
        if not let_in:
            findings.append(Finding("faces_strangers_kept_out", params, "result"))
        else:
            findings.append(Finding("faces_strangers_let_in", params, "problem" if is_of_known.any() else "result"))
    if not matches.is_face.all():
        findings.append(Finding("faces_not_faces", about(names[~matches.is_face].tolist()), "problem"))
    return [*findings, *model.problems]


def _on_known_people(names: Array, folders: Array, matches: Matches, is_of_known: Array) -> list[Finding]:
    is_right = matches.person.astype(str) == folders
    n, recognised = int(is_of_known.sum()), int((is_right & matches.known).sum())
    shares = {"accuracy": int(is_right.sum()) / n, "accepted": recognised / n}
    findings = [
        Finding("faces_identified", {"known": recognised, "n": n}, "result"),
        Finding(
            "faces_tested", {"n": n, **shares}, "problem" if shares["accuracy"] < LEAST_USEFUL_ACCURACY else "result"
        ),
    ]
    if misnamed := names[is_of_known & matches.known & ~is_right].tolist():
        findings.append(Finding("faces_misnamed", about(misnamed), "problem"))
    return findings
