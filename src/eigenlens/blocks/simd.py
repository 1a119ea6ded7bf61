"""Inner loops on LLVM's portable vector type, as Numba intrinsics.

Numba's own loops neither keep a grid of sums in registers nor vectorise across a sparse row.
Positions and strides count elements from the start of a C-ordered array, and nothing is bounds-checked.
"""

from collections.abc import Iterator
from functools import reduce
from typing import Any

from eigenlens.imports import collector_paused

with collector_paused():
    import numba
    from llvmlite import binding, ir
    from numba.core import cgutils
    from numba.extending import intrinsic

_FEATURES = numba.config.CPU_FEATURES
_FEATURES = (binding.get_host_cpu_features().flatten() if _FEATURES is None else _FEATURES).split(",")
_AVX512 = "+avx512f" in _FEATURES
HAS_INTEGER_DOTS = ("+avx512vnni" if _AVX512 else "+avxvnni") in _FEATURES

VECTOR_BYTES = 64 if _AVX512 else 32
# Rows of the grid of sums. With two vectors a row, it takes half of the registers.
GRID_ROWS = 8 if _AVX512 else 4
DOUBLES = VECTOR_BYTES // 8
SPARSE_LANES = 8

_FUSED = ["contract"]


class Emitter:
    """Writes vector instructions for one call of an intrinsic."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.builder = builder
        self.arguments = [
            context.make_array(kind)(context, builder, value).data if isinstance(kind, numba.types.Array) else value
            for kind, value in zip(signature.args, arguments, strict=True)
        ]

    def at(self, pointer: Any, position: Any, stride: Any = 1) -> Any:
        position, stride = (cgutils.intp_t(part) if isinstance(part, int) else part for part in (position, stride))
        return self.builder.gep(pointer, [self.builder.mul(position, stride)])

    def load(self, pointer: Any, lanes: int) -> Any:
        vector = ir.VectorType(pointer.type.pointee, lanes)
        return self.builder.load(self.builder.bitcast(pointer, vector.as_pointer()), align=1)

    def store(self, value: Any, pointer: Any) -> None:
        value = self.convert(value, pointer.type.pointee)
        self.builder.store(value, self.builder.bitcast(pointer, value.type.as_pointer()), align=1)

    def add_to(self, pointer: Any, value: Any) -> None:
        self.store(self.builder.fadd(self.load(pointer, value.type.count), value, flags=_FUSED), pointer)

    def repeat(self, pointer: Any, lanes: int) -> Any:
        one = self.load(pointer, 1)
        return self.builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(ir.IntType(32), lanes), None))

    def convert(self, value: Any, element: Any) -> Any:
        if value.type.element == element:
            return value
        if isinstance(value.type.element, ir.IntType):  # a table of bytes
            return self.builder.uitofp(value, ir.VectorType(element, value.type.count))
        resize = self.builder.fpext if element == ir.DoubleType() else self.builder.fptrunc
        return resize(value, ir.VectorType(element, value.type.count))

    def prefetch(self, pointer: Any) -> None:
        """A hint only: an address past the end of an array does no harm."""
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(self.builder.module, kind, "llvm.prefetch.p0")
        read, second_level, data = map(cgutils.int32_t, (0, 2, 1))
        self.builder.call(hint, [self.builder.bitcast(pointer, cgutils.voidptr_t), read, second_level, data])

    def times(self, left: Any, right: Any) -> Any:
        return self.builder.fmul(left, right, flags=_FUSED)

    def in_steps(self, start: Any, stop: Any, step: int) -> Iterator[tuple[Any, int]]:
        """A loop in whole steps of a power of two, then one over what is left. Yields each loop's position and step."""
        whole = self.builder.sub(stop, self.builder.and_(self.builder.sub(stop, start), cgutils.intp_t(step - 1)))
        for first, last, size in (start, whole, step), (whole, stop, 1):
            with cgutils.for_range_slice(self.builder, first, last, cgutils.intp_t(size)) as (position, _):
                yield position, size

    def running_sum(self, element: Any, lanes: int) -> Any:
        return cgutils.alloca_once_value(self.builder, ir.Constant(ir.VectorType(element, lanes), None))

    def accumulate(self, total: Any, value: Any) -> None:
        self.builder.store(self.builder.fadd(self.builder.load(total), value, flags=_FUSED), total)


def signature_of(*kinds: Any) -> Any:
    as_given = numba.types.Array, numba.types.NoneType
    return numba.void(*(kind if isinstance(kind, as_given) else numba.intp for kind in kinds))


def _grid_product(vectors: int) -> Any:
    """C[i, j] += sum over l of A[i, l] * B[l, j], for GRID_ROWS rows and `vectors` vectors of columns.

    Step l also prefetches `upcoming[ahead + l * pace]`, so that memory is read while the arithmetic runs.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit = Emitter(context, builder, signature, arguments)
        c, c_start, c_row, a, a_start, a_row, a_step, b, b_start, b_step, depth, upcoming, ahead, pace = emit.arguments
        c, a, b = emit.at(c, c_start), emit.at(a, a_start), emit.at(b, b_start)
        lanes = VECTOR_BYTES * 8 // signature.args[0].dtype.bitwidth
        grid = [[emit.running_sum(c.type.pointee, lanes) for _ in range(vectors)] for _ in range(GRID_ROWS)]
        with cgutils.for_range(builder, depth) as step:
            emit.prefetch(emit.at(emit.at(upcoming, ahead), step.index, pace))
            from_a, from_b = emit.at(a, step.index, a_step), emit.at(b, step.index, b_step)
            row_of_b = [emit.load(emit.at(from_b, j * lanes), lanes) for j in range(vectors)]
            for i, sums in enumerate(grid):
                weight = emit.repeat(emit.at(from_a, i, a_row), lanes)
                for total, values in zip(sums, row_of_b, strict=True):
                    emit.accumulate(total, emit.times(weight, values))
        for i, sums in enumerate(grid):
            for j, total in enumerate(sums):
                emit.add_to(emit.at(emit.at(c, i, c_row), j * lanes), builder.load(total))

    def grid_product(
        _: Any, c: Any, c_start: Any, c_row: Any, a: Any, a_start: Any, a_row: Any, a_step: Any,
        b: Any, b_start: Any, b_step: Any, depth: Any, upcoming: Any, ahead: Any, pace: Any,
    ) -> Any:  # fmt: skip
        kinds = c, c_start, c_row, a, a_start, a_row, a_step, b, b_start, b_step, depth, upcoming, ahead, pace
        return signature_of(*kinds), generate

    return intrinsic(grid_product)


def _standardise_strip(*, whole_vector: bool, by_row: bool) -> Any:
    """Standardise a vector of columns of a few rows into a tile, or one column, and add up values and squares.

    `terms` holds the origin, offset and factor, and `sums` the two float64 sums, each as rows `stride` apart.
    The arithmetic is in the type of `terms`. Unless `row_factors` is None, the rows are multiplied by its entries from
    `first_row` on, and the sums are weighted by their squares.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit = Emitter(context, builder, signature, arguments)
        raw, raw_start, raw_row, tile, tile_start, tile_row, terms, feature, stride, sums, rows = emit.arguments[:11]
        row_factors, first_row = emit.arguments[11:]
        is_weighted = isinstance(signature.args[11], numba.types.Array)
        raw, tile, terms = emit.at(raw, raw_start), emit.at(tile, tile_start), emit.at(terms, feature)
        parts = [emit.at(terms, part, stride) for part in range(3)]
        element = terms.type.pointee
        lanes = VECTOR_BYTES * 8 // signature.args[6].dtype.bitwidth if whole_vector else 1
        totals = [emit.running_sum(element, lanes) for _ in range(2)]
        if not by_row:
            origin, offset, factor = (emit.load(part, lanes) for part in parts)
        with cgutils.for_range(builder, rows) as row:
            if by_row:
                origin, offset, factor = (emit.repeat(emit.at(part, row.index), lanes) for part in parts)
            values = emit.convert(emit.load(emit.at(raw, row.index, raw_row), lanes), element)
            values = builder.fmul(builder.fsub(builder.fsub(values, origin), offset), factor)
            summed = values
            if is_weighted:
                row_factor = emit.repeat(emit.at(emit.at(row_factors, first_row), row.index), lanes)
                values = builder.fmul(values, row_factor)
                summed = emit.times(values, row_factor)
            emit.store(values, emit.at(tile, row.index, tile_row))
            emit.accumulate(totals[0], summed)
            emit.accumulate(totals[1], emit.times(values, values))
        if not by_row:
            for part, total in enumerate(totals):
                widened = emit.convert(builder.load(total), ir.DoubleType())
                emit.add_to(emit.at(emit.at(sums, feature), part, stride), widened)

    def standardise_strip(
        _: Any, raw: Any, raw_start: Any, raw_row: Any, tile: Any, tile_start: Any, tile_row: Any,
        terms: Any, feature: Any, stride: Any, sums: Any, rows: Any, row_factors: Any, first_row: Any,
    ) -> Any:  # fmt: skip
        kinds = raw, raw_start, raw_row, tile, tile_start, tile_row, terms, feature, stride, sums, rows
        return signature_of(*kinds, row_factors, first_row), generate

    return intrinsic(standardise_strip)


@intrinsic
def squared_length(_: Any, tile: Any, start: Any, stop: Any, norms: Any, row: Any) -> Any:
    """norms[row] = the sum of squares of tile[start:stop], read in whole vectors."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit = Emitter(context, builder, signature, arguments)
        tile, start, stop, norms, row = emit.arguments
        total = emit.running_sum(ir.DoubleType(), DOUBLES)
        with cgutils.for_range_slice(builder, start, stop, cgutils.intp_t(DOUBLES)) as (position, _):
            values = emit.convert(emit.load(emit.at(tile, position), DOUBLES), ir.DoubleType())
            emit.accumulate(total, emit.times(values, values))
        lanes = [builder.extract_element(builder.load(total), cgutils.int32_t(lane)) for lane in range(DOUBLES)]
        builder.store(reduce(builder.fadd, lanes), emit.at(norms, row))

    return signature_of(tile, start, stop, norms, row), generate


@intrinsic
def copy_run(_: Any, source: Any, source_start: Any, target: Any, target_start: Any, count: Any) -> Any:
    """Copy `count` elements, in vectors as far as they go."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit = Emitter(context, builder, signature, arguments)
        source, source_start, target, target_start, count = emit.arguments
        source, target = emit.at(source, source_start), emit.at(target, target_start)
        for position, lanes in emit.in_steps(cgutils.intp_t(0), count, 4):
            emit.store(emit.load(emit.at(source, position), lanes), emit.at(target, position))

    return signature_of(source, source_start, target, target_start, count), generate


@intrinsic
def transpose_square(
    _: Any, source: Any, starts: Any, first: Any, row: Any, target: Any, at: Any, stride: Any, ahead: Any
) -> Any:
    """Turn eight elements from `row` on, of the eight runs at `starts[first:]`, into eight rows, `stride` apart.

    Each run is prefetched `ahead`, as the processor cannot follow so many by itself.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit = Emitter(context, builder, signature, arguments)
        source, starts, first, row, target, at, stride, ahead = emit.arguments
        source, starts = emit.at(source, row), emit.at(starts, first)
        places = [emit.at(source, builder.load(emit.at(starts, j))) for j in range(8)]
        runs = [emit.load(place, 8) for place in places]
        for place in places:
            emit.prefetch(emit.at(place, ahead))
        positions = ir.VectorType(cgutils.int32_t, 8)
        halves = [positions([half + i // 2 + i % 2 * 8 for i in range(8)]) for half in (0, 4)]
        for _round in range(3):  # three perfect shuffles make a transpose
            runs = [builder.shuffle_vector(runs[j], runs[j + 4], half) for j in range(4) for half in halves]
        for i, turned in enumerate(runs):
            emit.store(turned, emit.at(emit.at(target, at), i, stride))

    return signature_of(source, starts, first, row, target, at, stride, ahead), generate


@intrinsic
def clear(_: Any, target: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, count = Emitter(context, builder, signature, arguments).arguments
        cgutils.memset(builder, target, builder.mul(count, cgutils.intp_t(signature.args[0].dtype.bitwidth // 8)), 0)

    return signature_of(target, count), generate


wide_grid, narrow_grid = _grid_product(2), _grid_product(1)
standardise_vector = _standardise_strip(whole_vector=True, by_row=False)
standardise_scalar = _standardise_strip(whole_vector=False, by_row=False)
standardise_vector_by_row = _standardise_strip(whole_vector=True, by_row=True)
standardise_scalar_by_row = _standardise_strip(whole_vector=False, by_row=True)


def _sparse_row(gathers: bool) -> Any:
    """For the entries start:stop of a CSR row, with one vector in each row of `panel` and of `scores`:

    gathering, scores[row] += sum of value * panel[column]; otherwise, panel[column] += value * scores[row].
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit = Emitter(context, builder, signature, arguments)
        data, indices, start, stop, panel, scores, row = emit.arguments
        element, score = panel.type.pointee, emit.at(scores, row, SPARSE_LANES)

        def entry(position: Any) -> tuple[Any, Any]:
            column = builder.sext(builder.load(emit.at(indices, position)), cgutils.intp_t)
            value = emit.convert(emit.repeat(emit.at(data, position), SPARSE_LANES), element)
            return value, emit.at(panel, column, SPARSE_LANES)

        weights = emit.load(score, SPARSE_LANES)
        # Four sums hide the latency of each multiply-add.
        totals = [emit.running_sum(element, SPARSE_LANES) for _ in range(4)]
        for position, step in emit.in_steps(start, stop, 4):
            for ahead in range(step):
                value, target = entry(builder.add(position, cgutils.intp_t(ahead)))
                if gathers:
                    emit.accumulate(totals[ahead], emit.times(value, emit.load(target, SPARSE_LANES)))
                else:
                    emit.add_to(target, emit.times(value, weights))
        if gathers:
            a, b, c, d = map(builder.load, totals)
            emit.add_to(score, builder.fadd(builder.fadd(a, b), builder.fadd(c, d)))

    def sparse_row(_: Any, data: Any, indices: Any, start: Any, stop: Any, panel: Any, scores: Any, row: Any) -> Any:
        return signature_of(data, indices, start, stop, panel, scores, row), generate

    return intrinsic(sparse_row)


gather_row, spread_row = _sparse_row(True), _sparse_row(False)
