"""Finding a model's variants in new data."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.genotypes.variants import Variants


class Matches(NamedTuple):
    in_model: Array
    in_data: Array  # rising
    are_swapped: Array  # the data counts the model's other allele
    clashing: int  # the model's variants whose place or name the data has, but with other alleles
    by_place: bool


def match(model: Variants, data: Variants) -> Matches:
    """By place and alleles, or by name and alleles where either has no places. The other strand is no match."""
    by_place = model.have_places and data.have_places
    candidates = defaultdict(list)
    for row, key in enumerate(_keys(data, by_place)):
        candidates[key].append(row)
    counted, other = data.counted.tolist(), data.other.tolist()
    found, clashing = list[tuple[int, int, bool]](), 0
    for own, (key, own_counted, own_other) in enumerate(
        zip(_keys(model, by_place), model.counted, model.other, strict=True)
    ):
        for row in (rows := candidates.get(key, [])):
            if (is_swapped := _is_swapped(own_counted, own_other, counted[row], other[row])) is not None:
                found.append((row, own, is_swapped))
                rows.remove(row)
                break
        else:
            clashing += bool(rows)
    in_data, in_model, are_swapped = np.array(sorted(found), np.intp).reshape(-1, 3).T
    return Matches(in_model, in_data, are_swapped.astype(bool), clashing, by_place)


def _keys(variants: Variants, by_place: bool) -> Iterable[Hashable]:
    if not by_place:
        return variants.names.tolist()
    places = zip(variants.chromosome_column.tolist(), variants.positions.tolist(), variants.names.tolist(), strict=True)
    return ((chromosome, position) if position else name for chromosome, position, name in places)


def _is_swapped(counted: str, other: str, new_counted: str, new_other: str) -> bool | None:
    """None for another variant. An allele that nobody has, or that a format leaves out, is unknown and fits any."""
    if (counted, other) == (new_counted, new_other):
        return False

    def fits(first: str, second: str) -> bool:
        pairs = (counted, first), (other, second)
        return all(own == new or not (own and new) for own, new in pairs)

    if "," in new_counted:
        return None
    return False if fits(new_counted, new_other) else True if fits(new_other, new_counted) else None
