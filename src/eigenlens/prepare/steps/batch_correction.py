"""Removing a batch effect with ComBat."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch, with_labels
from eigenlens.data.rows import Rows
from eigenlens.errors import InputError
from eigenlens.io.cells import number_text
from eigenlens.io.names import split_names
from eigenlens.io.table import numbers_in
from eigenlens.options import Preparing
from eigenlens.prepare.cell_checks import require_size
from eigenlens.prepare.step import Cell, Decision, Step
from eigenlens.prepare.treatment import Treatment
from eigenlens.stats.combat.correction import Correction, fit_correction
from eigenlens.stats.combat.passes import Passes
from eigenlens.stats.labels import Label

UNCORRECTED = "uncorrected"  # the trace of the values before the correction
_PURPOSE = "a batch correction"


@dataclass(frozen=True, eq=False)
class BatchCorrection(Step):
    correction: Correction
    written_as = "corrected"

    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        if options.batch is None:
            return None
        sample = rows.sample
        require_size(sample, is_training=True)
        given = [part for name in options.keep for part in split_names(name, sample.labels.__contains__)]
        batch_name, *kept = (_label_name(sample, name.strip()) for name in (options.batch, *given))
        labels = rows.labels([batch_name, *kept])

        def blocks() -> Iterator[Array]:
            return (batch.dense(_PURPOSE).values for batch in rows.batches())

        correction, findings = fit_correction(
            Passes(blocks, rows.count, len(sample.feature_names)),
            labels[batch_name],
            {name: labels[name] for name in kept},
            reference=options.reference_batch,
            mean_only=options.mean_only,
            batch_name=batch_name,
            feature_names=sample.feature_names,
        )
        return Decision(cls(correction), findings)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.correction.batch_name, *self.correction.kept

    def apply(self, batch: Batch) -> Batch:
        batch = batch.dense(_PURPOSE)
        batches, kept = self.design(batch)
        return replace(
            batch,
            values=self.correction.apply(batch.values, batches, kept),
            owns_values=False,  # they are still to be written
            labels=with_labels(batch.labels, [batches, *kept.values()]),
            traces={**batch.traces, UNCORRECTED: batch.values},
        )

    def unfit_among(self, rows: Rows) -> None:
        """A label that is missing or unknown is refused. Only here are all the rows seen together, to say which."""
        spelt = {name: _label_name(rows.sample, name) for name in self.labels}
        labels = rows.labels(list(spelt.values()))
        batches, *kept = self.as_fitted({name: labels[spelt[name]] for name in self.labels})
        self.correction.design(rows.count, batches, dict(zip(self.correction.kept, kept, strict=True)))

    def undo(self, batch: Batch, cell: Cell) -> Cell:
        batches, kept = self.design(batch, np.full(len(cell.values), cell.row))
        own = self.correction.of_features(slice(cell.column, cell.column + 1))
        return cell._replace(values=own.undo(cell.values[:, None], own.design(len(cell.values), batches, kept))[:, 0])

    def design(self, batch: Batch, rows: Array | slice = slice(None)) -> tuple[Label, Mapping[str, Label]]:
        """The batches of these samples, and their kept labels by name."""
        labels = {name: batch.labels[_label_name(batch, name)].take(rows) for name in self.labels}
        batches, *kept = self.as_fitted(labels)
        return batches, dict(zip(self.correction.kept, kept, strict=True))

    def as_fitted(self, labels: Mapping[str, Label]) -> list[Label]:
        """Its `labels`, as the categories or quantities that it took them for, whatever their values look like."""
        kept = (_of_kind(labels[each.name], is_category=bool(each.levels)) for each in self.correction.covariates)
        return [_of_kind(labels[self.correction.batch_name], is_category=True), *kept]


def _label_name(batch: Batch, wanted: str) -> str:
    """As the data spells it."""
    alike = [name for name in batch.labels if name.casefold() == wanted.casefold()]
    if wanted in alike or len(alike) == 1:
        return wanted if wanted in alike else alike[0]
    known = f"Its labels are {', '.join(batch.labels)}." if batch.labels else "It has no labels."
    raise InputError(
        f"The batch correction needs the label {wanted}, which {batch.schema.source} lacks. {known} "
        "Add the column, or give a sample sheet that has it with --samples."
    )


def _of_kind(label: Label, *, is_category: bool) -> Label:
    if is_category == label.is_category:
        return label
    if is_category:
        texts = (None if np.isnan(value) else number_text(value) for value in label.values.tolist())
        return Label.category(label.name, texts)
    return Label.quantity(label.name, numbers_in((cell or "" for cell in label.decoded()), "."))
