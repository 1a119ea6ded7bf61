"""The functions that users call."""

import inspect
import os
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eigenlens.language import language
from eigenlens.options import Options, input_paths

if TYPE_CHECKING:
    from eigenlens.api.analysis import Analysis


def analyze(data: Any, **options: Any) -> "Analysis":
    """Analyse a file, frame, array, sparse matrix or AnnData, and explain the result. The options are the command's."""
    from eigenlens.analysis import run as pipeline
    from eigenlens.api.analysis import Analysis

    chosen = Options.from_keywords(options)
    outcome = pipeline.run(data, chosen)
    assert outcome.model is not None
    return Analysis(outcome, outcome.model, data, input_paths(data, chosen), language(chosen.lang))


def project(model: Any, data: Any, **options: Any) -> "Analysis":
    """Place new samples on a model's components, prepared as its own were, and test them against its limits.

    `model` is an `Analysis`, a fitted estimator, a loaded model or the path of a saved one.
    The options are those of `analyze` that say how to read data.
    """
    from eigenlens.analysis import project as projection
    from eigenlens.api.analysis import Analysis

    chosen = Options.from_keywords(options)
    model = model.model if isinstance(model, Analysis) else model
    outcome, frozen = projection.run(model, data, chosen)
    return Analysis(outcome, frozen, data, input_paths(data, chosen), language(chosen.lang))


def load(path: str | os.PathLike[str]) -> Any:
    """The model or estimator that `save` or the command wrote. Loading runs no code from the file."""
    from eigenlens.io import model_file

    return model_file.load(path)


def example_path() -> Path:
    """The Palmer penguins table that ships with eigenlens (Gorman, Williams and Fraser 2014; CC0)."""
    return Path(str(files("eigenlens").joinpath("examples", "penguins.csv")))


# For help() and completion in notebooks.
_data, *_ = inspect.signature(analyze).parameters.values()
analyze.__signature__ = inspect.Signature([_data, *inspect.signature(Options).parameters.values()])  # type: ignore[attr-defined]
analyze.__doc__ = "\n".join([analyze.__doc__ or "", *(inspect.getdoc(Options) or "").splitlines()[1:]])
