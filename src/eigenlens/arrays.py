"""Names for the array types that cross layers."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
