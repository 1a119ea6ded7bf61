"""A trained network as plain arrays, so that using one needs no PyTorch."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64, Block, row_ranges
from eigenlens.errors import InputError
from eigenlens.sources.host import on_host
from eigenlens.sources.inputs import as_source
from eigenlens.threads import in_parallel, single_threaded_blas

if TYPE_CHECKING:
    from torch import Tensor

Numbers: TypeAlias = "Array | Tensor"  # tensors only during training

BLOCK_CELLS = 2**16  # a layer's values stay in cache
USUAL_WIDTH, FEWEST_BLOCK_ROWS = 128, 128


def silu(values: Array) -> Array:
    """x times its logistic function, in a form that cannot overflow."""
    half = values / 2
    result = np.tanh(half)
    result *= half
    result += half
    return result


class Coder(NamedTuple):
    """An encoder or a decoder: a linear map, plus what a stack of hidden layers adds to it.

    Weights are inputs x outputs.
    """

    linear: Numbers
    offset: Numbers
    weights: tuple[Numbers, ...] = ()  # one for each hidden layer, then one to the output
    biases: tuple[Numbers, ...] = ()  # one for each hidden layer

    @classmethod
    def starting_as(cls, linear: Array, widths: tuple[int, ...], rng: np.random.Generator) -> "Coder":
        """The hidden layers are random, and add nothing until their last weights have been trained."""
        inputs, outputs = linear.shape
        weights = [rng.normal(0, m**-0.5, (m, width)) for m, width in zip((inputs, *widths), widths, strict=False)]
        last = [np.zeros((widths[-1], outputs))] if widths else []
        return cls(linear, np.zeros(outputs), (*weights, *last), tuple(rng.uniform(-1, 1, width) for width in widths))

    @property
    def parts(self) -> tuple[Numbers, ...]:
        return self.linear, self.offset, *self.weights, *self.biases

    def converted(self, convert: Callable[[Numbers], Numbers]) -> "Coder":
        weights, biases = tuple(map(convert, self.weights)), tuple(map(convert, self.biases))
        return Coder(convert(self.linear), convert(self.offset), weights, biases)

    def apply(self, rows: Numbers, activation: Callable[[Numbers], Numbers] = silu) -> Numbers:
        result = rows @ self.linear + self.offset
        for weights, bias in zip(self.weights, self.biases, strict=False):
            rows = activation(rows @ weights + bias)
        return result + rows @ self.weights[-1] if self.weights else result


class Network(NamedTuple):
    encoder: Coder
    decoder: Coder

    @classmethod
    def starting_as_pca(
        cls, axes: Array, mean: Array, spreads: Array, widths: tuple[int, ...], rng: np.random.Generator
    ) -> "Network":
        """Its codes are the scores over their `spreads`."""
        encoder = Coder.starting_as(axes.T / spreads, widths, rng)
        decoder = Coder.starting_as(axes * spreads[:, None], widths[::-1], rng)
        return cls(encoder._replace(offset=-mean @ encoder.linear), decoder._replace(offset=mean))

    @property
    def parts(self) -> list[Numbers]:
        return [*self.encoder.parts, *self.decoder.parts]

    def converted(self, convert: Callable[[Numbers], Numbers]) -> "Network":
        return Network(self.encoder.converted(convert), self.decoder.converted(convert))

    def apply(self, rows: Numbers, activation: Callable[[Numbers], Numbers] = silu) -> Numbers:
        return self.decoder.apply(self.encoder.apply(rows, activation), activation)

    def row_errors(self, rows: Array) -> Array:
        """The mean squared error of each row's reconstruction."""

        def errors(block: Array) -> Array:
            return ((self.apply(block) - block) ** 2).mean(axis=1, keepdims=True)

        return map_rows(rows, errors, rows.shape[1], 1, FLOAT64)[:, 0]


def map_rows(
    data: object, function: Callable[[Array], Array], p: int, width: int, dtype: np.dtype | None = None
) -> Array:
    """`function`, from p columns to `width`, a block at a time, so that sparse data is never dense all at once."""
    source = on_host(as_source(data))
    if source.shape[1] != p:
        raise InputError(f"The data has {source.shape[1]} columns, but the model takes {p}.")
    result = np.empty((source.shape[0], width), dtype or source.dtype)
    height = max(BLOCK_CELLS // max(p, width, USUAL_WIDTH), FEWEST_BLOCK_ROWS)

    def fill(tile: tuple[Block, slice]) -> None:
        block, rows = tile
        values = block.read(rows)
        if not np.isfinite(values).all():
            block.require_finite()
        result[block.rows][rows] = function(values)

    with single_threaded_blas, source.naming_bad_cells():
        in_parallel(fill, [(block, rows) for block in source.blocks for rows in row_ranges(block.shape[0], height)])
    return result
