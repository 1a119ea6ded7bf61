"""An array library and one of its devices: torch, CuPy, or anything else that follows the array API."""

import sys
from typing import Any, NamedTuple

import array_api_compat
import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT16, FLOAT32, FLOAT64
from eigenlens.errors import InputError, import_extra

# A tile must outlast the launch of its kernels on an accelerator, and stay near the cache on a CPU.
ACCELERATOR_TILE_CELLS, CPU_TILE_CELLS = 2**26, 2**19
TALLEST_TILE = 2**16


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

    def tile_rows(self, columns: int) -> int:
        cells = ACCELERATOR_TILE_CELLS if self.is_accelerator else CPU_TILE_CELLS
        return min(TALLEST_TILE, 1 << max(cells // columns, 16).bit_length() - 1)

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

    def fetch(self, array: Any) -> Array:
        """A new or shared NumPy array."""
        if self.is_torch:
            return array.cpu().numpy()
        return array.get() if array_api_compat.is_cupy_array(array) else np.array(np.from_dlpack(array))

    def cast(self, array: Any, dtype: np.dtype) -> Any:
        return self.xp.astype(array, self.type_of(dtype), copy=False)

    def keeps_float32(self) -> bool:
        """Whether float32 products keep all their digits. TF32 and autocast drop some, and are not ours to reset."""
        cells = self.put(np.full((256, 256), 1 + 2.0**-20), FLOAT32)
        product = cells @ self.put(np.eye(256), FLOAT32)
        return bool(product.dtype == cells.dtype and self.xp.all(product == cells))

    def half_product(self, left: Any, right: Any) -> Any:
        """The float32 product of two float16 torch matrices."""
        if self.where.type == "cuda":
            return sys.modules["torch"].mm(left, right, out_dtype=self.xp.float32)
        return left.float() @ right.float()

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
