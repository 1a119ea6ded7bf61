"""Names for the array types that cross layers."""

from typing import TYPE_CHECKING, Any, TypeAlias

from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Array = NDArray[Any]
Matrix: TypeAlias = "Array | csr_array"  # samples x features, dense or sparse
