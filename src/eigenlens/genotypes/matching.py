"""Finding a model's variants in new data."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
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
    """By place and alleles. Names serve where either has no places, or has those of another build of the genome."""
    if not (model.have_places and data.have_places):
        return _match(model, data, _names)
    by_place = _match(model, data, _places)
    if 2 * len(by_place.in_model) > min(len(model), len(data)):
        return by_place
    by_name = _match(model, data, _names_on_chromosomes)
    return by_name if len(by_name.in_model) > 2 * len(by_place.in_model) else by_place


def _match(model: Variants, data: Variants, keys_of: Callable[[Variants], Iterable[Hashable]]) -> Matches:
    """The other strand is no match."""
    candidates = defaultdict(list)
    for row, key in enumerate(keys_of(data)):
        candidates[key].append(row)
    counted, other = data.counted.tolist(), data.other.tolist()
    found, clashing = list[tuple[int, int, bool]](), 0
    for own, (key, own_counted, own_other) in enumerate(zip(keys_of(model), model.counted, model.other, strict=True)):
        for row in (rows := candidates.get(key, [])):
            if (is_swapped := _is_swapped(own_counted, own_other, counted[row], other[row])) is not None:
                found.append((row, own, is_swapped))
                rows.remove(row)
                break
        else:
            clashing += bool(rows)
    in_data, in_model, are_swapped = np.array(sorted(found), np.intp).reshape(-1, 3).T
    return Matches(in_model, in_data, are_swapped.astype(bool), clashing, by_place=keys_of is _places)


def _names(variants: Variants) -> Iterable[Hashable]:
    return variants.names.tolist()


def _names_on_chromosomes(variants: Variants) -> Iterable[Hashable]:
    return zip(variants.chromosome_column.tolist(), variants.names.tolist(), strict=True)


def _places(variants: Variants) -> Iterable[Hashable]:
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
