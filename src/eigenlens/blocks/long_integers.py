"""64-bit integers beside floats, such as nanosecond timestamps, in one array that keeps their last digits.

No NumPy type holds both on every platform: `longdouble` is float64 on Windows and on Apple's processors.
"""

from collections.abc import Mapping
from typing import Any, TypeGuard

import numpy as np

from eigenlens.arrays import Array

LONG = 2**52
LOW_BITS = 0x7FF  # a 64-bit integer without them has at most 53 significant bits, and so is exact as a float64
REMAINDER = np.dtype(np.int16)
SAMPLED_CELLS = 256


class SplitArray(np.ndarray):
    """Float64 cells, and the `remainders` that rounding took off the long integers among them.

    Indexing, assignment, `.T`, `.copy`, `np.concatenate` and pickling carry the remainders along, and
    `exact_difference` uses them. Everything else sees the rounded cells alone.
    """

    remainders: Any = None  # an array of the same shape, or None in a view that NumPy made itself

    @classmethod
    def of(cls, rounded: Array, remainders: Array | None) -> Array:
        if remainders is None or not isinstance(rounded, np.ndarray):  # a single cell is just a number
            return rounded
        split = rounded.view(cls)
        split.remainders = remainders
        return split

    @classmethod
    def empty(cls, shape: tuple[int, int]) -> Array:
        return cls.of(np.empty(shape), np.empty(shape, REMAINDER))

    def __getitem__(self, key: Any) -> Any:
        return self.of(np.asarray(self)[key], None if self.remainders is None else self.remainders[key])

    def __setitem__(self, key: Any, values: Any) -> None:
        np.asarray(self)[key] = values
        if self.remainders is not None:
            self.remainders[key] = values.remainders if is_split(values) else 0

    @property
    def T(self) -> Any:
        return self.of(np.asarray(self).T, None if self.remainders is None else self.remainders.T)

    def copy(self, order: Any = "C") -> Any:
        return self.of(np.asarray(self).copy(order), None if self.remainders is None else self.remainders.copy(order))

    def astype(self, *arguments: Any, **options: Any) -> Any:
        return np.asarray(self).astype(*arguments, **options)

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """Arithmetic gives ordinary arrays."""
        return result[()] if return_scalar else np.asarray(result)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is not np.concatenate or len(arguments) > 1 or options:
            return super().__array_function__(function, types, arguments, options)
        parts = arguments[0]
        remainders = [part.remainders if is_split(part) else np.zeros(np.shape(part), REMAINDER) for part in parts]
        return self.of(np.concatenate([np.asarray(part) for part in parts]), np.concatenate(remainders))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return SplitArray.of, (np.asarray(self), self.remainders)


def is_split(values: object) -> TypeGuard[SplitArray]:
    return isinstance(values, SplitArray) and values.remainders is not None


def is_long(column: Array) -> bool:
    """Whether this is a column of integers that a float64 would round, judged by evenly spaced cells.

    Where only a few of a column's cells are long, its spread is so large that their rounding does not matter.
    """
    if column.dtype.kind not in "iu" or column.itemsize < 8:
        return False
    sample = column[:: len(column) // SAMPLED_CELLS + 1]
    return bool(sample.max(initial=0) > LONG or sample.min(initial=0) < -LONG)


def with_last_digits(rounded: Array, long_columns: Mapping[int, Array]) -> Array:
    """A float64 table, with what it lost of these integer columns, which are given by their places in it."""
    if not long_columns:
        return rounded
    remainders = np.zeros_like(rounded, REMAINDER)
    for place, column in long_columns.items():
        low_bits = column & LOW_BITS
        remainders[:, place] = ((column - low_bits) - rounded[:, place]) + low_bits
    return SplitArray.of(rounded, remainders)
