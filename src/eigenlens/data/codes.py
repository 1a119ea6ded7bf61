"""Numbers that stand for a missing cell: those that the user names, and those that lie far beyond all the others."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.infer.evidence.column import SAMPLED_ROWS
from eigenlens.data.infer.evidence.of_sets import HIGHEST_RATING
from eigenlens.data.infer.overrides import NamedCode
from eigenlens.findings import Finding
from eigenlens.io.cells import clean_text, number_text, parse_number
from eigenlens.io.table import Table, about, text_array

# Such a code stands for a missing cell in a column whose other values are all above a tenth of it.
LOW_CODES = (-99, -999, -9999, -99.9, -999.9, -99.99, -999.25)
_LOWEST_BESIDE_A_CODE = -100
CODES_BEYOND_RATINGS = (66, 77, 88, 97, 98, 99, 997, 998, 999, 9999, -66, -77, -88, -97, -98, -99, -999, -9999)
# Each with the nearest rating that still leaves a gap before it.
_HIGH_NEAR_CODES, _LOW_NEAR_CODES = {8: 5, 9: 7}, {-1: 1, -2: 1, -3: 1, -7: -3, -8: -3, -9: -3}
_FEWEST_STEPS, _MOST_CODED = 3, 0.25
_FEWEST_ITEMS, _MOST_ITEMS, _FEWEST_ANSWERS, _FIRST_ROWS = 3, 2_000, 10, 50


class Codes(NamedTuple):
    of: Mapping[str, tuple[float, ...]] = {}  # by feature
    findings: tuple[Finding, ...] = ()

    def plus(self, other: "Codes") -> "Codes":
        joined = {name: tuple(dict.fromkeys((*self.of.get(name, ()), *own))) for name, own in other.of.items()}
        return Codes({**self.of, **joined}, (*self.findings, *other.findings))

    def blanked(self, batch: Batch) -> Batch:
        if not self.of or batch.is_sparse:
            return batch
        values = batch.values if batch.owns_values else batch.values.copy()
        for column, name in enumerate(batch.feature_names):
            if name in self.of:
                values[np.isin(values[:, column], np.array(self.of[name], values.dtype)), column] = np.nan
        return replace(batch.with_values(values), schema=replace(batch.schema, codes=self.of))


def low_codes(values: Array, names: Sequence[str], exempt: Collection[str]) -> Codes:
    """Such as -999. Each feature's three lowest values tell, so `values` need hold no more."""
    lowest, codes, found = np.fmin.reduce(values, axis=0), np.array(LOW_CODES, values.dtype), {}
    for column in np.flatnonzero(np.isin(lowest, codes)).tolist():
        others = values[~np.isin(values[:, column], codes), column]
        floor = max(values[np.isin(values[:, column], codes), column].max() / 10, _LOWEST_BESIDE_A_CODE)
        if names[column] not in exempt and np.isfinite(others).any() and not (others < floor).any():
            found[names[column]] = LOW_CODES[int(abs(codes - lowest[column]).argmin())]
    if not found:
        return Codes()
    finding = Finding("cells_coded", about(list(found), code=next(iter(found.values()))), "problem")
    return Codes(dict.fromkeys(found, LOW_CODES), (finding,))


def rating_codes(values: Array, names: Sequence[str], exempt: Collection[str], extremes: Array | None = None) -> Codes:
    """Such as 99 in a questionnaire. Where `values` are only a sample, `extremes` has each feature's highs and lows."""
    first = values[:_FIRST_ROWS]
    if len(values) < _FEWEST_ANSWERS or not _FEWEST_ITEMS <= len(names) <= _MOST_ITEMS:
        return Codes()
    is_rating = (abs(first) <= HIGHEST_RATING) & (first == np.rint(first))
    columns = np.flatnonzero(2 * is_rating.sum(axis=0) > np.isfinite(first).sum(axis=0)).tolist()
    if len(columns) < _FEWEST_ITEMS:
        return Codes()
    if extremes is None and len(values) > SAMPLED_ROWS:
        extremes = np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
    values, items, counts = values[:: len(values) // SAMPLED_ROWS + 1], {}, 0
    for column in columns:
        cells = values[:, column] if extremes is None else np.append(values[:, column], extremes[:, column])
        cells = cells[np.isfinite(cells)]
        others = np.unique(cells[~np.isin(cells, CODES_BEYOND_RATINGS)])
        if (abs(others) > HIGHEST_RATING).any() or (others % 1).any():
            counts += 1
        elif len(others) > 1 and names[column] not in exempt:
            items[names[column]] = cells
    codes = _codes_of(items)
    seen = {name: set(cells[np.isin(cells, codes[name])].tolist()) for name, cells in items.items()}
    coded = [name for name in seen if seen[name]]
    # Among counts that are mostly small, one may be 99 by chance.
    if len(items) < _FEWEST_ITEMS or len(coded) <= counts:
        return Codes()
    params = about(coded, codes=list(map(number_text, sorted(set().union(*seen.values())))))
    return Codes(codes, (Finding("cells_beyond_scale", params, "problem"),))


def _codes_of(items: Mapping[str, Array]) -> dict[str, tuple[float, ...]]:
    """A code as near as 9 counts only in items that are plainly on one shorter scale, and only where it is rare.

    A scale that starts at 0 may be one of counts.
    """
    every_code = [*CODES_BEYOND_RATINGS, *_HIGH_NEAR_CODES, *_LOW_NEAR_CODES]
    scales = {name: tuple(np.unique(cells[~np.isin(cells, every_code)]).tolist()) for name, cells in items.items()}
    scale, uses = Counter(scales.values()).most_common(1)[0] if scales else ((), 0)
    near = []
    if uses >= max(_FEWEST_ITEMS, len(items) / 2) and len(scale) >= _FEWEST_STEPS and scale[0] != 0:
        has_eights = any(8 in cells for cells in items.values()) and scale[-1] > _HIGH_NEAR_CODES[8]
        near += [code for code, nearest in _HIGH_NEAR_CODES.items() if scale[-1] <= nearest and not has_eights]
        # Such as -2, -1, 1, 2, which leaves out 0.
        is_bipolar = scale[-1] <= 3 and all(any(code in cells for cells in items.values()) for code in (-1, -2))
        near += [code for code, nearest in _LOW_NEAR_CODES.items() if (-3 if is_bipolar else scale[0]) >= nearest]
    has_near = {
        name: scales[name] == scale and np.isin(cells, near).mean() <= _MOST_CODED for name, cells in items.items()
    }
    return {name: (*CODES_BEYOND_RATINGS, *(near if has_near[name] else ())) for name in items}


def named_codes(given: Sequence[NamedCode], features: Sequence[str]) -> Codes:
    numbers = [(code, number) for code in given if (number := parse_number(code.text)) is not None]
    own = {name: tuple(number for code, number in numbers if code.applies_to(name)) for name in features if numbers}
    findings = [Finding("cells_named_missing", {"codes": [code.text for code in given]})] if given else []
    return Codes({name: codes for name, codes in own.items() if codes}, tuple(findings))


def blanked_table(table: Table, given: Sequence[NamedCode], *, but: Collection[str | None]) -> Table:
    """With gaps in place of these codes, in labels and measurements alike."""
    if not given or not isinstance(table.numbers, np.ndarray):
        return table
    numbers, texts = table.numbers.copy(), dict(table.texts)
    integers, odd_cells = {name: cells.copy() for name, cells in table.integers.items()}, table.odd_cells
    for code in given:
        names = [name for name in table.names if code.applies_to(name) and name not in but]
        written, number = clean_text(code.text), parse_number(code.text)
        odd_cells = [cell for cell in odd_cells if not (cell.text == written and code.applies_to(cell.column))]
        for name in names:
            if name in texts:
                texts[name] = text_array("" if cell == written else cell for cell in texts[name])
            elif number is not None:
                for cells in numbers[:, table.slots[name]], integers.get(name, np.empty(0)):
                    cells[cells == cells.dtype.type(number)] = np.nan
    return replace(table, numbers=numbers, texts=texts, integers=integers, odd_cells=odd_cells, owns_numbers=True)
