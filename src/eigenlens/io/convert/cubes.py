"""An array of three axes: a stack of images, each a sample, or a cube of spectra, in which each pixel is one."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.io.convert.matrices import matrix_table
from eigenlens.io.limits import check_memory
from eigenlens.io.table import Table

# The values are judged on a slab from the middle of the first axis.
_SLAB_CELLS, _FEWEST_ROWS, _MOST_ROWS, _MOST_COLUMNS = 2**20, 8, 64, 256
_SHORTEST_AXIS = 3
# An axis is smooth if neighbours along it differ by under this share of what any two cells along it do, in squares.
_SMOOTH = 0.7
# The two axes of a picture have steps within this factor of each other.
_ALIKE = 2.0


class Axes(NamedTuple):
    is_cube: bool
    finding: Finding | None = None  # None leaves what any array says of itself


def array_table(array: Array, source: str, *, cube: bool | None, owned: bool, has_labels: bool = False) -> Table:
    """`cube` is the user's choice. `has_labels` tells that each entry of the first axis has one."""
    axes = find_axes(array.shape, array.dtype, array.__getitem__, source, cube=cube, has_labels=has_labels)
    return table_of_axes(array, axes, source, owned=owned)


def table_of_axes(array: Array, axes: Axes, source: str, *, owned: bool) -> Table:
    table = matrix_table(array.reshape(-1, array.shape[-1]) if axes.is_cube else array, source, owned=owned)
    return replace(table, findings=(axes.finding,)) if axes.finding else table


def find_axes(
    shape: tuple[int, ...],
    dtype: np.dtype,
    load: Callable[[slice], Array],
    source: str,
    *,
    cube: bool | None,
    has_labels: bool = False,
) -> Axes:
    """`load` gives a stretch of the first axis."""
    if len(shape) < 3 or 0 in shape or dtype.kind not in "biuf":
        return Axes(False)
    if cube:
        return Axes(True, Finding("read_cube_chosen", {"samples": math.prod(shape[:-1]), "features": shape[-1]}))
    if cube is not None or len(shape) > 3:
        return Axes(False)
    height, width, depth = shape
    of_stack = {"shape": f"{width} × {depth}", "features": width * depth}
    if has_labels:
        return Axes(False, Finding("read_stack_labelled", of_stack))
    n_rows = min(max(_SLAB_CELLS // (width * depth), _FEWEST_ROWS), _MOST_ROWS, height)
    check_memory(n_rows * width * depth * dtype.itemsize, source)
    top, left = (height - n_rows) // 2, max(width - _MOST_COLUMNS, 0) // 2
    slab = load(slice(top, top + n_rows))[:, left : left + _MOST_COLUMNS]
    picture = _picture_axes(np.asarray(slab, np.float64))
    if picture == (0, 1) and (width != depth or height == width):
        return Axes(True, Finding("read_cube", {"height": height, "width": width, "features": depth}))
    if picture == (1, 2):
        return Axes(False, Finding("read_stack_smooth", of_stack))
    if picture is None and width == depth != height:
        return Axes(False, Finding("read_stack_square", of_stack))
    return Axes(False, Finding("read_stack_assumed", of_stack, "problem"))


class _Steps(NamedTuple):
    size: float  # the mean square of the difference between neighbours
    is_smooth: bool

    def is_like(self, other: "_Steps") -> bool:
        are_close = self.size < _ALIKE * other.size and other.size < _ALIKE * self.size
        return self.is_smooth and other.is_smooth and are_close


def _picture_axes(slab: Array) -> tuple[int, int] | None:
    """The two axes that are a picture's, if the values show it."""
    first, second, third = (_steps(slab, axis) for axis in range(3))
    if first.is_like(second):
        return None if second.is_like(third) else (0, 1)
    # Pictures can be much smoother one way than the other, as faces are, and still be smoother than their sequence.
    is_smoother_within = second.is_smooth and third.is_smooth and first.size > max(second.size, third.size)
    return (1, 2) if is_smoother_within and (second.is_like(third) or not first.is_smooth) else None


def _steps(slab: Array, axis: int) -> _Steps:
    """Lines of cells with a gap have no say."""
    lines = np.moveaxis(slab, axis, -1).reshape(-1, slab.shape[axis])
    lines = lines[np.isfinite(lines).all(axis=1)]
    if not len(lines) or lines.shape[1] < 2:
        return _Steps(math.inf, False)
    with np.errstate(over="ignore", invalid="ignore"):
        size, between_any = float(np.mean(np.diff(lines) ** 2)), 2 * float(lines.var(axis=1, ddof=1).mean())
    return _Steps(size, lines.shape[1] > _SHORTEST_AXIS and size < _SMOOTH * between_any)
