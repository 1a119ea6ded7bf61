"""The labels that a batch correction goes by."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.dataset import Dataset
from eigenlens.errors import InputError
from eigenlens.io.cells import number_text
from eigenlens.io.table import numbers_in
from eigenlens.stats.labels import Label


def label_named(dataset: Dataset, wanted: str) -> Label:
    alike = [name for name in dataset.labels if name.casefold() == wanted.casefold()]
    if wanted in dataset.labels or len(alike) == 1:
        return dataset.labels[wanted if wanted in dataset.labels else alike[0]]
    known = f"Its labels are {', '.join(dataset.labels)}." if dataset.labels else "It has no labels."
    raise InputError(
        f"The batch correction needs the label {wanted}, which {dataset.source} lacks. {known} "
        "Add the column, or give a sample sheet that has it with --samples."
    )


def with_kinds(dataset: Dataset, is_category: Mapping[str, bool]) -> Dataset:
    """With these labels as categories or quantities, whatever their values made them look like."""
    labels = dict(dataset.labels)
    for name, category in is_category.items():
        label = label_named(dataset, name)
        if category and label.levels is None:
            texts = (None if np.isnan(value) else number_text(value) for value in label.values.tolist())
            labels[label.name] = Label.category(label.name, texts)
        elif not category and label.levels is not None:
            labels[label.name] = Label.quantity(label.name, numbers_in((c or "" for c in label.decoded()), "."))
    return replace(dataset, labels=labels)


def design(dataset: Dataset, batch: str, keep: tuple[str, ...]) -> tuple[Array, dict[str, Array]]:
    """The arguments that ComBat takes."""
    return label_named(dataset, batch).decoded(), {name: label_named(dataset, name).decoded() for name in keep}
