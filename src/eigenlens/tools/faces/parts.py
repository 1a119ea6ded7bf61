"""What `eigenlens faces` shows and writes, of a model and of the images that it was given."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eigenlens.analysis.parts.variance import variance_table
from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.io.write.tables import Columns, LazyTable, by_component
from eigenlens.options.pasting import typed
from eigenlens.report.charts.basic import histogram, line_chart
from eigenlens.report.charts.scores import score_explorer
from eigenlens.report.cloud import Cloud
from eigenlens.report.next_steps import NextStep
from eigenlens.report.page import Block, Figure, Gallery, Grid, Number, Section, percent
from eigenlens.report.part import Part, Say
from eigenlens.report.result import MODEL
from eigenlens.tools.faces.calibration import Calibration
from eigenlens.tools.faces.images import Album
from eigenlens.tools.faces.model import FaceModel, Matches

SHOWN_FACES = 15
SHOWN_MATCHES = 48
PRINTED_MATCHES = 20
SHOWN_COMPONENTS = 5
RECONSTRUCTIONS = (1, 5, 10, 20, 40, 80)
LONGEST_SIDE = 200
NEW_IMAGES = "new_images"


@dataclass(frozen=True, eq=False, kw_only=True)
class EigenfacesPart(Part[Say]):
    """What a model learnt, and how well it recognises held-out images."""

    model: FaceModel
    names: Sequence[str] | None = None  # of the training images' files

    def next_steps(self, say: Say, files: Sequence[str], /) -> list[NextStep]:
        return [] if files else [NextStep(say("next_save"), 'model.save("model.npz")')]

    def sections(self, say: Say, /) -> list[Section]:
        if len(self.model.shape) < 2 or self.model.shape[2:] not in ((), (1,), (3,)):
            raise InputError(
                "A report shows the images. Fit on an array of shape (images, height, width), grey or RGB."
            )
        say = say.under("faces")
        return [
            Section(say("title_eigenfaces"), self._eigenfaces(say)),
            Section(say("title_reconstruction"), self._reconstructions(say)),
            Section(say("title_recognition"), [self._trials(say), self._scores(say)]),
            _distances(self.model.calibration, say),
        ]

    def _eigenfaces(self, say: Say) -> list[Block]:
        model, pca = self.model, self.model.decomposition
        ratio, mean = pca.variance_ratio, _on_scale_of(pca.mean.reshape(model.shape), model.examples)
        faces = [mean, *pca.axes[:SHOWN_FACES].reshape(-1, *model.shape)]
        captions = [say("mean"), *(f"{i + 1} ({share:.1%})" for i, share in enumerate(ratio[:SHOWN_FACES]))]
        blocks: list[Block] = [_gallery(faces, captions, say("caption_eigenfaces"))]
        if (fisherfaces := model.fisherfaces) is not None:
            shown = list(fisherfaces[: SHOWN_FACES + 1])
            blocks.append(_gallery(shown, [str(i + 1) for i in range(len(shown))], say("caption_fisherfaces")))
        curve = {"PCA": (np.arange(1, len(ratio) + 1), ratio.cumsum())}
        chart = line_chart(curve, say("count"), say("share"), y_format=".0%", y_domain=(0, 1))
        return [*blocks, Figure(chart, say("caption_share"))]

    def _reconstructions(self, say: Say) -> list[Block]:
        most = self.model.decomposition.n_components
        counts = [*(k for k in RECONSTRUCTIONS if k < most), most]
        captions = [*(f"k = {k}" for k in counts), say("original")]
        galleries: list[Block] = []
        for original, person in zip(self.model.examples, self.model.people.tolist(), strict=False):
            images = [*(self.model.reconstruct(original[None], k)[0] for k in counts), original]
            shown = [_on_scale_of(image, original) for image in images]
            galleries.append(_gallery(shown, captions, say("caption_reconstruction", person=str(person))))
        return galleries

    def _trials(self, say: Say) -> Grid:
        header = [say(name) for name in ("method", "distance", "count", "held_out", "used")]
        used = self.model.matcher.recipe
        rows = [
            (say(rule.method), say(rule.metric), rule.k, percent(accuracy), "✓" if rule == used else "")
            for rule, accuracy, _ in self.model.calibration.trials
        ]
        return Grid(header, rows, say("caption_trials"))

    def _scores(self, say: Say) -> Figure:
        matcher, shares = self.model.matcher, self.model.decomposition.variance_ratio
        people = {say("person"): self.model.people[matcher.codes].astype(str)}
        scores = matcher.gallery[:, :SHOWN_COMPONENTS]
        cloud = Cloud.of(scores, shares=shares, ids=self.names, labels=people, lang=say.lang)
        return score_explorer(cloud, say("caption_scores"), say("person"))


@dataclass(frozen=True, eq=False, kw_only=True)
class AlbumPart(Part[Say]):
    """A folder of images and a model. Both jobs give the same keys of summary.json."""

    model: FaceModel
    album: Album
    model_name: str = MODEL  # of its file
    is_resized: bool = False  # then new images will need it too

    def next_steps(self, say: Say, files: Sequence[str], /) -> list[NextStep]:
        height, width = self.model.shape
        resizing = ["--resize", f"{width}x{height}"] if self.is_resized else []
        command = typed(["eigenlens", "faces", NEW_IMAGES, "--model", self.model_name, *resizing])
        return [NextStep(say("faces_next", name=NEW_IMAGES), command)]

    def json(self, say: Say, /) -> Mapping[str, object]:
        calibration, pca, rule = self.model.calibration, self.model.decomposition, self.model.matcher.recipe
        return {
            "n_samples": len(self.album.names),
            "n_features": pca.n_features,
            "image_shape": self.model.shape,
            "people": self.model.people,
            "method": rule.method,
            "metric": rule.metric,
            "n_components": rule.k,
            "eigenvalues": pca.eigenvalues,
            "variance_ratio": pca.variance_ratio,
            "accuracy": calibration.chosen.accuracy,
            "threshold": calibration.threshold,
            "false_accept": calibration.false_accept,
            "false_reject": calibration.false_reject,
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingImagesPart(AlbumPart):
    """The images that the model learnt from."""

    def tables(self, say: Say, /) -> Mapping[str, LazyTable]:
        pca = self.model.decomposition
        scores = {"image": self.album.names, **by_component(self.model.matcher.gallery), "person": self.album.people}
        variance = variance_table(pca.eigenvalues, pca.variance_ratio)
        return {"scores": LazyTable.of(scores), "variance": LazyTable.of(variance)}


@dataclass(frozen=True, eq=False, kw_only=True)
class NewImagesPart(AlbumPart):
    """New images, with what each was taken for."""

    matches: Matches

    def tables(self, say: Say, /) -> Mapping[str, LazyTable]:
        matches, nearest = self.matches, self.matches.person.astype(str)
        predictions: Columns = {
            "image": self.album.names,
            "person": np.where(matches.known, nearest, "").tolist(),
            "nearest": nearest.tolist(),
            "distance": matches.distance,
            "known": matches.known,
            "is_face": matches.is_face,
        }
        return {"predictions": LazyTable.of(predictions)}

    def sections(self, say: Say, /) -> list[Section]:
        say, matches = say.under("faces"), self.matches
        doubtful_first = np.lexsort((-matches.distance, matches.known))[:SHOWN_MATCHES].tolist()
        verdicts = np.where(matches.is_face, self._named(say), say("not_a_face"))
        captions = [f"{self.album.names[i]} → {verdicts[i]}" for i in doubtful_first]
        gallery = _gallery([self.album.images[i] for i in doubtful_first], captions, say("caption_matches"))
        return [Section(say("title_recognition"), [gallery]), _distances(self.model.calibration, say, matches.distance)]

    def terminal(self, say: Say, /) -> list[Section]:
        say = say.under("faces")
        distances = [Number(f"{distance:.4g}") for distance in self.matches.distance[:PRINTED_MATCHES]]
        rows = list(zip(self.album.names, self._named(say), distances, strict=False))
        return [Section(say("title_recognition"), [Grid([say("images"), say("person"), say("distance")], rows)])]

    def _named(self, say: Say) -> Array:
        return np.where(self.matches.known, self.matches.person.astype(str), say("unknown"))


def _distances(calibration: Calibration, say: Say, new: Array | None = None) -> Section:
    """How far known faces, strangers and any new images lie from the nearest training image."""
    if not np.isfinite(calibration.threshold):
        return Section(say("title_unknown"), [])
    groups = {"known": calibration.chosen.known, "strangers": calibration.unknown, "new": new}
    series = {say(name): values for name, values in groups.items() if values is not None and len(values)}
    chart = histogram(series, say("distance"), say("images"), x_mark=(calibration.threshold, say("limit")))
    return Section(say("title_unknown"), [Figure(chart, say("caption_distances"))])


def _gallery(images: list[Array], captions: list[str], caption: str) -> Gallery:
    """Of images of one shape, thinned to fit the page."""
    step = math.ceil(max(images[0].shape[:2]) / LONGEST_SIDE)
    thinned = [image[::step, ::step, 0] if image.shape[2:] == (1,) else image[::step, ::step] for image in images]
    return Gallery(thinned, captions, caption)


def _on_scale_of(image: Array, original: Array) -> Array:
    """As bytes on the original's scale, so that a reconstruction has its brightness and contrast."""
    low, high = (0, 255) if original.dtype == np.uint8 else (float(original.min()), float(original.max()))
    return np.clip((image.astype(np.float64) - low) * 255 / (high - low or 1), 0, 255).round().astype(np.uint8)
