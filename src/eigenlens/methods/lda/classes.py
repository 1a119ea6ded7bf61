"""Which label holds the classes, and which class each sample is in."""

from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.census import LeftOut, on_marked
from eigenlens.data.rows import Rows
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.options import Options

MOST_CLASSES = 1000
NO_CLASS = -1


class Classes(NamedTuple):
    label: str
    names: Array
    codes: Array  # of every sample
    counts: Array


def find_classes(rows: Rows, options: Options) -> Classes:
    name = options.label[0] if options.label else _only_category(rows.sample, but_for=options.batch)
    label = rows.labels([name])[name]
    is_known = ~np.isnan(label.values)
    present, counts = np.unique(label.values[is_known], return_counts=True)
    if (present != present.round()).any() or not 2 <= len(present) <= min(MOST_CLASSES, counts.sum() - 1):
        raise InputError(
            f"{rows.sample.schema.source}: {name} cannot serve as classes, with {len(present):,} different values in "
            f"{counts.sum():,} samples. Give --label a column of 2 to {MOST_CLASSES:,} categories that samples share."
        )
    names = [label.levels[int(value)] if label.levels else f"{value:.0f}" for value in present.tolist()]
    codes = np.where(is_known, np.searchsorted(present, label.values), NO_CLASS)
    return Classes(name, np.array(names, object), codes, counts)


def on_classes(classes: Classes, rows: Rows) -> list[Finding]:
    unlabelled = LeftOut("lda_unlabelled")
    if classes.counts.sum() < rows.count:
        for batch in rows.batches():
            unlabelled.add(batch.places, batch.sample_ids, classes.codes[rows.positions(batch.places)] == NO_CLASS)
    return [
        Finding("lda_label", {"label": classes.label, "count": len(classes.names)}),
        *unlabelled.findings,
        *on_marked("lda_lone_classes", classes.names.tolist(), classes.counts == 1),
    ]


def _only_category(sample: Batch, but_for: str | None) -> str:
    categories = [name for name, label in sample.labels.items() if label.is_category and name != but_for]
    if len(categories) == 1:
        return categories[0]
    known = f"Its categories are {', '.join(categories)}." if categories else "A sample sheet (--samples) can add it."
    raise InputError(
        f"--method lda needs the column of classes in {sample.schema.source}. Name it with --label. {known}"
    )
