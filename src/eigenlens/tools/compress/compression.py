"""The result of `compress`."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Language
from eigenlens.io.model_file.saveable import Saveable
from eigenlens.io.write.outputs import PathLike, replacing
from eigenlens.json_values import JSON
from eigenlens.language import language
from eigenlens.progress import Progress, silent
from eigenlens.tools.compress.compressor import Candidate, Compressor
from eigenlens.tools.compress.files import read_vectors
from eigenlens.tools.compress.vectors import Vectors

if TYPE_CHECKING:  # loaded only when something is to be shown or written
    from eigenlens.report.part import Say
    from eigenlens.report.result import Result, Written


class Compression(Saveable):
    """The result of `compress`. Stored vectors and queries both go through `transform`.

    Attributes
    ----------
    vectors : ndarray of shape (n_vectors, n_components)
        The shortened vectors, made in memory on first use. `write` streams them to a file instead.
    n_components, n_features_in_ : int
        The dimensions after and before.
    recall, margin : float
        The recall of queries that had no part in the fit or the choice, and two standard errors of it.
    reached : bool
        Whether fewer dimensions than the original keep the recall asked for.
    metric : str
        How vectors are compared, before and after.
    centred : bool
        Whether the mean is subtracted first.
    candidates : dict of str to Candidate
        The size and recall of "centred", "uncentred" and "int8".
    findings : tuple of Finding
        What was decided and measured. Printing the result shows the main ones.

    Examples
    --------
    >>> import numpy as np
    >>> import eigenlens
    >>> X = np.random.default_rng(0).normal(size=(300, 4)) @ np.eye(4, 32)
    >>> result = eigenlens.compress(X)
    >>> result.n_components, result.reached, result.candidates["int8"].bytes
    (4, True, 32)
    """

    def __init__(self, model: Compressor, data: Vectors, inputs: Iterable[Path]) -> None:
        self.model = model
        self.findings = (*model.findings, *data.findings)
        self._data: Vectors | None = data
        self._inputs = tuple(inputs)
        if data.columns is not None:
            self.feature_names_in_ = data.columns

    @property
    def n_components(self) -> int:
        return self.model.projection.n_components

    @property
    def n_features_in_(self) -> int:
        return self.model.projection.n_features

    @property
    def recall(self) -> float:
        return self.model.chosen.recall

    @property
    def margin(self) -> float:
        return self.model.chosen.margin

    @property
    def reached(self) -> bool:
        return self.model.reached

    @property
    def metric(self) -> str:
        return self.model.projection.metric

    @property
    def centred(self) -> bool:
        return self.model.projection.mean is not None

    @property
    def candidates(self) -> dict[str, Candidate]:
        return {candidate.name: candidate for candidate in self.model.candidates}

    @cached_property
    def vectors(self) -> Array:
        return self.model.projection.apply_to_all(self._own_vectors())

    def transform(self, X: object) -> Array:
        """Shorten queries, or further vectors.

        Parameters
        ----------
        X : array, sparse matrix, frame or path
            One vector, or one in each row.

        Returns
        -------
        ndarray of shape (n_components,) or (n_vectors, n_components)

        Examples
        --------
        >>> import numpy as np
        >>> import eigenlens
        >>> X = np.random.default_rng(0).normal(size=(300, 4)) @ np.eye(4, 32)
        >>> eigenlens.compress(X).transform(X[0]).shape
        (4,)
        """
        is_flat = isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 1
        if is_flat and isinstance(X, Iterable) and np.ndim(next(iter(X), [])) == 0:
            return self.transform([X.tolist() if hasattr(X, "tolist") else X])[0]
        return self.model.projection.apply_to_all(self._read(X))

    def to_dict(self, lang: Language | None = None) -> dict[str, JSON]:
        """The content of summary.json.

        Parameters
        ----------
        lang : {"en", "zh"}, optional
            The language of the findings. By default that of the locale.

        Returns
        -------
        dict

        Examples
        --------
        >>> import numpy as np
        >>> import eigenlens
        >>> X = np.random.default_rng(0).normal(size=(300, 4)) @ np.eye(4, 32)
        >>> eigenlens.compress(X).to_dict()["n_components"]
        4
        """
        return self._account(lang).json()

    def report(self, path: PathLike, lang: Language | None = None) -> Path:
        """Write the report as one HTML file that needs no network.

        Parameters
        ----------
        path : str or path
            The file to write.
        lang : {"en", "zh"}, optional
            By default that of the locale.

        Returns
        -------
        Path
            The file.

        Examples
        --------
        >>> import numpy as np
        >>> import eigenlens
        >>> X = np.random.default_rng(0).normal(size=(300, 4)) @ np.eye(4, 32)
        >>> eigenlens.compress(X).report("recall.html").name
        'recall.html'
        """
        return self._account(lang).save_page(path)

    def save(self, path: PathLike) -> None:
        """Write the model, without the vectors and without pickle.

        Parameters
        ----------
        path : str or path
            The file to write. `eigenlens.load(path)` gives the model back.

        Examples
        --------
        >>> import numpy as np
        >>> import eigenlens
        >>> X = np.random.default_rng(0).normal(size=(300, 4)) @ np.eye(4, 32)
        >>> eigenlens.compress(X).save("model.npz")
        >>> eigenlens.load("model.npz").transform(X[:2]).shape
        (2, 4)
        """
        with replacing(path, self._inputs) as draft:
            super().save(draft)

    def write(self, folder: PathLike, lang: Language | None = None, progress: Progress = silent) -> "Written":
        """Write the files that the command does.

        Parameters
        ----------
        folder : str or path
            It is made if need be.
        lang : {"en", "zh"}, optional
            By default that of the locale.
        progress : callable, optional
            Hears the step, the rows written and the rows in all.

        Returns
        -------
        Written
            The `folder`, and the `names` of the files.

        Examples
        --------
        >>> import numpy as np
        >>> import eigenlens
        >>> X = np.random.default_rng(0).normal(size=(300, 4)) @ np.eye(4, 32)
        >>> eigenlens.compress(X).write("short").names
        ['report.html', 'vectors.npy', 'model.npz', 'summary.json']
        """
        return result_of(self, lang, progress).write(folder)

    def write_vectors(self, X: object, path: PathLike) -> Path:
        """Shorten further vectors into a .npy file, a block at a time.

        Parameters
        ----------
        X : array, sparse matrix, frame or path
            One vector in each row.
        path : str or path
            The file to write.

        Returns
        -------
        Path
            The file.

        Examples
        --------
        >>> import numpy as np
        >>> import eigenlens
        >>> X = np.random.default_rng(0).normal(size=(300, 4)) @ np.eye(4, 32)
        >>> np.load(eigenlens.compress(X[:200]).write_vectors(X[200:], "more.npy")).shape
        (100, 4)
        """
        vectors = self._read(X)
        with replacing(path, self._inputs + vectors.paths) as draft:
            self.model.projection.write(vectors, draft)
        return Path(path)

    def __repr__(self) -> str:
        return "\n".join(finding.message(language(None)) for finding in self.findings if finding.level != "note")

    def _own_vectors(self) -> Vectors:
        if self._data is None:
            raise InputError("A saved model holds no vectors. Pass them to transform or write_vectors.")
        return self._data

    def _read(self, X: object) -> Vectors:
        vectors = read_vectors(X, "The data", getattr(self, "feature_names_in_", None))
        if vectors.shape[1] != self.n_features_in_:
            raise InputError(
                f"{vectors.name} has {vectors.shape[1]} columns, but the model takes vectors of {self.n_features_in_}. "
                "Pass them as the embedding model gave them."
            )
        return vectors

    def _account(self, lang: Language | None) -> "Result[Say]":
        from eigenlens.tools.compress.parts import account_of

        return account_of(self.model, self.findings, self._inputs, language(lang))

    def _saved_state(self) -> dict[str, object]:
        state = {name: value for name, value in vars(self).items() if name != "vectors"}
        return state | {"_data": None, "_inputs": ()}

    __getstate__ = _saved_state


def result_of(compression: Compression, lang: Language | None, progress: Progress) -> "Result[Say]":
    """All that the command writes: the account of the recall, the vectors and the model."""
    from eigenlens.tools.compress.parts import VectorsPart

    account = compression._account(lang)
    vectors = VectorsPart(shortener=compression.model.projection, vectors=compression._own_vectors(), progress=progress)
    return replace(account, parts=[*account.parts, vectors], model=compression)
