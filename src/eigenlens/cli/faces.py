"""`eigenlens faces DIR`."""

from pathlib import Path
from typing import Any

from eigenlens.cli.options import Json, Lang, Out, default_folder, with_flags
from eigenlens.cli.process import plan_for_one_fit
from eigenlens.cli.terminal import steps
from eigenlens.language import language
from eigenlens.tools.faces.options import FaceOptions


@with_flags(FaceOptions.declarations())
def faces(images: Path, /, *, out: Out = None, lang: Lang = None, json: Json = False, **flags: Any) -> None:
    """Learn eigenfaces from a folder of people, or with --model say who is in new images.

    Parameters
    ----------
    images
        A folder with one folder of images for each person. With --model, any folder of images, or one image.
    """
    options, lang = FaceOptions(**flags), language(lang)
    folder = out or default_folder(images, "identified" if options.model else "faces")
    with steps(lang) as progress:
        progress("step_reading")
        from eigenlens.tools.faces.job import check_destination, run

        plan_for_one_fit()
        check_destination(folder, images, options)
        result = run(images, options, lang, progress)
        progress("step_writing")
        written = result.write(folder)
    result.show(written, as_json=json)
