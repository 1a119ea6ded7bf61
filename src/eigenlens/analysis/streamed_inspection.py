"""A pass over files too large to hold, for what their preparation depends on."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from eigenlens.analysis import counts
from eigenlens.analysis.dataset import Dataset
from eigenlens.analysis.missing_cells import finite_values
from eigenlens.analysis.selection import rows_named, take_rows
from eigenlens.analysis.streamed_source import Steps, refusal
from eigenlens.analysis.streamed_survey import Files
from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.io.table import LISTED_NAMES, about
from eigenlens.solvers.scaling import check_sample_count


class Inspection(NamedTuple):
    dropped: Array
    filled: Array | None  # the columns that are not empty, if any is
    missing_cells: int
    totals: Array  # of the rows that are kept, if they are to be normalised
    smallest: float  # positive cell, as a share of its row's total if that is to be normalised
    has_zeros: bool
    findings: list[Finding]


def inspect_rows(
    files: Files, steps: Steps, n: int, excluded: Sequence[str], *, normalize: bool, log: bool
) -> Inspection:
    """Whole rows and columns may be empty, but no other cell."""
    names = steps.recipe.columns
    gaps, first_gaps = np.zeros(len(names), int), {}
    unwanted, met = _ids_meant(excluded, n), set()
    left_out = {"rows_excluded": _LeftOut(), "empty_samples": _LeftOut(), "zero_total_samples": _LeftOut()}
    totals, smallest, has_zeros = [np.zeros(0)], np.inf, False
    for start, table in files.batches("step_preparing"):
        places = np.arange(start, start + table.n_rows)
        dataset = steps.raw(table, places)
        if unwanted:
            named = left_out["rows_excluded"].add(
                places, dataset, np.array([i in unwanted for i in dataset.sample_ids])
            )
            met |= unwanted.intersection(dataset.sample_ids) | set(() if start else islice(dataset.sample_ids, 3))
            places, dataset = places[~named], take_rows(dataset, np.flatnonzero(~named))
        values, empty = dataset.values, np.zeros(len(places), bool)
        if not np.isfinite(counts.cells(values)).all():
            values = finite_values(values, False, dataset.sample_ids, list(names), dataset.source)[0]
            dataset, missing = replace(dataset, values=values), np.isnan(values)
            empty = left_out["empty_samples"].add(places, dataset, np.asarray(missing.all(axis=1)))
            missing[empty] = False
            for column in np.flatnonzero(missing.any(axis=0) & (gaps == 0)):
                first_gaps[column] = dataset.sample_ids[int(missing[:, column].argmax())]
            gaps += missing.sum(axis=0)
        if not (log or normalize):
            counts.require_size(dataset, is_training=False)
            continue
        counts.require_not_negative(dataset, log=log)
        if normalize:
            sums = counts.row_totals(values)
            empty = empty | left_out["zero_total_samples"].add(places, dataset, (sums == 0) & ~empty)
            totals.append(sums[~empty])
            values = counts.normalised(replace(take_rows(dataset, np.flatnonzero(~empty)), owns_values=False), 1).values
        cells = counts.cells(values)
        smallest = min(smallest, float(np.min(cells, where=cells > 0, initial=np.inf)))
        has_zeros = has_zeros or cells is not values or bool((cells == 0).any())

    # It refuses an id that no row has.
    rows_named(Dataset(None, sorted(met), [], source=steps.source), excluded, "--exclude-rows")
    empty_rows = left_out["empty_samples"].count
    is_empty = (gaps == n - empty_rows - left_out["rows_excluded"].count) & (gaps > 0)
    for column in np.flatnonzero((gaps > 0) & ~is_empty)[:1]:
        example = f"{names[column]} of sample {first_gaps[column]}"
        what = f"estimating its missing cells ({gaps[~is_empty].sum():,}, such as {example})"
        raise refusal(steps.source, what, "Fill them, leave their columns out with --ignore")
    findings = [rows.finding(code) for code, rows in left_out.items() if rows.count]
    if is_empty.any():
        findings.append(Finding("empty_features", about([names[at] for at in np.flatnonzero(is_empty)]), "problem"))
    dropped = np.sort(np.concatenate([places for rows in left_out.values() for places in rows.places]))
    check_sample_count(n - len(dropped))
    filled = np.flatnonzero(~is_empty) if is_empty.any() else None
    missing_cells = int(gaps.sum()) + empty_rows * len(names)
    return Inspection(dropped, filled, missing_cells, np.concatenate(totals), smallest, has_zeros, findings)


def _ids_meant(given: Sequence[str], n: int) -> set[str]:
    """Every id that these could name: as they are, split at commas, or as ranges such as 5-9."""
    ids = {*given, *(part.strip() for item in given for part in item.split(","))} - {""}
    for first, _, last in [part.partition("-") for part in ids]:
        if first.isdecimal() and last.isdecimal():
            ids.update(map(str, range(int(first), min(int(last), int(first) + n) + 1)))
    return ids


class _LeftOut:
    """Rows that are dropped for one reason: all their places, and the first of their ids."""

    def __init__(self) -> None:
        self.places, self.count = [np.zeros(0, int)], 0
        self.ids: list[str] = []

    def add(self, places: Array, dataset: Dataset, marked: Array) -> Array:
        if len(rows := np.flatnonzero(marked)):
            self.places.append(places[rows])
            self.count += len(rows)
            self.ids += [dataset.sample_ids[row] for row in rows[: LISTED_NAMES + 1 - len(self.ids)].tolist()]
        return marked

    def finding(self, code: str) -> Finding:
        return Finding(code, about(self.ids) | {"count": self.count}, "note" if code == "rows_excluded" else "problem")
