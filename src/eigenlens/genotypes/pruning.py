"""Thinning variants that are linked to their neighbours."""

from itertools import pairwise

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.blocks.packed.block import PackedRows
from eigenlens.blocks.packed.codes import unpack
from eigenlens.threads import in_parallel, single_threaded_blas

WINDOW = 200  # of the variants that were kept, so it reaches across a long run of linked ones
MOST_PEOPLE = 4000  # with whom an r2 near 0.2 has a standard error of about 0.01
_VARIANTS_AT_ONCE = 128


def unlinked(variants: PackedRows, chromosomes: Array, most: float) -> Array:
    """True for each variant whose r2 is at most so much with the WINDOW that were kept before it on its chromosome."""
    order = np.argsort(chromosomes, kind="stable")
    starts = [0, *(np.flatnonzero(np.diff(chromosomes[order])) + 1).tolist(), len(order)]
    groups = [order[start:stop] for start, stop in pairwise(starts)]
    is_kept = np.ones(len(order), bool)
    with single_threaded_blas:
        is_kept[order] = np.concatenate(
            in_parallel(lambda group: _of_one_chromosome(variants.part(group), most), groups)
        )
    return is_kept


def _of_one_chromosome(variants: PackedRows, most: float) -> Array:
    count = variants.shape[0]
    is_kept, earlier = np.ones(count, bool), _unit_rows(variants.part(slice(0)))
    for rows in row_ranges(count, _VARIANTS_AT_ONCE):
        own = _unit_rows(variants.part(rows))
        compared = np.concatenate([earlier, own])
        are_linked, is_in = (own @ compared.T) ** 2 > most, np.ones(len(compared), bool)
        are_linked &= np.tri(len(own), len(compared), len(earlier) - 1, bool)
        for row in np.flatnonzero(are_linked.any(axis=1)).tolist():
            place = len(earlier) + row
            is_in[place] = not are_linked[row, np.flatnonzero(is_in[:place])[-WINDOW:]].any()
        is_kept[rows], earlier = is_in[len(earlier) :], compared[np.flatnonzero(is_in)[-WINDOW:]]
    return is_kept


def _unit_rows(variants: PackedRows) -> Array:
    """Centred and of length 1, over people from all through the file."""
    width = variants.shape[1]
    step = -(-width // MOST_PEOPLE)
    packed = variants.codes.read(variants.rows)
    codes = unpack(packed, width) if step == 1 else unpack(packed[:, :-1:step], width)
    rows = variants.tables.astype(np.float32).ravel().take(codes + 4 * np.arange(len(codes), dtype=np.int32)[:, None])
    rows -= rows.mean(axis=1, keepdims=True)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(1e-3))
