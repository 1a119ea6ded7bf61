"""How far to shrink each class's covariance: Ledoit and Wolf (2004) on the standardised class, as in scikit-learn."""

from collections.abc import Iterator
from operator import add
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.footprint import moments_bytes
from eigenlens.blocks.moments import Moments
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.methods.lda.class_rows import Classified, ClassRows

# The share of a stream's workspace for one block's scatter matrices. Several blocks are in hand at once.
ROOM_FOR_CLASSES = 1 / 32
ROUNDING = 1e-12


class Shrunk(NamedTuple):
    number: int  # of the class
    moments: Moments
    amount: float


def shrink_each_class(table: Classified) -> Iterator[Shrunk]:
    """A stream is read twice, for as many classes at a time as there is room for."""
    class_bytes = moments_bytes(table.source.width, scatter=True)
    at_once = 1 if table.held else max(1, int(ROOM_FOR_CLASSES * table.source.workspace / class_bytes))
    numbers = range(len(table.counts))
    for first in numbers[::at_once]:
        yield from _shrink_some(table, numbers[first : first + at_once], class_bytes)


def or_infinity(sizes: Array) -> Array:
    """A divisor that takes a constant feature to 0."""
    return np.where(sizes > 0, sizes, np.inf)


def _shrink_some(table: Classified, numbers: range, class_bytes: int) -> Iterator[Shrunk]:
    is_tall = not table.wide  # a cluster's workers are sent these functions, which so must not hold the table

    def moments_in(classes: list[ClassRows]) -> dict[int, Moments]:
        return {number: classes[number].moments(scatter=is_tall) for number in numbers}

    def merged(earlier: dict[int, Moments], later: dict[int, Moments]) -> dict[int, Moments]:
        return {number: earlier[number].merge(later[number]) for number in numbers}

    def fourth_powers_in(classes: list[ClassRows]) -> Array:
        return np.array([classes[number].fourth_powers(standardisers[number]) for number in numbers])

    moments = table.fold(moments_in, merged, len(numbers) * class_bytes)
    standardisers = {number: _standardiser(moments[number]) for number in numbers}
    for number, fourth_powers in zip(numbers, table.fold(fourth_powers_in, add, 0), strict=True):
        size = _squared_correlations(moments[number], standardisers[number], table.held[number] if table.wide else None)
        yield Shrunk(
            number,
            moments[number],
            _amount(moments[number].count, standardisers[number].factor > 0, size, fourth_powers),
        )


def _standardiser(moments: Moments) -> Standardiser:
    return Standardiser(moments.origin, moments.offset, 1 / or_infinity(moments.spreads(moments.count)))


def _squared_correlations(moments: Moments, standardiser: Standardiser, rows: ClassRows | None) -> float:
    """Their sum, which for a wide table comes from the products of its `rows`."""
    if rows is None:
        to_unit = moments.unit * standardiser.factor
        products = moments.scatter * np.outer(to_unit / moments.count, to_unit)
    else:
        standardised = standardiser.apply(rows.read())
        products = standardised @ standardised.T / moments.count
    return float(np.sum(products**2))


def _amount(m: int, varies: Array, size: float, fourth_powers: float) -> float:
    """The squared noise in the correlations of m rows, over their squared distance from a multiple of the identity."""
    if m == 2:  # every correlation is 1 or -1, which the formula mistakes for certainty
        return 1.0
    noise, distance = (fourth_powers / m - size) / m, size - int(np.count_nonzero(varies)) ** 2 / len(varies)
    return min(noise / distance, 1.0) if min(noise, distance) > ROUNDING * size else 0.0
