"""Each sample's change from the one before it, which takes the wandering out of a series."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch, items_at
from eigenlens.data.census import LeftOut
from eigenlens.data.rows import Rows, is_in_hand
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.scratch import ScratchFile
from eigenlens.io.table import listed
from eigenlens.options import Preparing
from eigenlens.prepare.step import Binding, Decision, Step
from eigenlens.prepare.timeline.columns import UNIT_IN_ID
from eigenlens.prepare.timeline.key import TimeKey, shown_names
from eigenlens.prepare.timeline.predecessors import AFTER_EXCLUDED, FIRST, UNDATED, Predecessors, find_predecessors
from eigenlens.prepare.timeline.search import dated_columns, find_time_key
from eigenlens.prepare.treatment import Treatment

Kind = Literal["difference", "returns"]


@dataclass(frozen=True)
class Changes(Step):
    """In the order of time, within each unit of a panel, or else in the order of the file. It keeps no sample."""

    kind: Kind
    time: str | None = None  # the column that ordered the training samples
    units: tuple[str, ...] = ()
    day_first: bool = False  # a few new dates such as 01/02/2020 would not show it

    changes_gaps = True
    can_be_undone = False

    @classmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> Decision | None:
        if options.changes is None:
            return None
        _require_compatible(rows, options, treatment)
        if (key := find_time_key(rows.sample, rows.count)) is None:
            return Decision(cls(options.changes))
        return Decision(cls(options.changes, key.column, key.units, key.clock.day_first))

    def bind(self, rows: Rows, excluded: Rows | None, *, is_training: bool) -> Binding:
        key = self.key_of(rows)
        levels, places = _levels(rows, self.kind)
        before = find_predecessors(rows, places, key, excluded)
        change = _Subtracting(self.kind, levels, places, before.positions)
        unfit, on_repeats, per_feature = _survey(rows, change, before)
        source = rows.sample.schema.source
        if not per_feature.any():
            raise InputError(
                f"{source}: no sample has one before it to take a change from. --changes needs at least two samples "
                "in a row, so give new samples with the one before them."
            )
        if is_training and len(never := items_at(rows.sample.feature_names, np.flatnonzero(per_feature == 0))):
            raise InputError(
                f"{source}: no two samples in a row have a value of {listed(never)}, so --changes finds no change "
                "there. Leave out such columns with --ignore."
            )
        return Binding(change, [*self._on_order(rows, key), *on_repeats], unfit)

    def apply(self, batch: Batch) -> Batch:
        raise TypeError("A change needs the sample before. Use the one that `bind` gives.")

    def key_of(self, rows: Rows) -> TimeKey | None:
        """The training samples' own columns where these have them, since a few new samples show no panel."""
        sample = rows.sample
        same = [key for key in dated_columns(sample, self.day_first) if key.column == self.time]
        if same and {*self.units} <= {*sample.labels, UNIT_IN_ID}:
            return replace(same[0], units=self.units)
        return find_time_key(sample, rows.count)

    def _on_order(self, rows: Rows, key: TimeKey | None) -> list[Finding]:
        schema = rows.sample.schema
        if key and key.units:
            names = {"time": shown_names(key.time_columns, schema), "units": shown_names(key.units, schema)}
            return [Finding(f"changes_{self.kind}_in_panel", names)]
        if key:
            return [Finding(f"changes_{self.kind}_in_time", {"time": shown_names(key.time_columns, schema)})]
        findings = [Finding(f"changes_{self.kind}_in_file")]
        if dated := dated_columns(rows.sample):
            (name,) = shown_names([dated[0].column], schema)
            findings.append(Finding("changes_times_shared", {"time": name}, "problem"))
        elif self.time is not None:
            findings.append(Finding("changes_times_absent", level="problem"))
        return findings


@dataclass(frozen=True, eq=False)
class _Subtracting:
    """It has every sample's level, and so treats each by itself, in whatever batch it comes."""

    kind: Kind
    levels: Array  # samples x features
    places: Array  # of those samples
    predecessors: Array  # for each of them, the position of the one before
    labels = ()

    def apply(self, batch: Batch) -> Batch:
        own = np.searchsorted(self.places, batch.places)
        earlier = self.earlier_levels(own).astype(np.float64, copy=False)
        batch = batch.dense("--changes")
        changes = batch.values - earlier
        if self.kind == "returns":
            # A ratio near 1 would lose the digits of a small return, and the difference those of a fall to near 0.
            ratios, changes = batch.values / earlier, changes / earlier
            is_small = ratios > 0.5
            np.log1p(changes, out=changes, where=is_small)
            np.log(ratios, out=changes, where=~is_small)
        return batch.with_values(changes)

    def earlier_levels(self, own: Array) -> Array:
        """Taken along the way that they lie in memory, which for a frame is by columns."""
        positions = self.predecessors[own].clip(0)
        return self.levels.T.take(positions, axis=1).T if self.levels.flags.f_contiguous else self.levels[positions]


def _require_compatible(rows: Rows, options: Preparing, treatment: Treatment) -> None:
    if options.supplementary_rows:
        raise InputError(
            "--changes needs the sample before each one, and --supplementary-rows takes samples out of their series. "
            "Use --exclude-rows, and then give the whole series to eigenlens project."
        )
    if options.changes == "returns" and treatment.takes_logarithms:
        raise InputError(
            f"{rows.sample.schema.source} is already given logarithms, and their differences are log returns. "
            "Use --changes difference, or add --no-log."
        )
    if getattr(rows.source(), "workers", None):
        raise InputError("--changes needs the sample before each one, which another worker may have. Drop --scheduler.")


def _levels(rows: Rows, kind: Kind) -> tuple[Array, Array]:
    """Every sample's values and place. A stream's values go in a temporary file, to be read in any order."""
    if is_in_hand(rows):
        return _checked(rows.sample, kind), rows.sample.places
    file, places = ScratchFile("The values for --changes"), []
    for batch in rows.batches():
        file.append(_checked(batch, kind).astype(np.float64, copy=False))
        places.append(batch.places)
    return file.mapped(np.float64).reshape(rows.count, -1), np.concatenate(places)


def _checked(batch: Batch, kind: Kind) -> Array:
    batch = batch.dense("--changes")
    if kind == "returns" and (is_wrong := batch.stored_cells <= 0).any():
        raise InputError(
            f"{batch.first_cell(is_wrong)}, and a log return needs values above zero. Correct that cell, name it with "
            "--missing if it stands for a gap, or fit with --changes difference."
        )
    return batch.stored_cells


def _survey(rows: Rows, change: _Subtracting, before: Predecessors) -> tuple[list[LeftOut], list[Finding], Array]:
    """The samples that have no change, a finding on repeated times, and how many changes each feature has."""
    reasons = {
        FIRST: LeftOut("changes_first", "note"),
        AFTER_EXCLUDED: LeftOut("changes_after_excluded", "note"),
        UNDATED: LeftOut("changes_undated"),
    }
    empty, repeated = LeftOut("changes_empty"), LeftOut("changes_repeated")
    per_feature, has_gaps = np.zeros(len(rows.sample.feature_names), np.int64), False
    for batch in rows.batches():
        own = np.searchsorted(change.places, batch.places)
        earlier = before.positions[own]
        for reason, left_out in reasons.items():
            left_out.add(batch.places, batch.sample_ids, earlier == reason)
        repeated.add(batch.places, batch.sample_ids, before.is_simultaneous[own])
        is_missing = np.isnan(batch.dense("--changes").values) | np.isnan(change.earlier_levels(own))
        is_known = ~is_missing & (earlier >= 0)[:, None]
        empty.add(batch.places, batch.sample_ids, (earlier >= 0) & ~is_known.any(axis=1))
        per_feature += is_known.sum(axis=0)
        has_gaps |= bool(is_missing[earlier >= 0].any())
    on_gaps = [Finding("changes_gaps")] if has_gaps else []
    return [*reasons.values(), empty], [*repeated.findings, *on_gaps], per_feature
