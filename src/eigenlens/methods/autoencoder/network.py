"""A trained network as plain arrays, so that using one needs no PyTorch."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from eigenlens.arrays import Array


class Coder(NamedTuple):
    """An encoder or a decoder: a linear map, plus what a stack of hidden layers adds to it.

    The parts are NumPy arrays, or tensors during training. Weights are inputs x outputs.
    """

    linear: Any
    offset: Any
    weights: tuple[Any, ...] = ()  # one for each hidden layer, then one to the output
    biases: tuple[Any, ...] = ()  # one for each hidden layer

    @classmethod
    def starting_as(cls, linear: Array, widths: tuple[int, ...], rng: np.random.Generator) -> "Coder":
        """The hidden layers are random, and add nothing until their last weights have been trained."""
        inputs, outputs = linear.shape
        weights = [rng.normal(0, m**-0.5, (m, width)) for m, width in zip((inputs, *widths), widths, strict=False)]
        last = [np.zeros((widths[-1], outputs))] if widths else []
        return cls(linear, np.zeros(outputs), (*weights, *last), tuple(rng.uniform(-1, 1, width) for width in widths))

    @property
    def parts(self) -> tuple[Any, ...]:
        return self.linear, self.offset, *self.weights, *self.biases

    def converted(self, convert: Callable[[Any], Any]) -> "Coder":
        weights, biases = tuple(map(convert, self.weights)), tuple(map(convert, self.biases))
        return Coder(convert(self.linear), convert(self.offset), weights, biases)

    def apply(self, rows: Any, activation: Callable[[Any], Any] | None = None) -> Any:
        result = rows @ self.linear + self.offset
        for weights, bias in zip(self.weights, self.biases, strict=False):
            rows = (activation or silu)(rows @ weights + bias)
        return result + rows @ self.weights[-1] if self.weights else result


def silu(values: Array) -> Array:
    """x times its logistic function, in a form that cannot overflow."""
    half = values / 2
    result = np.tanh(half)
    result *= half
    result += half
    return result
