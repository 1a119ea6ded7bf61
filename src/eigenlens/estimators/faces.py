"""`Eigenfaces`."""

from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.estimators.lda import classes_of
from eigenlens.estimators.parameters import require, require_count
from eigenlens.findings import Finding, Language
from eigenlens.io.model_file.saveable import Saveable
from eigenlens.io.write.outputs import PathLike
from eigenlens.language import language
from eigenlens.tools.faces.images import read_images
from eigenlens.tools.faces.model import METHODS, METRICS, FaceModel, Matches, fit_faces, stacked


class Eigenfaces(Saveable, ClassifierMixin, TransformerMixin, BaseEstimator):
    """Recognises a face by the nearest known one on the leading principal components of the pixels.

    Images are an array of shape (images, height, width), (images, height, width, 3) or (images, pixels), a list of
    arrays or Pillow images, or the path of a folder with one folder of images for each person.

    Parameters
    ----------
    n_components : int or None
        How many eigenfaces. None is 40, or with `method="auto"` the best of several.
    method : "eigen", "fisher" or "auto"
        "fisher" compares faces on the discriminants of their scores. "auto" chooses the method, and whichever of
        `n_components` and `metric` is None, by cross-validation on the training images.
    metric : "euclidean", "cosine" or None
        None is "euclidean", unless the method is "auto".
    false_accept : float or None
        The share of strangers that `identify` may take for known. None balances it with the known faces rejected.

    Attributes
    ----------
    model_ : FaceModel
        All that was learnt. The attributes `classes_`, `n_components_`, `mean_face_`, `eigenfaces_`, `fisherfaces_`,
        `explained_variance_`, `explained_variance_ratio_`, `threshold_`, `cv_accuracy_` and
        `findings_` come from it.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        method: str = "eigen",
        metric: str | None = None,
        false_accept: float | None = None,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.metric = metric
        self.false_accept = false_accept

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to images and the person in each. For a folder, the people are its folders' names."""
        require_count(self, "n_components")
        require(self, "method", self.method in METHODS, f"one of {', '.join(METHODS)}")
        require(self, "metric", self.metric in (None, *METRICS), f"None or one of {', '.join(METRICS)}")
        is_share = isinstance(self.false_accept, Real) and 0 < float(self.false_accept) < 1
        require(self, "false_accept", self.false_accept is None or is_share, "None or a share between 0 and 1")
        if isinstance(X, PathLike):
            album = read_images(X)
            X, y = album.images, album.named_people() if y is None else y
        images = stacked(X)
        people, codes = classes_of(y, len(images), "Eigenfaces")
        options: dict[str, Any] = {"method": self.method, "metric": self.metric, "false_accept": self.false_accept}
        self._adopt(fit_faces(images, codes, people, self.n_components, **options))
        return self

    def predict(self, X: Any) -> Array:
        """The nearest known person for each image, however far. `identify` also says whether to believe it."""
        return self.identify(X).person

    def identify(self, X: Any) -> Matches:
        """For each image the nearest `person`, the `distance`, and whether it `is_face` and is `known`."""
        images = self._images(X)
        return self.model_.identify(images)

    def transform(self, X: Any) -> Array:
        """Scores on the eigenfaces."""
        images = self._images(X)
        return self.model_.transform(images)

    def inverse_transform(self, X: Any) -> Array:
        """The images whose scores are X."""
        check_is_fitted(self)
        scores = np.asarray(X, np.float64)
        if scores.ndim != 2 or scores.shape[1] > self.n_components_:
            raise InputError(f"X has shape {scores.shape}. Give a row of at most {self.n_components_} scores an image.")
        return self.model_.decomposition.reconstruct(scores).reshape(-1, *self.model_.shape)

    def reconstruct(self, X: Any, k: int | None = None) -> Array:
        """The images as the first k eigenfaces draw them, or all."""
        images = self._images(X)
        if k is not None and k not in range(self.n_components_ + 1):
            raise InputError(f"k is {k!r}. Give a number of eigenfaces from 0 to {self.n_components_}.")
        return self.model_.reconstruct(images, k)

    def report(self, path: PathLike, lang: Language | None = None) -> Path:
        """Write the mean face, eigenfaces, reconstructions and calibration as one HTML file."""
        from eigenlens.report.part import Say
        from eigenlens.tools.faces.job import report_of

        check_is_fitted(self)
        return report_of(self.model_, Say(language(lang))).save_page(path)

    def _images(self, X: Any) -> Any:
        check_is_fitted(self)
        return read_images(X).images if isinstance(X, PathLike) else X

    def _adopt(self, model: FaceModel) -> None:
        pca = model.decomposition
        self.model_, self.classes_, self.n_components_ = model, model.people, pca.n_components
        self.mean_face_, self.eigenfaces_ = pca.mean.reshape(model.shape), pca.axes.reshape(-1, *model.shape)
        self.fisherfaces_, self.n_features_in_ = model.fisherfaces, model.n_features_in_
        self.explained_variance_, self.explained_variance_ratio_ = pca.eigenvalues, pca.variance_ratio
        self.threshold_, self.cv_accuracy_ = model.calibration.threshold, model.calibration.chosen.accuracy
        self.findings_: tuple[Finding, ...] = model.findings

    def _saved_state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name == "model_" or not name.endswith("_")}

    @classmethod
    def _from_saved_state(cls, state: dict[str, Any]) -> Self:
        estimator = super()._from_saved_state(state)
        if "model_" in state:
            estimator._adopt(state["model_"])
        return estimator
