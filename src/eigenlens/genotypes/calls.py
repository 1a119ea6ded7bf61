"""Genotype calls in PLINK's two-bit codes, with a row for each variant: in its .bed file, or wherever they were put."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64, row_ranges
from eigenlens.blocks.packed.block import PackedRows
from eigenlens.blocks.packed.codes import (
    Codes,
    HeldCodes,
    codes_at,
    count_codes,
    pack,
    row_bytes,
    rows_in_a_chunk,
    unpack,
)
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.io.scratch import ScratchFile
from eigenlens.sources.packed import PackedSource
from eigenlens.threads import in_parallel

MISSING = 1  # the code of a call that was not made
COPIES = np.array([2, np.nan, 1, 0])  # of the counted allele, for each code
NO_CALL = 3  # among numbers of copies
_CODES_OF_COPIES = pack(
    np.array([3, 2, 0, MISSING], np.uint8)[unpack(np.arange(256, dtype=np.uint8)[:, None], 4)]
).ravel()
_SKIPPED_BYTES = 2**16  # between two rows, from which each gets a read of its own
_CACHED_BYTES = 2**18


@dataclass(frozen=True)
class StoredCodes(Codes):
    """Rows that are read from a file each time. `fill` reads into an array from a byte's place among the rows."""

    count: int
    width: int
    fill: Callable[[int, Array], None]

    @property
    def shape(self) -> tuple[int, int]:
        return self.count, self.width

    def locate(self, rows: Array) -> tuple[Array, Array]:
        length = row_bytes(self.width)
        if not len(rows):
            return np.empty((0, length), np.uint8), rows
        if rows[-1] - rows[0] < 2 * len(rows):
            return self._span(rows), rows - rows[0]
        breaks = np.flatnonzero((np.diff(rows) - 1) * length > _SKIPPED_BYTES) + 1
        spans = np.flatnonzero(np.diff(rows // rows_in_a_chunk(self.width))) + 1
        parts = [self._span(own)[own - own[0]] for own in np.split(rows, np.union1d(breaks, spans))]
        return np.concatenate(parts), np.arange(len(rows))

    def _span(self, rows: Array) -> Array:
        """From the first of these to the last."""
        packed = np.empty((rows[-1] - rows[0] + 1, row_bytes(self.width)), np.uint8)
        self.fill(int(rows[0]) * packed.shape[1], packed)
        return packed


def packed_copies(copies: Array) -> Array:
    """From bytes with 0, 1 or 2 copies, and NO_CALL in their low two bits for a missing call."""
    return _CODES_OF_COPIES.take(pack(copies))


def kept(chunks: Iterable[Array], n_people: int, budget: int) -> Codes:
    """Consecutive packed rows: in memory while they take a small part of the budget, and then in a temporary file."""
    held, scratch, count = [np.empty((0, row_bytes(n_people)), np.uint8)], None, 0
    for chunk in chunks:
        held.append(chunk)
        count += len(chunk)
        if 4 * count * row_bytes(n_people) > budget:
            scratch = scratch or ScratchFile("The packed genotypes")
            while held:
                scratch.append(held.pop(0))
    return StoredCodes(count, n_people, scratch.fill) if scratch else HeldCodes(np.concatenate(held), n_people)


def of_people(codes: Codes, people: Array, budget: int) -> Codes:
    """With only the calls of the people at these rising positions."""
    count, width = codes.shape
    if len(people) == width:
        return codes
    chunks = (codes.read(np.arange(rows.start, rows.stop)) for rows in row_ranges(count, rows_in_a_chunk(width)))
    return kept((pack(codes_at(chunk, people)) for chunk in chunks), len(people), budget)


def counts_of(codes: Codes, rows: Array, counted: Array) -> Array:
    """How often each of these rows has each code, among the people that the booleans mark."""

    def of_chunk(some: slice) -> Array:
        packed = codes.read(rows[some])
        parts = row_ranges(len(packed), _CACHED_BYTES // packed.shape[1])
        return np.concatenate([count_codes(packed[part], counted) for part in parts])

    chunks = list(row_ranges(len(rows), rows_in_a_chunk(codes.shape[1])))
    return np.concatenate([np.empty((0, 4), np.int64), *in_parallel(of_chunk, chunks)])


def weighted_sums(codes: Codes, rows: Array, tables: Array, weights: Array, precision: np.dtype = FLOAT64) -> Array:
    """For each person and each row of weights, the sum over these variants of what the call stands for in `tables`."""
    source = PackedSource(PackedRows(codes, rows, tables.astype(FLOAT64, copy=False)))
    return source.scores(Standardiser.about(np.zeros(len(rows))), weights, precision)


def copies_of(codes: Codes, rows: Array, people: Array) -> Array:
    """A few people's calls as float32, with NaN for a missing one and a row for each variant."""
    chunks = (codes.read(rows[some]) for some in row_ranges(len(rows), rows_in_a_chunk(codes.shape[1])))
    return COPIES.astype(np.float32)[np.concatenate([codes_at(chunk, people) for chunk in chunks])]
