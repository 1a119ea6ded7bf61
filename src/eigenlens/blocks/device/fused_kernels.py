"""Triton kernels that standardise cells in registers, so that a pass reads a table once and writes no copy of it.

`x` has m rows and p columns, `down` and `across` cells apart. `terms` has three rows of `count`, as a Standardiser.
"""

import triton
import triton.language as tl


@triton.jit
def _standardised(
    x: tl.tensor,
    m: tl.tensor,
    p: tl.tensor,
    down: tl.tensor,
    across: tl.tensor,
    terms: tl.tensor,
    count: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    by_row: tl.constexpr,
) -> tl.tensor:
    """The cells at these places, in the terms' type, and any finite number outside the table."""
    inside = (rows < m)[:, None] & (columns < p)[None, :]
    cells = tl.load(x + rows.to(tl.int64)[:, None] * down + columns.to(tl.int64)[None, :] * across, inside, 0)
    if by_row:
        at, known = terms + rows[:, None], (rows < m)[:, None]
    else:
        at, known = terms + columns[None, :], (columns < p)[None, :]
    origin, offset, factor = tl.load(at, known, 0), tl.load(at + count, known, 0), tl.load(at + 2 * count, known, 0)
    return ((cells.to(origin.dtype) - origin) - offset) * factor


@triton.jit
def stage(
    x: tl.tensor,
    m: tl.tensor,
    p: tl.tensor,
    down: tl.tensor,
    across: tl.tensor,
    terms: tl.tensor,
    count: tl.tensor,
    weights: tl.tensor,
    tile: tl.tensor,
    sums: tl.tensor,
    by_row: tl.constexpr,
    run: tl.constexpr,
    height: tl.constexpr,
    width: tl.constexpr,
) -> None:
    """Z, times any `weights`, into `tile`, and the sums and squares of each run of rows into `sums`."""
    strips = tl.cdiv(p, width)
    number, columns = tl.program_id(0) // strips, tl.program_id(0) % strips * width + tl.arange(0, width)
    plain, squared = (
        tl.zeros((height, width), terms.dtype.element_ty),
        tl.zeros((height, width), terms.dtype.element_ty),
    )
    for top in range(0, run, height):
        rows = number * run + top + tl.arange(0, height)
        z = _standardised(x, m, p, down, across, terms, count, rows, columns, by_row)
        inside = (rows < m)[:, None] & (columns < p)[None, :]
        z = tl.where(inside, z, 0)
        plain += z
        squared += z * z
        if weights is not None:
            z *= tl.load(weights + columns, columns < p, 0)[None, :]
        tl.store(tile + rows.to(tl.int64)[:, None] * p + columns[None, :], z.to(tile.dtype.element_ty), inside)
    at = sums + number * 2 * p + columns
    tl.store(at, tl.sum(plain, 0), columns < p)
    tl.store(at + p, tl.sum(squared, 0), columns < p)


@triton.jit
def _add_product(total: tl.tensor, left: tl.tensor, right: tl.tensor) -> tl.tensor:
    if total.dtype == tl.float64:
        total = tl.dot(left, right, total, out_dtype=tl.float64)
    else:
        # Six bfloat16 products on tensor cores keep all of float32's digits and range.
        total = tl.dot(left, right, total, input_precision="bf16x6")
    return total


@triton.jit
def project(
    x: tl.tensor,
    m: tl.tensor,
    p: tl.tensor,
    down: tl.tensor,
    across: tl.tensor,
    terms: tl.tensor,
    count: tl.tensor,
    axes: tl.tensor,
    k: tl.tensor,
    scores: tl.tensor,
    by_row: tl.constexpr,
    height: tl.constexpr,
    width: tl.constexpr,
    group: tl.constexpr,
) -> None:
    """ZV into `scores`. `axes` is V', and k is a whole number of groups."""
    groups = k // group
    rows = tl.program_id(0) // groups * height + tl.arange(0, height)
    own = tl.program_id(0) % groups * group + tl.arange(0, group)
    total = tl.zeros((height, group), scores.dtype.element_ty)
    for left in range(0, p, width):
        columns = left + tl.arange(0, width)
        z = _standardised(x, m, p, down, across, terms, count, rows, columns, by_row)
        part = tl.load(axes + own.to(tl.int64)[None, :] * p + columns[:, None], (columns < p)[:, None], 0)
        total = _add_product(total, z, part)
    tl.store(scores + rows.to(tl.int64)[:, None] * k + own[None, :], total, (rows < m)[:, None])


@triton.jit
def project_back(
    x: tl.tensor,
    m: tl.tensor,
    p: tl.tensor,
    down: tl.tensor,
    across: tl.tensor,
    terms: tl.tensor,
    count: tl.tensor,
    scores: tl.tensor,
    k: tl.tensor,
    parts: tl.tensor,
    by_row: tl.constexpr,
    run: tl.constexpr,
    height: tl.constexpr,
    width: tl.constexpr,
    group: tl.constexpr,
) -> None:
    """S'Z for each run of rows into `parts`."""
    groups, strips = k // group, tl.cdiv(p, width)
    own = tl.program_id(0) % groups * group + tl.arange(0, group)
    columns = tl.program_id(0) // groups % strips * width + tl.arange(0, width)
    number = tl.program_id(0) // groups // strips
    total = tl.zeros((group, width), scores.dtype.element_ty)
    for top in range(0, run, height):
        rows = number * run + top + tl.arange(0, height)
        z = _standardised(x, m, p, down, across, terms, count, rows, columns, by_row)
        part = tl.load(scores + rows.to(tl.int64)[:, None] * k + own[None, :], (rows < m)[:, None], 0)
        total = _add_product(total, tl.trans(part), z)
    at = parts + (number.to(tl.int64) * k + own[:, None]) * p + columns[None, :]
    tl.store(at, total, (columns < p)[None, :])
