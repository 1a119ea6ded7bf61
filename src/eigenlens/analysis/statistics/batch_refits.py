"""The part of a table on which a batch correction and a PCA are fitted again, each time without some rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from eigenlens.analysis.statistics.observations import Corrected, observe
from eigenlens.arrays import Array
from eigenlens.data.batch import join_batches
from eigenlens.model import Decomposition
from eigenlens.prepare.prepared import Prepared
from eigenlens.stats.combat.correction import fit_correction
from eigenlens.stats.combat.passes import Passes
from eigenlens.stats.labels import Label
from eigenlens.stats.outliers.measures import distances_from_scores
from eigenlens.stats.tables import sample_indices

REFITTED_CELLS, FEWEST_COLUMNS, MOST_COLUMNS = 60_000, 50, 1000
STREAMED_ROWS, MOST_OF_A_BATCH = 2_000, 200


@dataclass(frozen=True, eq=False, kw_only=True)
class Refitting:
    values: Array  # corrected, with estimates in the gaps
    uncorrected: Array
    codes: Array  # of the rows' batches
    k: int
    batch: Label
    mean_only: bool
    keep: Mapping[str, Label] = field(default_factory=dict)
    reference: str | None = None

    def corrected_by(self, rows: Array) -> Array:
        """All the rows, under a correction that is fitted to these."""
        correction, _ = fit_correction(
            Passes.over(self.uncorrected[rows]),
            self.batch.take(rows),
            {name: label.take(rows) for name, label in self.keep.items()},
            reference=self.reference,
            mean_only=self.mean_only,
        )
        return correction.apply(self.uncorrected, self.batch, self.keep)


def refitting_in_hand(values: Array, corrected: Corrected, codes: Array, k: int) -> Refitting:
    columns, k = _columns_and_components(len(values), values.shape[1], k)
    return Refitting(
        values=values[:, columns],
        uncorrected=corrected.uncorrected[:, columns],
        codes=codes,
        k=k,
        batch=corrected.batch,
        mean_only=corrected.correction.mean_only,
        keep=corrected.keep,
        reference=corrected.correction.reference,
    )


def refitting_of_stream(prepared: Prepared, codes: Array, kept: Decomposition) -> tuple[Refitting, Array]:
    """Of some batches, as if they were all. The pass that gathers them also gives every row's SPE."""
    is_wanted, parts, spe = _rows_to_refit(codes), [], np.empty(len(codes))
    columns, k = _columns_and_components(int(is_wanted.sum()), kept.n_features, kept.n_components)
    for batch in prepared.rows.batches("step_fitting"):
        positions = prepared.rows.positions(batch.places)
        spe[positions] = distances_from_scores(kept, *kept.transform_with_norms(batch.values)).spe
        if len(rows := np.flatnonzero(is_wanted[positions])):
            parts.append(batch.take(rows).take_features(columns))
    table = observe(prepared, join_batches(parts))
    assert table.corrected is not None
    correction, batches, keep, uncorrected, *_ = table.corrected

    # These batches alone may not tell the kept labels' effects, which all the rows have settled.
    effects = correction.effects[:, prepared.preparation.fitted_after_correction][:, columns]
    explained = correction.design(len(uncorrected), batches, keep).kept(slice(None)) @ effects
    values, uncorrected, observed = table.values - explained, uncorrected - explained, ~np.isnan(uncorrected)
    # Their own correction must leave them with the mean that the estimates in their gaps have.
    uncorrected -= np.nansum(uncorrected - values, axis=0) / np.maximum(observed.sum(axis=0), 1)
    some = Refitting(
        values=values,
        uncorrected=uncorrected,
        codes=codes[is_wanted],
        k=k,
        batch=batches,
        mean_only=correction.mean_only,
    )
    return replace(some, values=np.where(observed, some.corrected_by(np.arange(len(values))), values)), spe


def rows_by_batch(codes: Array) -> list[Array]:
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def _columns_and_components(n: int, p: int, k: int) -> tuple[Array, int]:
    columns = sample_indices(p, int(np.clip(REFITTED_CELLS // n, FEWEST_COLUMNS, MOST_COLUMNS)))
    return columns, k if len(columns) == p else min(k, len(columns) // 2)


def _rows_to_refit(codes: Array) -> Array:
    """True for the rows of one batch of each size from the smallest up, then of a second, while there is room."""
    members = sorted(rows_by_batch(codes), key=len)
    sizes = np.minimum([len(rows) for rows in members], MOST_OF_A_BATCH)
    turns = np.arange(len(sizes)) - np.searchsorted(sizes, sizes)
    order = np.argsort(turns, kind="stable")
    is_wanted = np.zeros(len(codes), bool)
    for rows in (members[at] for at in order[np.cumsum(sizes[order]) <= STREAMED_ROWS]):
        is_wanted[rows[sample_indices(len(rows), MOST_OF_A_BATCH)]] = True
    return is_wanted
