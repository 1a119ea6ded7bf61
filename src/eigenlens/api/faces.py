"""The two jobs of `eigenlens faces`: learning a folder of people, and naming new images."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eigenlens.analysis.outcome import Columns
from eigenlens.analysis.summary import VariancePart
from eigenlens.analysis.summary_json import finding_dict, plain
from eigenlens.analysis.tables import by_component, variance_table
from eigenlens.errors import InputError
from eigenlens.findings import Finding, Language
from eigenlens.io import model_file
from eigenlens.io.images import Album
from eigenlens.io.table import about
from eigenlens.methods.faces import FaceModel, Matches, fit_faces
from eigenlens.report.faces import render_faces, render_matches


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
    tables = {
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
    names, nearest = np.array(album.names), matches.person.astype(str)
    findings = [Finding("faces_identified", {"known": int(matches.known.sum()), "n": len(names)}, "result")]
    folders = np.array([person or "" for person in album.people])
    if (named := np.isin(folders, model.people.astype(str))).any():
        right = (nearest == folders)[named]
        shares = {"accuracy": float(right.mean()), "accepted": float((right & matches.known[named]).mean())}
        findings.append(Finding("faces_tested", {"n": len(right), **shares}, "result"))
    if not np.isfinite(model.calibration.threshold):
        findings.append(Finding("faces_no_threshold", level="problem"))
    if not matches.is_face.all():
        findings.append(Finding("faces_not_faces", about(names[~matches.is_face].tolist()), "problem"))
    return findings
