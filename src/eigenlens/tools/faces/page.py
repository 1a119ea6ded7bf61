"""The reports of `eigenlens faces`."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding, Language, phrase
from eigenlens.report.charts.basic import histogram, line_chart
from eigenlens.report.charts.scores import score_explorer
from eigenlens.report.cloud import Cloud
from eigenlens.report.page import Block, Figure, Gallery, Grid, Section, percent, render_page
from eigenlens.tools.faces.model import FaceModel, Matches

SHOWN_FACES = 15
SHOWN_MATCHES = 48
SHOWN_COMPONENTS = 5
RECONSTRUCTIONS = (1, 5, 10, 20, 40, 80)
LONGEST_SIDE = 200


def render_faces(model: FaceModel, findings: Sequence[Finding], lang: Language = "en", name: str = "") -> str:
    if len(model.shape) < 2 or model.shape[2:] not in ((), (1,), (3,)):
        raise InputError("A report shows the images. Fit on an array of shape (images, height, width), grey or RGB.")
    say = partial(_say, lang)
    sections = [
        Section(say("faces_title_eigenfaces"), _eigenfaces(model, lang)),
        Section(say("faces_title_reconstruction"), _reconstructions(model, lang)),
        Section(say("faces_title_recognition"), _recognition(model, lang)),
        Section(say("faces_title_unknown"), _distances(model, lang)),
    ]
    return render_page(say("faces_title"), findings, sections, lang, name)


def render_matches(
    model: FaceModel,
    images: Array,
    names: Sequence[str],
    matches: Matches,
    findings: Sequence[Finding],
    lang: Language = "en",
    name: str = "",
) -> str:
    """New images with what each was taken for, the most doubtful first."""
    say = partial(_say, lang)
    order = np.lexsort((-matches.distance, matches.known))[:SHOWN_MATCHES].tolist()
    verdicts = np.where(matches.is_face, say("faces_unknown"), say("faces_not_a_face"))
    captions = [f"{names[i]} → {matches.person[i] if matches.known[i] else verdicts[i]}" for i in order]
    gallery = Gallery([_small(images[i]) for i in order], captions, say("faces_caption_matches"))
    sections = [
        Section(say("faces_title_recognition"), [gallery]),
        Section(say("faces_title_unknown"), _distances(model, lang, matches.distance)),
    ]
    return render_page(say("faces_title"), findings, sections, lang, name)


def _say(lang: Language, code: str, /, **params: object) -> str:
    return phrase(code, lang, **params)


def _eigenfaces(model: FaceModel, lang: Language) -> list[Block]:
    say, pca = partial(_say, lang), model.decomposition
    ratio = pca.variance_ratio
    faces = [_like(pca.mean.reshape(model.shape), model.examples), *pca.axes[:SHOWN_FACES].reshape(-1, *model.shape)]
    captions = [say("faces_mean"), *(f"{i + 1} ({share:.1%})" for i, share in enumerate(ratio[:SHOWN_FACES]))]
    blocks: list[Block] = [Gallery(list(map(_small, faces)), captions, say("faces_caption_eigenfaces"))]
    if (fisherfaces := model.fisherfaces) is not None:
        shown = list(map(_small, fisherfaces[: SHOWN_FACES + 1]))
        blocks.append(Gallery(shown, [str(i + 1) for i in range(len(shown))], say("faces_caption_fisherfaces")))
    curve = {"PCA": (np.arange(1, len(ratio) + 1), ratio.cumsum())}
    chart = line_chart(curve, say("faces_count"), say("faces_share"), y_format=".0%", y_domain=(0, 1))
    return [*blocks, Figure(chart, say("faces_caption_share"))]


def _reconstructions(model: FaceModel, lang: Language) -> list[Block]:
    most = model.decomposition.n_components
    counts = [*(k for k in RECONSTRUCTIONS if k < most), most]
    captions = [*(f"k = {k}" for k in counts), phrase("faces_original", lang)]
    return [
        Gallery(
            [
                *(_small(_like(model.reconstruct(image[None], k)[0], image)) for k in counts),
                _small(_like(image, image)),
            ],
            captions,
            phrase("faces_caption_reconstruction", lang, person=str(person)),
        )
        for image, person in zip(model.examples, model.people.tolist(), strict=False)
    ]


def _recognition(model: FaceModel, lang: Language) -> list[Block]:
    say, calibration, matcher = partial(_say, lang), model.calibration, model.matcher
    rows = [
        (say(f"faces_{method}"), say(f"faces_{metric}"), k, percent(accuracy), "✓" * (recipe == matcher.recipe))
        for recipe, accuracy, _ in calibration.trials
        for method, metric, k in [recipe]
    ]
    header = [say(f"faces_{name}") for name in ("method", "distance", "count", "held_out", "used")]
    people = {say("faces_person"): model.people[matcher.codes].astype(str)}
    shares = model.decomposition.variance_ratio
    cloud = Cloud.of(matcher.gallery[:, :SHOWN_COMPONENTS], shares=shares, labels=people, lang=lang)
    explorer = score_explorer(cloud, say("faces_caption_scores"), say("faces_person"))
    return [Grid(header, rows, say("faces_caption_trials")), explorer]


def _distances(model: FaceModel, lang: Language, new: Array | None = None) -> list[Block]:
    say, calibration = partial(_say, lang), model.calibration
    if not np.isfinite(calibration.threshold):
        return []
    series = {"faces_known": calibration.chosen.known, "faces_strangers": calibration.unknown, "faces_new": new}
    chart = histogram(
        {say(code): values for code, values in series.items() if values is not None and len(values)},
        say("faces_distance"),
        say("faces_images"),
        x_mark=(calibration.threshold, say("faces_limit")),
    )
    return [Figure(chart, say("faces_caption_distances"))]


def _like(image: Array, original: Array) -> Array:
    """As bytes on the original's scale, so that a reconstruction has its brightness and contrast."""
    low, high = (0, 255) if original.dtype == np.uint8 else (float(original.min()), float(original.max()))
    return np.clip((image.astype(np.float64) - low) * 255 / (high - low or 1), 0, 255).round().astype(np.uint8)


def _small(image: Array) -> Array:
    step = -(-max(image.shape[:2]) // LONGEST_SIDE)
    return image[::step, ::step, 0] if image.shape[2:] == (1,) else image[::step, ::step]
