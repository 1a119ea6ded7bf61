"""The inner loops on x86's integer dot products (VNNI). A 32-bit word holds one column of two or four rows."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from eigenlens.blocks.simd import GRID_ROWS, VECTOR_BYTES, Emitter, signature_of

WORDS = VECTOR_BYTES // 4  # in a vector
# Each column of a tile is scaled to at most this length. By Cauchy-Schwarz no sum of products then overflows an int32.
COLUMN_LENGTH = 46_000.0
LARGEST_CELL = 32_700.0
LEAST_SQUARE = 2e-38  # the least that a float32 holds in full

_WORDS, _FLOATS = ir.VectorType(cgutils.int32_t, WORDS), ir.VectorType(ir.FloatType(), WORDS)


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = ir.FunctionType(vectors[0].type, [vector.type for vector in vectors])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), vectors)


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _grid_of_dots(
    emit: Emitter, instruction: str, words: Any, step: Any, i: Any, j: Any, depth: Any,
    *, flip: int = 0, upcoming: tuple[Any, Any] | None = None,
) -> Any:  # fmt: skip
    """For GRID_ROWS columns from i and two vectors of columns from j, whose bits are first flipped where `flip` has."""
    builder, name = emit.builder, f"llvm.x86.avx512.{instruction}.{8 * VECTOR_BYTES}"
    grid = [[emit.running_sum(cgutils.int32_t, WORDS) for _ in range(2)] for _ in range(GRID_ROWS)]
    with cgutils.for_range(builder, depth) as row:
        if upcoming:
            emit.prefetch(emit.at(upcoming[0], row.index, upcoming[1]))
        line = emit.at(words, row.index, step)
        right = [
            builder.xor(emit.load(emit.at(emit.at(line, j), half * WORDS), WORDS), _WORDS(flip)) for half in (0, 1)
        ]
        for down, sums in enumerate(grid):
            left = emit.repeat(emit.at(emit.at(line, i), down), WORDS)
            for total, values in zip(sums, right, strict=True):
                builder.store(_call(builder, name, builder.load(total), left, values), total)
    return [[builder.load(total) for total in sums] for sums in grid]


@intrinsic
def pack_pairs(_: Any, tile: Any, stride: Any, pairs: Any, words: Any, step: Any, scales: Any, j: Any) -> Any:
    """Round a vector of a float32 tile's columns to int16, each at its own scale, and put two rows in each word."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit = Emitter(context, builder, signature, arguments)
        tile, stride, pairs, words, step, scales, j = emit.arguments
        tile, words, two_rows = emit.at(tile, j), emit.at(words, j), builder.add(stride, stride)

        def rows_of(pair: Any) -> list[Any]:
            first = emit.at(tile, pair, two_rows)
            return [emit.load(first, WORDS), emit.load(emit.at(first, stride), WORDS)]

        squares = [emit.running_sum(ir.FloatType(), WORDS) for _ in range(2)]
        largest = emit.running_sum(ir.FloatType(), WORDS)
        with cgutils.for_range(builder, pairs) as pair:
            both_squares = [emit.times(row, row) for row in rows_of(pair.index)]
            for total, square in zip(squares, both_squares, strict=True):
                emit.accumulate(total, square)
            builder.store(_larger(builder, builder.load(largest), _larger(builder, *both_squares)), largest)
        by_length = builder.fmul(builder.fadd(*map(builder.load, squares)), _FLOATS(COLUMN_LENGTH**-2))
        by_cell = builder.fmul(builder.load(largest), _FLOATS(LARGEST_CELL**-2))
        squared_unit = builder.fadd(_larger(builder, by_length, by_cell), _FLOATS(LEAST_SQUARE))
        unit = _call(builder, f"llvm.sqrt.v{WORDS}f32", squared_unit)
        emit.store(unit, emit.at(scales, j))
        factor = builder.fdiv(_FLOATS(1.0), unit)
        with cgutils.for_range(builder, pairs) as pair:
            rounded = (
                _call(builder, f"llvm.rint.v{WORDS}f32", builder.fmul(row, factor)) for row in rows_of(pair.index)
            )
            low, high = (builder.fptosi(row, _WORDS) for row in rounded)
            both = builder.or_(builder.and_(low, _WORDS(0xFFFF)), builder.shl(high, _WORDS(16)))
            emit.store(both, emit.at(words, pair.index, step))

    return signature_of(tile, stride, pairs, words, step, scales, j), generate


@intrinsic
def add_grid_of_pairs(
    _: Any, c: Any, c_row: Any, words: Any, step: Any, scales: Any, i: Any, j: Any, depth: Any,
    upcoming: Any, ahead: Any, pace: Any,
) -> Any:  # fmt: skip
    """Add a grid of Z'Z to the float32 C, from what `pack_pairs` made. Each step prefetches a little of `upcoming`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit = Emitter(context, builder, signature, arguments)
        c, c_row, words, step, scales, i, j, depth, upcoming, ahead, pace = emit.arguments
        grid = _grid_of_dots(emit, "vpdpwssd", words, step, i, j, depth, upcoming=(emit.at(upcoming, ahead), pace))
        corner = emit.at(emit.at(c, i, c_row), j)
        for down, sums in enumerate(grid):
            left = emit.repeat(emit.at(emit.at(scales, i), down), WORDS)
            for half, total in enumerate(sums):
                scaled = emit.times(
                    builder.sitofp(total, _FLOATS), emit.load(emit.at(emit.at(scales, j), half * WORDS), WORDS)
                )
                emit.add_to(emit.at(emit.at(corner, down, c_row), half * WORDS), emit.times(scaled, left))

    return signature_of(c, c_row, words, step, scales, i, j, depth, upcoming, ahead, pace), generate


@intrinsic
def pack_bytes(_: Any, rows: Any, start: Any, stride: Any, words: Any, at: Any) -> Any:
    """Put a vector of columns of four rows of bytes in one word each."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit = Emitter(context, builder, signature, arguments)
        rows, start, stride, words, at = emit.arguments
        packed = _WORDS(0)
        for row in range(4):
            cells = builder.zext(emit.load(emit.at(emit.at(rows, start), row, stride), WORDS), _WORDS)
            packed = builder.or_(packed, builder.shl(cells, _WORDS(8 * row)))
        emit.store(packed, emit.at(words, at))

    return signature_of(rows, start, stride, words, at), generate


@intrinsic
def add_grid_of_bytes(_: Any, c: Any, c_row: Any, words: Any, step: Any, i: Any, j: Any, depth: Any) -> Any:
    """Add a grid of X'(X - 128) to the int32 C, as the instruction multiplies unsigned bytes by signed ones."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit = Emitter(context, builder, signature, arguments)
        c, c_row, words, step, i, j, depth = emit.arguments
        corner = emit.at(emit.at(c, i, c_row), j)
        for down, sums in enumerate(_grid_of_dots(emit, "vpdpbusd", words, step, i, j, depth, flip=0x80808080)):
            for half, total in enumerate(sums):
                target = emit.at(emit.at(corner, down, c_row), half * WORDS)
                emit.store(builder.add(emit.load(target, WORDS), total), target)

    return signature_of(c, c_row, words, step, i, j, depth), generate
