"""`eigenlens faces DIR`."""

from pathlib import Path
from typing import Any

from eigenlens.cli.options import Json, Lang, Out, with_flags
from eigenlens.errors import InputError
from eigenlens.options import default_folder
from eigenlens.tools.faces.options import FaceOptions


@with_flags(FaceOptions.declarations())
def faces(images: Path, /, *, out: Out = None, lang: Lang = None, json: Json = False, **flags: Any) -> None:
    """Learn eigenfaces from a folder of people, or with --model say who is in new images.

    Parameters
    ----------
    images
        A folder with one folder of images for each person. With --model, any folder of images, or one image.
    """
    from eigenlens.cli.tool import run_tool
    from eigenlens.tools.faces.job import run

    options = FaceOptions(**flags)
    folder = out or default_folder(images, "identified" if options.model else "faces")
    if options.model and (folder / "model.npz").exists():
        raise InputError(f"{folder} holds a model, whose report would be replaced. Use another -o.")
    files = ["predictions.csv"] if options.model else ["model.npz", "scores.csv", "variance.csv"]
    run_tool(run, images, options, folder=folder, files=files, lang=lang, json=json)
