"""`eigenlens faces DIR`."""

import re
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from eigenlens.cli.options import Json, Lang, Out, default_folder
from eigenlens.cli.process import plan_for_one_fit
from eigenlens.cli.terminal import language, print_json, show_findings, show_table, show_written, steps
from eigenlens.errors import InputError
from eigenlens.findings import phrase

SHOWN_ROWS = 20


def faces(
    images: Path,
    /,
    *,
    out: Out = None,
    k: Annotated[int | None, Parameter(name=["-k", "--components"])] = None,
    method: Literal["eigen", "fisher", "auto"] | None = None,
    metric: Literal["euclidean", "cosine"] | None = None,
    false_accept: float | None = None,
    resize: str | None = None,
    model: Path | None = None,
    lang: Lang = None,
    json: Json = False,
) -> None:
    """Learn eigenfaces from a folder of people, or with --model say who is in new images.

    Parameters
    ----------
    images
        A folder with one folder of images for each person. With --model, any folder of images, or one image.
    k
        How many eigenfaces; 40 by default.
    method
        eigen (the default), fisher for Fisherfaces, or auto to choose it, -k and --metric by cross-validation.
    metric
        The distance between faces; euclidean by default.
    false_accept
        The share of strangers that may pass as known. By default it equals the share of known faces rejected.
    resize
        Crop and scale every image to WIDTHxHEIGHT, such as 92x112.
    model
        The model.npz of an earlier run.
    """
    lang, inputs = language(lang), [path for path in (images, model) if path]
    folder, size = out or default_folder(images, "identified" if model else "faces"), _size(resize)
    if false_accept is not None and not 0 < false_accept < 1:
        raise InputError(f"--false-accept is {false_accept:g}. Give a share between 0 and 1, such as 0.05.")
    if model and any(option is not None for option in (k, method, metric, false_accept)):
        raise InputError("With --model nothing is fitted, so -k, --method, --metric and --false-accept do not apply.")
    if model and (folder / "model.npz").exists():
        raise InputError(f"{folder} holds a model, whose report would be replaced. Use another -o.")
    with steps(lang) as progress:
        progress("step_reading")
        from eigenlens.io import model_file
        from eigenlens.io.write.outputs import check_folder, output_folder
        from eigenlens.tools.faces.images import read_images
        from eigenlens.tools.faces.results import identified, learnt, load_faces

        written = ["predictions.csv"] if model else ["model.npz", "scores.csv", "variance.csv"]
        plan_for_one_fit()
        check_folder(folder, inputs, ["report.html", "summary.json", *written])
        saved = load_faces(model) if model else None
        album, name = read_images(images, size), images.resolve().name
        progress("step_fitting")
        if saved is None:
            results = learnt(album, name, lang, k, method=method or "eigen", metric=metric, false_accept=false_accept)
        else:
            results = identified(album, name, lang, saved)
        progress("step_writing")
        summary = results.summary(album, lang)
        with output_folder(folder, inputs) as outputs:
            outputs.text("report.html", results.page)
            for table, columns in results.tables.items():
                outputs.csv(f"{table}.csv", columns)
            if saved is None:
                model_file.save(results.model, outputs.path("model.npz"))
            outputs.json("summary.json", summary)
    if json:
        print_json(summary)
        return
    show_findings(results.findings, lang)
    if predictions := results.tables.get("predictions"):
        cells = zip(*(predictions[column][:SHOWN_ROWS] for column in ("image", "person", "distance")), strict=True)
        rows = [(image, person or phrase("faces_unknown", lang), f"{far:.4g}") for image, person, far in cells]
        header = [phrase(f"faces_{column}", lang) for column in ("images", "person", "distance")]
        show_table(phrase("faces_title_recognition", lang), header, rows)
    show_written(outputs, lang)


def _size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (sides := re.fullmatch(r"([1-9]\d{0,3})\s*[xX×*,]\s*([1-9]\d{0,3})", text.strip())):
        raise InputError(f"--resize is {text!r}. Give a width and a height under 10,000 pixels, such as 92x112.")
    return int(sides[1]), int(sides[2])
