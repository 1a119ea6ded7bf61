"""`Eigenfaces`."""

from __future__ import annotations

from numbers import Real
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.estimators.classes import classes_of
from eigenlens.estimators.parameters import refuse, require_choice, require_count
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
    classes_ : ndarray
        The people, sorted.
    mean_face_, eigenfaces_ : ndarray
        The mean image, and a stack of `n_components_` images that are the principal axes.
    fisherfaces_ : ndarray or None
        The discriminants as images, with the method "fisher".
    explained_variance_, explained_variance_ratio_, n_components_, n_features_in_
        As in `PCA`.
    threshold_ : float
        The greatest distance at which `identify` takes a face for known.
    cv_accuracy_ : float
        The share of training images recognised in cross-validation.
    findings_ : tuple of Finding
        What the fit chose and noticed, in words.
    model_ : FaceModel
        All that was learnt, from which the other attributes come.

    Examples
    --------
    >>> import numpy as np
    >>> from eigenlens import Eigenfaces
    >>> random = np.random.default_rng(0)
    >>> faces = random.uniform(0, 255, size=(3, 8, 8))
    >>> photographs = np.repeat(faces, 4, axis=0) + random.normal(scale=5, size=(12, 8, 8))
    >>> model = Eigenfaces(2).fit(photographs, np.repeat(["Ada", "Bo", "Cy"], 4))
    >>> model.predict(faces).tolist()
    ['Ada', 'Bo', 'Cy']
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

    def fit(self, X: ArrayLike | PathLike, y: ArrayLike | None = None) -> Self:
        """Learn the eigenfaces, and how far a known face may lie.

        Parameters
        ----------
        X : images or path
            Images of one shape, or a folder of them.
        y : array-like of shape (n_images,) or None
            The person in each image. For a folder, None takes the names of its folders.

        Returns
        -------
        self
        """
        self._check_parameters()
        if isinstance(X, PathLike):
            album = read_images(X)
            X = album.images
            if y is None:
                y = album.named_people()
        images = stacked(X)
        people, codes = classes_of(y, len(images), "Eigenfaces")
        k, false_accept = self.n_components, self.false_accept
        model = fit_faces(images, codes, people, k, method=self.method, metric=self.metric, false_accept=false_accept)
        self._adopt(model)
        return self

    def predict(self, X: ArrayLike | PathLike) -> Array:
        """Name the nearest known person, however far. `identify` also says whether to believe it.

        Parameters
        ----------
        X : images or path
            Of the training images' shape.

        Returns
        -------
        ndarray of shape (n_images,)
            One of `classes_` for each image.
        """
        return self.identify(X).person

    def identify(self, X: ArrayLike | PathLike) -> Matches:
        """Match images with the known faces.

        Parameters
        ----------
        X : images or path
            Of the training images' shape.

        Returns
        -------
        Matches
            For each image the nearest `person`, the `distance`, and whether it `is_face` and is `known`.
        """
        images = self._images(X)
        return self.model_.identify(images)

    def transform(self, X: ArrayLike | PathLike) -> Array:
        """Project images on the eigenfaces.

        Parameters
        ----------
        X : images or path
            Of the training images' shape.

        Returns
        -------
        ndarray of shape (n_images, n_components)
            The scores.
        """
        images = self._images(X)
        return self.model_.transform(images)

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Draw images from their scores.

        Parameters
        ----------
        X : array-like of shape (n_images, k)
            Scores on the first k eigenfaces.

        Returns
        -------
        ndarray
            A stack of images.
        """
        check_is_fitted(self)
        scores = np.asarray(X, np.float64)
        if scores.ndim != 2 or scores.shape[1] > self.n_components_:
            raise InputError(f"X has shape {scores.shape}. Give a row of at most {self.n_components_} scores an image.")
        return self.model_.decomposition.reconstruct(scores).reshape(-1, *self.model_.shape)

    def reconstruct(self, X: ArrayLike | PathLike, k: int | None = None) -> Array:
        """Draw images as the leading eigenfaces see them.

        Parameters
        ----------
        X : images or path
            Of the training images' shape.
        k : int or None
            How many eigenfaces to use. None is all.

        Returns
        -------
        ndarray
            A stack of images.
        """
        images = self._images(X)
        if k is not None and k not in range(self.n_components_ + 1):
            raise InputError(f"k is {k!r}. Give a number of eigenfaces from 0 to {self.n_components_}.")
        return self.model_.reconstruct(images, k)

    def report(self, path: PathLike, lang: Language | None = None) -> Path:
        """Write the mean face, eigenfaces, reconstructions and calibration as one HTML file.

        Parameters
        ----------
        path : str or path
            The file to write.
        lang : "en", "zh" or None
            The page's language. None follows the locale.

        Returns
        -------
        Path
            The file.
        """
        from eigenlens.report.part import Say
        from eigenlens.tools.faces.job import report_of

        check_is_fitted(self)
        return report_of(self.model_, Say(language(lang))).save_page(path)

    def _check_parameters(self) -> None:
        require_count(self, "n_components")
        require_choice(self, "method", METHODS)
        if self.metric not in (None, *METRICS):
            refuse(self, "metric", f"None or one of {', '.join(METRICS)}")
        is_share = isinstance(self.false_accept, Real) and 0 < float(self.false_accept) < 1
        if not (self.false_accept is None or is_share):
            refuse(self, "false_accept", "None or a share between 0 and 1")

    def _images(self, X: ArrayLike | PathLike) -> ArrayLike:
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

    def _saved_state(self) -> dict[str, object]:
        """The parameters and `model_`, from which the other fitted attributes come."""
        return {name: value for name, value in vars(self).items() if name == "model_" or not name.endswith("_")}

    @classmethod
    def _from_saved_state(cls, state: dict[str, object]) -> Self:
        estimator = super()._from_saved_state(state)
        if isinstance(model := state.get("model_"), FaceModel):
            estimator._adopt(model)
        return estimator
