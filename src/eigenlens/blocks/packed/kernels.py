"""Compiled products of packed rows with a few vectors. The codes are decoded in registers, and never stored.

A tile is TILE_ROWS rows of 32-bit words, turned so that `words[w, i]` has 16 codes of row i. The vectors are taken a
group at a time. A group's size is the length of a tuple, so that the code is compiled for each size that occurs.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from eigenlens.arrays import Array
from eigenlens.blocks.jit import inner_kernel, kernel
from eigenlens.blocks.simd import GRID_ROWS, VECTOR_BYTES, Emitter, signature_of

TILE_ROWS, WORD_CODES = 128, 16
LARGEST_GROUP = 3 * GRID_ROWS // 2  # with two vectors of sums for each, it takes three quarters of the registers
SUM_WORDS = 16  # a float32 sum drifts with its length, so a long row is summed in pieces

Group = tuple[int, ...]


def _decoded(builder: Any, words: Any, low_bits: Any, values: list[Any]) -> Any:
    """In each lane, the one of the four values that two bits of the word choose."""
    masks = low_bits, builder.add(low_bits, low_bits)
    low, high = (builder.icmp_unsigned("!=", builder.and_(words, mask), words.type(0)) for mask in masks)
    return builder.select(high, builder.select(low, values[3], values[2]), builder.select(low, values[1], values[0]))


class _Grid:
    """Running sums in registers: two vectors for each member of a group."""

    def __init__(self, emit: Emitter, target: Any, size: int, lanes: int) -> None:
        self._emit, self._lanes = emit, lanes
        self._sums = [[emit.running_sum(target.type.pointee, lanes) for _ in range(2)] for _ in range(size)]

    def add(self, weights: Any, step: Any, vectors: list[Any]) -> None:
        for member, sums in enumerate(self._sums):
            weight = self._emit.repeat(self._emit.at(weights, member, step), self._lanes)
            for total, vector in zip(sums, vectors, strict=True):
                self._emit.accumulate(total, self._emit.times(weight, vector))

    def add_to(self, target: Any, step: Any) -> None:
        emit = self._emit
        for member, sums in enumerate(self._sums):
            for half, total in enumerate(sums):
                emit.add_to(emit.at(emit.at(target, member, step), half * self._lanes), emit.builder.load(total))


@intrinsic
def _add_scores(
    _: Any, scores: Any, row: Any, words: Any, first: Any, count: Any, tables: Any, axes: Any, group: Any
) -> Any:
    """scores[:, row:] += ZV for two vectors of rows, over `count` words from the `first`. The lanes are rows."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit, size = Emitter(context, builder, signature, arguments), len(signature.args[-1])
        scores, row, words, first, count, tables, axes, _ = emit.arguments
        lanes = VECTOR_BYTES * 8 // signature.args[0].dtype.bitwidth
        words, tables = emit.at(emit.at(words, first, TILE_ROWS), row), emit.at(tables, row)
        axes, grid, halves = emit.at(axes, first, WORD_CODES * size), _Grid(emit, scores, size, lanes), (0, lanes)
        with cgutils.for_range(builder, count) as word:
            codes = [emit.load(emit.at(emit.at(words, word.index, TILE_ROWS), half), lanes) for half in halves]
            low_bits = cgutils.alloca_once_value(builder, codes[0].type(1))
            with cgutils.for_range(builder, cgutils.intp_t(WORD_CODES)) as column:
                # Without a barrier the tables would stay in registers, and push the sums out.
                builder.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], side_effect=True)
                bits = builder.load(low_bits)
                values = [
                    [emit.load(emit.at(tables, code * TILE_ROWS + half), lanes) for code in range(4)] for half in halves
                ]
                cells = [_decoded(builder, own, bits, choice) for own, choice in zip(codes, values, strict=True)]
                grid.add(emit.at(emit.at(axes, word.index, WORD_CODES * size), column.index, size), 1, cells)
                builder.store(builder.shl(bits, bits.type(2)), low_bits)
        grid.add_to(emit.at(scores, row), TILE_ROWS)

    return numba.void(*signature_of(scores, row, words, first, count, tables, axes).args, group), generate


@intrinsic
def _add_back(
    _: Any, back: Any, step: Any, column: Any, words: Any, rows: Any, tables: Any, scores: Any, group: Any
) -> Any:
    """back[:, column:] += S'Z for two vectors of columns, over the tile's first rows. The lanes are columns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit, size = Emitter(context, builder, signature, arguments), len(signature.args[-1])
        back, step, column, words, rows, tables, scores, _ = emit.arguments
        lanes = VECTOR_BYTES * 8 // signature.args[0].dtype.bitwidth
        integers, grid, places = ir.VectorType(cgutils.int32_t, lanes), _Grid(emit, back, size, lanes), []
        for half in 0, lanes:
            own = builder.add(column, column.type(half))
            shift = builder.trunc(builder.mul(builder.urem(own, own.type(WORD_CODES)), own.type(2)), cgutils.int32_t)
            shifts = (
                emit.repeat(cgutils.alloca_once_value(builder, shift), lanes) if lanes < WORD_CODES else integers(0)
            )
            low_bits = builder.shl(integers([1 << 2 * lane for lane in range(lanes)]), shifts)
            places.append((emit.at(words, builder.udiv(own, own.type(WORD_CODES)), TILE_ROWS), low_bits))
        with cgutils.for_range(builder, rows) as row:
            values = [emit.repeat(emit.at(emit.at(tables, row.index), code * TILE_ROWS), lanes) for code in range(4)]
            cells = [
                _decoded(builder, emit.repeat(emit.at(own, row.index), lanes), bits, values) for own, bits in places
            ]
            grid.add(emit.at(scores, row.index), TILE_ROWS, cells)
        grid.add_to(emit.at(back, column), step)

    return numba.void(*signature_of(back, step, column, words, rows, tables, scores).args, group), generate


@intrinsic
def _copy_word(_: Any, packed: Any, start: Any, words: Any, at: Any) -> Any:
    """From four bytes that need not be aligned."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit = Emitter(context, builder, signature, arguments)
        packed, start, words, at = emit.arguments
        emit.store(emit.load(builder.bitcast(emit.at(packed, start), words.type), 1), emit.at(words, at))

    return signature_of(packed, start, words, at), generate


@inner_kernel
def _turn_tile(packed: Array, places: Array, top: int, rows: int, words: Array) -> None:
    length = packed.shape[1]
    whole = length // 4
    for first in range(0, whole, SUM_WORDS):  # a cache line of each row
        for i in range(rows):
            for w in range(first, min(first + SUM_WORDS, whole)):
                _copy_word(packed, places[top + i] * length + 4 * w, words, w * TILE_ROWS + i)
    for i in range(rows if length % 4 else 0):
        words[whole, i] = 0
        for byte in range(length % 4):
            words[whole, i] |= packed[places[top + i], 4 * whole + byte] << 8 * byte


@kernel
def multiply(
    packed: Array, places: Array, tables: Array, words: Array, axes: Array, scores: Array, back: Array, group: Group
) -> None:
    """Add ZV to the scores S, and then S'Z to `back`. Without `axes` S is as given, and an empty `back` is not wanted.

    Z is the rows of `packed` at these places.
    The arrays are tables[tile, code, row], axes[group, column, member], scores[tile, group, member, row] and
    back[group, member, column]. They have all the columns of `words`, and the axes are 0 in those that the rows lack.
    """
    pair = 2 * VECTOR_BYTES // tables.itemsize
    for tile, top in enumerate(range(0, len(places), TILE_ROWS)):
        rows = min(TILE_ROWS, len(places) - top)
        _turn_tile(packed, places, top, rows, words)
        for which in range(len(axes)):
            for first in range(0, len(words), SUM_WORDS):
                count = min(SUM_WORDS, len(words) - first)
                for row in range(0, rows, pair):
                    _add_scores(scores[tile, which], row, words, first, count, tables[tile], axes[which], group)
        for which in range(len(back)):
            for column in range(0, WORD_CODES * len(words), pair):
                _add_back(back[which], back.shape[2], column, words, rows, tables[tile], scores[tile, which], group)


@intrinsic
def _decode_word(_: Any, packed: Any, start: Any, tables: Any, row: Any, values: Any, at: Any) -> Any:
    """The 16 values of the four bytes from `start`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit = Emitter(context, builder, signature, arguments)
        packed, start, tables, row, values, at = emit.arguments
        word = emit.repeat(builder.bitcast(emit.at(packed, start), cgutils.int32_t.as_pointer()), WORD_CODES)
        choice = [emit.repeat(emit.at(emit.at(tables, row, 4), code), WORD_CODES) for code in range(4)]
        low_bits = word.type([1 << 2 * lane for lane in range(WORD_CODES)])
        emit.store(_decoded(builder, word, low_bits, choice), emit.at(values, at))

    return signature_of(packed, start, tables, row, values, at), generate


@kernel
def decode(packed: Array, tables: Array, values: Array) -> None:
    """Whole bytes, so a row of `values` has room for up to three more than there are."""
    length = packed.shape[1]
    for i in range(len(packed)):
        for start in range(i * length, (i + 1) * length - 3, 4):
            _decode_word(packed, start, tables, i, values, 4 * start)
        for j in range(length - length % 4, length):
            for place in range(4):
                values[i, 4 * j + place] = tables[i, packed[i, j] >> 2 * place & 3]
