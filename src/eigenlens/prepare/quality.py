"""What says how well each sample was measured: its depth, its missing cells, and whether it is a quality control."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.census import LeftOut
from eigenlens.data.infer import vocabulary as said
from eigenlens.data.rows import Rows
from eigenlens.findings import Finding
from eigenlens.prepare.row_totals import row_totals
from eigenlens.stats.labels import Label

DEPTH, GAPS, CONTROLS = "sequencing_depth", "missing_cells", "QC"  # as labels
SHALLOW = 0.1  # of the median depth
FEWEST_WITH_GAPS = 3
FEWEST_CONTROLS = 3


@dataclass(frozen=True, eq=False)
class Quality:
    """The depths and the gaps are indexed by the samples' places in the table."""

    depths: Array | None = None
    gaps: Array | None = None
    controls: Array = field(default_factory=lambda: np.zeros(0, np.intp))  # places

    def with_depths(self, rows: Rows) -> tuple[Self, list[Finding]]:
        """A failed library stays noisy however it is scaled, so the findings name it."""
        places, totals = zip(*((batch.places, row_totals(batch)) for batch in rows.batches()), strict=True)
        depths = np.zeros(places[-1][-1] + 1)
        depths[np.concatenate(places)] = np.concatenate(totals)
        return replace(self, depths=depths), _on_shallow(rows, depths)

    def measures(self, batch: Batch) -> tuple[Label, ...]:
        """To test against the components. A label of the user's keeps its name."""
        measures = []
        if self.depths is not None:
            measures.append(Label.quantity(DEPTH, np.log10(np.maximum(self.depths[batch.places], 1))))
        if self.gaps is not None and np.count_nonzero(self.gaps[batch.places]) >= FEWEST_WITH_GAPS:
            measures.append(Label.quantity(GAPS, self.gaps[batch.places]))
        return tuple(label for label in measures if label.name not in batch.labels)

    def marks_of_controls(self, batch: Batch) -> Array | None:
        return np.isin(batch.places, self.controls) if len(self.controls) else None

    def control_labels(self, batch: Batch) -> tuple[Label, ...]:
        """To colour the plot by, unless a label already sets the controls apart."""
        marks = self.marks_of_controls(batch)
        if marks is None or CONTROLS in batch.labels or _controls_by_label(batch).any():
            return ()
        return (Label.category(CONTROLS, np.where(marks, CONTROLS, "sample").tolist()),)


def are_controls(batch: Batch) -> Array:
    """True for each sample whose id, or whose level of a label, calls it a pooled quality control."""
    by_label = _controls_by_label(batch)
    return by_label if by_label.any() else np.array([said.is_control(name) for name in batch.sample_ids], bool)


def control_places(rows: Rows) -> Array:
    """Empty where there are too few to have a spread, or hardly any other samples."""
    places = np.concatenate([batch.places[are_controls(batch)] for batch in rows.batches()])
    return places if FEWEST_CONTROLS <= len(places) <= rows.count - 2 else places[:0]


def _controls_by_label(batch: Batch) -> Array:
    is_control = np.zeros(len(batch), bool)
    for label in batch.labels.values():
        codes = [code for code, level in enumerate(label.levels or ()) if said.CONTROL.fullmatch(said.words(level))]
        is_control |= np.isin(label.values, codes)
    return is_control


def _on_shallow(rows: Rows, depths: Array) -> list[Finding]:
    if not (is_read := depths > 0).any():
        return []
    usual = float(np.median(depths[is_read]))
    is_shallow, shallow = is_read & (depths < SHALLOW * usual), LeftOut("shallow_libraries")
    for batch in rows.batches() if is_shallow.any() else ():
        shallow.add(batch.places, batch.sample_ids, is_shallow[batch.places])
    sizes = {"least": float(depths[is_read].min()), "usual": usual}
    return [replace(finding, params={**finding.params, **sizes}) for finding in shallow.findings]
