"""Shorter embeddings that keep a search's recall."""

import warnings
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.analysis.summary_json import finding_dict
from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding, Language
from eigenlens.io.model_file.saveable import Saveable
from eigenlens.io.write.outputs import Outputs, PathLike, output_folder, replacing
from eigenlens.language import language
from eigenlens.progress import Progress, silent
from eigenlens.sources.capacity import affordable_lanes
from eigenlens.threads import as_lane, in_parallel, thread_count
from eigenlens.tools.compress.compressor import Candidate, Compressor, Goal, fit_compressor
from eigenlens.tools.compress.files import Reading, read_vectors
from eigenlens.tools.compress.vectors import Metric, Projection, Vectors

FILES = ("vectors.npy", "model.npz", "report.html", "summary.json")


def compress(
    X: Any,
    recall: float = 0.95,
    *,
    metric: Metric = "cosine",
    top: int = 10,
    max_components: int | None = None,
    queries: Any = None,
    seed: int = 0,
) -> "Compression":
    """Find the fewest dimensions with which a search still finds `recall` of the true `top` neighbours.

    Parameters
    ----------
    X
        One vector in each row: an array, frame or path. Files are read in blocks, whatever their size.
    metric
        How the search compares vectors: "cosine", "dot" or "l2".
    max_components
        The most dimensions to keep, even if the recall then falls short.
    queries
        Real queries, in the same forms as X. By default rows of X are held out to serve as queries.
    seed
        Which rows are held out.
    """
    result = compression_of(X, Goal(recall, metric, top, max_components), queries, seed)
    if not result.reached:
        warnings.warn(result.findings[0].message(language(None)), UserWarning, stacklevel=2)
    return result


def compression_of(data: Any, goal: Goal, queries: Any, seed: int, progress: Progress = silent) -> "Compression":
    reading = read_vectors(data, "The data")
    asking = None if queries is None else read_vectors(queries, "The set of queries", reading.vectors.columns)
    progress("step_fitting")
    model = fit_compressor(reading.vectors, goal, asking.vectors if asking else None, seed, progress)
    return Compression(model, reading.vectors, reading.findings, reading.paths + (asking.paths if asking else ()))


class Compression(Saveable):
    """The result of `compress`. Stored vectors and queries both go through `transform`."""

    def __init__(self, model: Compressor, data: Vectors, findings: Iterable[Finding], inputs: Iterable[Path]) -> None:
        self.model = model
        self.findings = (*model.findings, *findings)
        self._data: Vectors | None = data
        self._inputs = tuple(inputs)
        if data.columns is not None:
            self.feature_names_in_ = data.columns

    @property
    def n_components(self) -> int:
        return self._projection.n_components

    @property
    def n_features_in_(self) -> int:
        return self._projection.n_features

    @property
    def recall(self) -> float:
        """Measured on queries that had no part in the fit or the choice."""
        return self.model.chosen.recall

    @property
    def margin(self) -> float:
        """Two standard errors of `recall`."""
        return self.model.chosen.margin

    @property
    def reached(self) -> bool:
        """Whether fewer dimensions than the original keep the recall asked for."""
        return self.model.reached

    @property
    def metric(self) -> str:
        return self._projection.metric

    @property
    def centred(self) -> bool:
        return self._projection.mean is not None

    @property
    def candidates(self) -> dict[str, Candidate]:
        """The size and recall of "centred", "uncentred" and "int8"."""
        return {candidate.name: candidate for candidate in self.model.candidates}

    @cached_property
    def vectors(self) -> Array:
        """The shortened vectors, in memory. `write` streams them to a file instead."""
        return self._shortened(self._own_data())

    def transform(self, X: Any) -> Array:
        """Shorten one vector, or the rows of an array, frame or file."""
        if (isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 1) and np.ndim(next(iter(X), [])) == 0:
            return self.transform([X.tolist() if hasattr(X, "tolist") else X])[0]
        return self._shortened(self._new_rows(X).vectors)

    def to_dict(self, lang: Language | None = None) -> dict[str, Any]:
        """The content of summary.json."""
        model, lang = self.model, language(lang)
        return {
            "n_samples": model.n_vectors,
            "n_features": self.n_features_in_,
            "metric": self.metric,
            "top": model.goal.top,
            "target": model.goal.recall,
            "reached": self.reached,
            "n_components": self.n_components,
            "centred": self.centred,
            "recall": self.recall,
            "margin": self.margin,
            "dtype": self._projection.dtype.name,
            "candidates": [candidate._asdict() for candidate in model.candidates],
            "curves": {
                name: {"k": list(curve), "recall": list(curve.values())} for name, curve in model.curves.items()
            },
            "findings": [finding_dict(finding, lang) for finding in self.findings],
        }

    def report(self, path: PathLike, lang: Language | None = None) -> Path:
        """Write the report as one HTML file that needs no network."""
        with replacing(path, self._inputs) as draft:
            draft.write_text(self._page(language(lang)), encoding="utf-8", errors="backslashreplace")
        return Path(path)

    def save(self, path: PathLike) -> None:
        """Write the model, without the vectors and without pickle. `eigenlens.load(path)` gives it back."""
        with replacing(path, self._inputs) as draft:
            super().save(draft)

    def write(self, folder: PathLike, lang: Language | None = None, progress: Progress = silent) -> Outputs:
        """Write the files that the command does."""
        data = self._own_data()
        with output_folder(folder, self._inputs) as outputs:
            outputs.check(*FILES)
            self._stream(data, outputs.path("vectors.npy"), progress)
            self.save(outputs.path("model.npz"))
            outputs.text("report.html", self._page(language(lang)))
            outputs.json("summary.json", self.to_dict(lang))
        return outputs

    def write_vectors(self, X: Any, path: PathLike) -> Path:
        """Shorten further vectors into a .npy file, a block at a time."""
        reading = self._new_rows(X)
        with replacing(path, self._inputs + reading.paths) as draft:
            self._stream(reading.vectors, draft, silent)
        return Path(path)

    def __repr__(self) -> str:
        return "\n".join(finding.message(language(None)) for finding in self.findings if finding.level != "note")

    @property
    def _projection(self) -> Projection:
        return self.model.projection

    def _own_data(self) -> Vectors:
        if self._data is None:
            raise InputError("A saved model holds no vectors. Pass them to transform or write_vectors.")
        return self._data

    def _new_rows(self, X: Any) -> Reading:
        reading = read_vectors(X, "The data", getattr(self, "feature_names_in_", None))
        data = reading.vectors
        if data.shape[1] != self.n_features_in_:
            raise InputError(
                f"{data.name} has {data.shape[1]} columns, but the model takes vectors of {self.n_features_in_}. "
                "Pass them as the embedding model gave them."
            )
        return reading

    def _shortened(self, data: Vectors) -> Array:
        result = np.empty((data.shape[0], self.n_components), self._projection.dtype)

        def fill(rows: slice) -> None:
            result[rows] = self._projection.apply(data.read(rows))

        row_bytes = data.shape[1] * result.itemsize
        lane_bytes = 2 * data.block_rows * row_bytes  # a block as it was read, and once centred
        with as_lane(affordable_lanes(thread_count(), lane_bytes=lane_bytes, table_bytes=len(result) * row_bytes)):
            in_parallel(fill, [*data.blocks()])
        return result

    def _stream(self, data: Vectors, path: Path, progress: Progress) -> None:
        shape = (data.shape[0], self.n_components)
        with path.open("wb") as file:
            header = {"descr": self._projection.dtype.str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            for rows in data.blocks():
                file.write(self._projection.apply(data.read(rows)).tobytes())
                progress("step_writing", rows.stop, shape[0])

    def _page(self, lang: Language) -> str:
        from eigenlens.tools.compress.page import render_compression

        return render_compression(self.model, self.findings, self._inputs[0].name if self._inputs else "", lang)

    def _saved_state(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "vectors"}
        return state | {"_data": None, "_inputs": ()}

    __getstate__ = _saved_state
