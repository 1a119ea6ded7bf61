"""A table as the solvers see it: something that can make one pass over blocks of rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from operator import add
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT32, FLOAT64, Block, SweepRequest
from eigenlens.blocks.footprint import moments_bytes, scores_bytes
from eigenlens.blocks.moments import Moments
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import BadCellError, InputError
from eigenlens.sources.capacity import LEAST_WORKSPACE, memory_budget

if TYPE_CHECKING:
    from eigenlens.blocks.backend import Device

T = TypeVar("T")


class Source(ABC):
    """A table that can be passed over, one block of rows at a time. `PCA.fit` takes one.

    A subclass sets the two attributes and writes `fold`.

    Attributes
    ----------
    shape : tuple of two ints
        The numbers of rows and of columns.
    dtype : numpy.dtype
        Of the results: float32 or float64.

    Examples
    --------
    >>> import numpy as np
    >>> from eigenlens import PCA
    >>> from eigenlens.blocks.dense import DenseBlock
    >>> from eigenlens.sources.base import Source
    >>> class Halves(Source):
    ...     shape, dtype = (4, 2), np.dtype(np.float64)
    ...     def fold(self, function, merge):
    ...         top, bottom = DenseBlock(np.zeros((2, 2))), DenseBlock(np.ones((2, 2)), first_row=2)
    ...         return merge(function(top), function(bottom))
    >>> PCA(1).fit(Halves()).mean_.tolist()
    [0.5, 0.5]
    """

    shape: tuple[int, int]
    dtype: np.dtype
    names: list[str] | None = None
    entries: int | None = None  # how many cells are stored, if sparse
    # In memory: passes are cheap, blocks can write into the caller's arrays, and the table can be transposed.
    resident = False
    is_solved_turned = False  # whether it is quicker to pass over when transposed, whatever its shape
    search_width = 16  # vectors that fill the registers of its dense products
    usual_signals: float = np.inf  # how many components stand above the noise, where its kind of data tells
    has_dense_rows = False  # on the host, so that their scatter can be formed in integers
    counted = True  # False while `shape` would cost a pass. Any `fold` counts the rows on its way.
    places_as_it_counts = False  # whether a block knows its `first_row` in the pass that counts the rows
    memory: int | None = None  # bytes that a fit may use, where the caller has set a budget
    device: "Device | None" = None  # where the arithmetic is done, if not by NumPy

    @cached_property
    def width(self) -> int:
        """The number of columns. A source sets it if `shape` would cost a pass."""
        return self.shape[1]

    @property
    def workspace(self) -> int:
        """The bytes that a solver may plan on."""
        return memory_budget() if self.memory is None else max(self.memory, LEAST_WORKSPACE)

    @property
    def checking_precision(self) -> np.dtype:
        """In which a residual can be trusted. Sparse float32 sums run too long for that."""
        return self.dtype if self.entries is None else FLOAT64

    @abstractmethod
    def fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        """One pass: `function` of each block that has rows, merged in the order of the rows."""

    def bounded_fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T], block_bytes: int) -> T:
        """`fold` of a function that holds so many bytes for each block. A source with threads bounds their total."""
        return self.fold(function, merge)

    def moments(self, scatter: bool, precision: np.dtype = FLOAT64, row_factors: Array | None = None) -> Moments:
        """One pass for the columns' means and spreads, and for their scatter matrix if asked."""
        of_block = partial(_block_moments, scatter, precision, row_factors)
        return self.bounded_fold(of_block, Moments.merge, moments_bytes(self.width, scatter=scatter))

    def with_columns(self, names: Sequence[str]) -> "Source":
        """These columns, in this order, if the source can pick them by name."""
        return self

    def gathered(self) -> "Source":
        """The same table as a resident source, if this process may hold it."""
        return self

    def like_scores(self, values: Array) -> Any:
        """A host array in the form that can be combined with the result of `scores`."""
        return values

    def transposed(self) -> "Source":
        """The same table with its columns as rows. Only a resident source is asked."""
        raise NotImplementedError

    def every(self, step: int) -> "Source | None":
        """Every `step`-th row, if the source can pick them without a pass and is dense and on the host."""
        return None

    def looks_like_bytes(self) -> bool:
        """Whether a few of its rows hold only whole numbers from 0 to 255, in a source that has `every`."""
        return False

    def repays_staging(self, precision: np.dtype) -> bool:
        """A dense table is copied in float32 only. A sparse one has little to copy."""
        return precision == FLOAT32 or self.entries is not None

    def staged(self, standardiser: Standardiser, precision: np.dtype) -> "Source":
        """A source that is quicker to sweep many times with this standardiser, perhaps a copy."""
        return self

    @contextmanager
    def naming_bad_cells(self) -> Iterator[None]:
        """Blocks know a column by its number. This gives its name in their errors."""
        try:
            yield
        except BadCellError as error:
            if self.names is None or isinstance(error.column, str):
                raise
            raise BadCellError(error.row, self.names[error.column], error.found) from None

    def scores(self, standardiser: Standardiser, axes: Array) -> Any:
        """Each standardised row's coordinates along the axes."""
        dtype = np.promote_types(self.dtype, axes.dtype)
        block_bytes = scores_bytes(self.width, len(axes))
        parts = self.bounded_fold(lambda block: [block_scores(block, standardiser, axes, dtype)], add, block_bytes)
        return np.concatenate(parts)

    def scores_with_norms(self, standardiser: Standardiser, axes: Array) -> tuple[Array, Array]:
        """Float64 scores, and each standardised row's squared length."""

        def of(block: Block) -> list[tuple[Array, Array]]:
            norms = np.empty(block.shape[0])
            return [(block_scores(block, standardiser, axes, FLOAT64, norms=norms), norms)]

        scores, norms = zip(*self.bounded_fold(of, add, scores_bytes(self.width, len(axes))), strict=True)
        return np.concatenate(scores), np.concatenate(norms)


def _block_moments(scatter: bool, precision: np.dtype, row_factors: Array | None, block: Block) -> Moments:
    if row_factors is not None and len(row_factors) < block.rows.stop:  # the rows are only now being counted
        raise InputError(
            f"sample_weight has {len(row_factors):,} weights, and the data has more rows. Give one for each row."
        )
    return Moments.of(block, scatter, precision, None if row_factors is None else row_factors[block.rows])


def block_scores(
    block: Block,
    standardiser: Standardiser,
    axes: Array,
    dtype: np.dtype,
    out: Array | None = None,
    norms: Array | None = None,
) -> Array:
    """One block's scores. NaN or infinity in a row reaches all of its scores, so checking one is enough."""
    scores = np.empty((block.shape[0], len(axes)), dtype) if out is None else out
    with np.errstate(invalid="ignore", over="ignore"):
        block.sweep(standardiser, SweepRequest(dtype, axes=axes, scores=scores, norms=norms))
        if not (len(axes) and np.isfinite(scores[:, 0].sum())):
            block.reach(standardiser.origin, np.arange(block.shape[1]))
    return scores
