"""From data and options to an outcome: read, prepare, and hand over to the method."""

import pkgutil
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.analysis.outcome import Outcome
from eigenlens.analysis.streamed import should_stream
from eigenlens.catalogue import METHODS
from eigenlens.data.annotation import annotated
from eigenlens.data.dataset import Dataset, ReadOptions, load_dataset
from eigenlens.io.table import made_unique
from eigenlens.options import Options, Reading, command_text
from eigenlens.prepare.preparation import prepare
from eigenlens.progress import Progress, silent


def run(data: Any, options: Options, progress: Progress = silent) -> Outcome:
    if should_stream(data, options):
        outcome = pkgutil.resolve_name("eigenlens.analysis.streamed_analysis:run")(data, options, progress)
        return with_command(outcome, command_text(None, {"data": data}, options))
    # No name holds the data as read, so that its memory is freed when preparation replaces it.
    prepared = prepare(annotated(read(data, options, progress), options.annotate), options)
    progress("step_fitting")
    outcome = pkgutil.resolve_name(f"{METHODS[options.method]}.method:run")(prepared, options)
    return with_command(outcome, command_text(None, {"data": data}, options))


def read_options(options: Options, features: Sequence[str] | None = None) -> ReadOptions:
    shared: dict[str, Any] = {name: getattr(options, name) for name in Reading.declarations()}
    design = [name for name in (options.batch, *options.keep) if name is not None]
    shared["label"] = tuple(dict.fromkeys([*options.label, *design]))
    return ReadOptions(**shared, features=features, design=design)


def read(data: Any, options: Options, progress: Progress, features: Sequence[str] | None = None) -> Dataset:
    progress("step_reading")
    dataset = load_dataset(
        data, read_options(options, features), lambda done, total: progress("step_reading", done, total)
    )
    progress("step_preparing")
    if (index := own_index(data, dataset.id_name, dataset.samples_in)) is not None and dataset.id_name is None:
        # Rows go by the numbers that the caller sees, not by a count from 1.
        is_from_zero = index.dtype.kind == "i" and np.array_equal(index, np.arange(len(index)))
        ids = ["0", *dataset.sample_ids[:-1]] if is_from_zero else made_unique(list(map(str, index.tolist())))[0]
        dataset = replace(dataset, sample_ids=ids) if len(ids) == len(dataset.sample_ids) else dataset
    return dataset


def own_index(data: Any, id_name: str | None, samples_in: str) -> Any:
    """A pandas frame's index, unless its samples are named by something else."""
    is_pandas = hasattr(data, "iloc") and hasattr(data, "columns")
    return data.index if is_pandas and samples_in == "rows" and id_name not in set(map(str, data.columns)) else None


def with_command(outcome: Outcome, command: str) -> Outcome:
    summary = outcome.summary
    return outcome._replace(summary=replace(summary, methods=replace(summary.methods, command=command)))
