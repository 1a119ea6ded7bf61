"""An array library and one of its devices: torch, CuPy, or anything else that follows the array API."""

import sys
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple

import array_api_compat
import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT16, FLOAT32, FLOAT64, row_ranges
from eigenlens.errors import InputError, import_extra
from eigenlens.threads import even_ranges, in_parallel, thread_count

# A tile must outlast the launch of its kernels on an accelerator, and stay near the cache on a CPU.
FEWEST_TILE_CELLS, MOST_TILE_CELLS, CPU_TILE_CELLS = 2**24, 2**28, 2**19
UPLOAD_CELLS = 2**23


class Device(NamedTuple):
    xp: Any
    where: Any

    @classmethod
    def of(cls, array: Any) -> "Device":
        return cls(array_api_compat.array_namespace(array), array_api_compat.device(array))._usable()

    @classmethod
    def named(cls, name: Any) -> "Device":
        """A torch device, such as "cuda" or "cuda:1"."""
        torch = import_extra("torch", "torch", f"device={name!r}")
        try:
            return cls.of(torch.zeros(1, device=name))
        except (AssertionError, ImportError, RuntimeError, TypeError) as error:
            cause = str(error).splitlines()[0][:200].rstrip(".")
            raise InputError(
                f"torch cannot use the device {name!r}: {cause}. Name one that this machine has, or leave it out."
            ) from None

    @property
    def is_torch(self) -> bool:
        return array_api_compat.is_torch_namespace(self.xp)

    @property
    def is_accelerator(self) -> bool:
        return self.where.type != "cpu" if self.is_torch else array_api_compat.is_cupy_namespace(self.xp)

    @property
    def rough_precision(self) -> np.dtype:
        """Of the quickest products that come near the promise. Only torch can add float16 products up in float32."""
        if self.is_torch and self.where.type == "cuda":
            torch = sys.modules["torch"]
            if torch.__version__ >= "2.8" and torch.cuda.get_device_capability(self.where) >= (8, 0):
                return FLOAT16
        return FLOAT32

    @property
    def free_bytes(self) -> int:
        """What torch could still allocate on a CUDA device. 0 on any other."""
        if not (self.is_torch and self.where.type == "cuda"):
            return 0
        cuda = sys.modules["torch"].cuda
        return cuda.mem_get_info(self.where)[0] + cuda.memory_reserved(self.where) - cuda.memory_allocated(self.where)

    def current(self) -> AbstractContextManager[Any]:
        """Triton works on torch's current CUDA device, whatever its operands'."""
        return sys.modules["torch"].cuda.device(self.where)

    def tile_rows(self, m: int, p: int) -> int:
        cells = min(max(m * p // 16, FEWEST_TILE_CELLS), MOST_TILE_CELLS) if self.is_accelerator else CPU_TILE_CELLS
        return max(cells // p, 16)

    def is_short(self, array: Any) -> bool:
        """Whether float32 holds its values, and is the type of its results."""
        return bool(self.xp.isdtype(array.dtype, "real floating") and array.dtype != self.xp.float64)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> Any:
        return self.xp.empty(shape, dtype=self.type_of(dtype), device=self.where)

    def zeros(self, shape: tuple[int, ...], dtype: np.dtype = FLOAT64) -> Any:
        return self.xp.zeros(shape, dtype=self.type_of(dtype), device=self.where)

    def type_of(self, dtype: np.dtype) -> Any:
        return getattr(self.xp, dtype.name)

    def put(self, values: Array, dtype: np.dtype | None = None) -> Any:
        # torch shares a host array's memory, so it wants one that is writable and runs forwards.
        values = np.require(values, dtype, ["C", "A", "W"])
        if min(values.strides) < 0:  # which NumPy allows along an axis of length 1
            values = values.copy()
        if array_api_compat.is_cupy_namespace(self.xp):
            with self.where:
                return self.xp.asarray(values)
        return self.xp.asarray(values, device=self.where)

    def upload(self, rows: Array, dtype: np.dtype) -> Any:
        """`put` for a large tile. Pieces go through page-locked memory, each while the next is copied into it."""
        if not (self.is_torch and self.where.type == "cuda"):
            return self.put(rows, dtype)
        torch, tile = sys.modules["torch"], self.empty(rows.shape, dtype)
        for piece in row_ranges(len(rows), UPLOAD_CELLS // rows.shape[1]):
            locked = torch.empty(tile[piece].shape, dtype=tile.dtype, device="cpu", pin_memory=True)
            source, target = rows[piece], locked.numpy()
            shares = even_ranges(len(source), min(thread_count(), 1 + source.size // 2**19))
            in_parallel(partial(_copy, source, target), shares)
            torch.cuda.current_stream(self.where).synchronize()  # so that no more than two pieces are locked
            tile[piece].copy_(locked, non_blocking=True)
        return tile

    def fetch(self, array: Any) -> Array:
        """A new or shared NumPy array."""
        if self.is_torch:
            return array.cpu().numpy()
        return array.get() if array_api_compat.is_cupy_array(array) else np.array(np.from_dlpack(array))

    def cast(self, array: Any, dtype: np.dtype) -> Any:
        return self.xp.astype(array, self.type_of(dtype), copy=False)

    def honoured(self, precision: np.dtype) -> np.dtype:
        """Float32 only if its products keep all their digits. TF32 and autocast drop some, and are the caller's."""
        if precision == FLOAT64:
            return FLOAT64
        cells = self.put(np.full((256, 256), 1 + 2.0**-20), FLOAT32)
        product = cells @ self.put(np.eye(256), FLOAT32)
        return FLOAT32 if product.dtype == cells.dtype and self.xp.all(product == cells) else FLOAT64

    def product(self, left: Any, right: Any) -> Any:
        """Of two stacks of matrices. That of float16 ones is in float32."""
        if not (self.is_torch and left.dtype == self.xp.float16):
            return left @ right
        if self.where.type == "cuda":
            return sys.modules["torch"].bmm(left, right, out_dtype=self.xp.float32)
        return (left.double() @ right.double()).float()

    def r_factor(self, matrix: Any) -> Any:
        if self.is_torch:
            return sys.modules["torch"].linalg.qr(matrix, mode="r").R
        return self.xp.linalg.qr(matrix)[1]

    def _usable(self) -> "Device":
        try:
            usable = self.fetch(self.put(np.ones(1))).dtype == FLOAT64
        except (RuntimeError, TypeError, ValueError):
            usable = False
        if not usable:
            raise InputError(
                f"The device {self.where} cannot compute in float64, which the accuracy promise needs. "
                "Move the data to the CPU or to a CUDA device."
            )
        return self


def _copy(source: Array, target: Array, rows: slice) -> None:
    target[rows] = source[rows]
