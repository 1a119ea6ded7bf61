"""Adam with early stopping: the only code that uses PyTorch."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError, import_extra
from eigenlens.methods.autoencoder.network import Network

if TYPE_CHECKING:
    from torch import Tensor
    from torch import device as TorchDevice

STEPS_A_CHECK = 50
CHECKS_OF_PATIENCE = 5
SLOWDOWNS = 3  # the learning rate falls this many times, and the next stall ends the training
SLOWDOWN = 0.4
GAIN = 0.002  # a smaller relative fall in the error counts as none
WEIGHTS_FOR_THREADS = 500_000
INPUTS_AT_FULL_PACE = 128


class Schedule(NamedTuple):
    max_steps: int = 10_000
    batch_size: int = 128
    learning_rate: float = 0.005
    device: str = "auto"


class Trained(NamedTuple):
    network: Network
    steps: Array  # at which the error was checked
    errors: Array  # mean square per cell on the stopping rows
    device: str
    has_settled: bool  # False where `max_steps` ended it


def train(network: Network, rows: Array, stopping: Array, schedule: Schedule, rng: np.random.Generator) -> Trained:
    """The weights that did best on `stopping`, the starting ones included. All chance comes from `rng`."""
    torch = import_extra("torch", "torch", "Training an autoencoder")
    device = _device(torch, schedule.device)

    def tensor(values: Array) -> "Tensor":
        return torch.as_tensor(values, dtype=torch.float32, device=device)

    def error(given: "Tensor", wanted: "Tensor") -> "Tensor":
        return torch.nn.functional.mse_loss(learner.apply(given, torch.nn.functional.silu), wanted)

    with torch.inference_mode(False), torch.enable_grad(), _threads(torch, sum(part.size for part in network.parts)):
        learner = network.converted(lambda part: tensor(part.copy()).requires_grad_())
        optimiser = _Adam(torch, learner.parts)
        batches, checked = _batches(len(rows), schedule.batch_size, rng), tensor(stopping)
        best, progress = network, _Progress(error(checked, checked).item())
        while (count := min(STEPS_A_CHECK, schedule.max_steps - progress.steps[-1])) and not progress.has_settled:
            # Noise as large as what is still unexplained keeps the network from learning rows by heart.
            # On digits it takes the held-out error from 0.57 of PCA's to 0.45.
            noise = min(progress.errors) ** 0.5
            for _ in range(count):
                batch = rows[next(batches)]
                loss = error(tensor(batch + noise * rng.standard_normal(batch.shape, np.float32)), tensor(batch))
                optimiser.descend(loss, schedule.learning_rate * SLOWDOWN**progress.stalls)
            with torch.no_grad():
                latest = error(checked, checked).item()
            if not np.isfinite(latest):
                raise InputError(f"Training diverged at learning_rate={schedule.learning_rate:g}. Use a lower one.")
            if latest < min(progress.errors):
                best = learner.converted(_as_array)
            progress.record(count, latest)
    return Trained(best, np.array(progress.steps), np.array(progress.errors), device.type, progress.has_settled)


def _as_array(part: "Tensor") -> Array:
    return part.detach().cpu().numpy().astype(np.float64)


class _Progress:
    """The error at each check, and how often it has stalled."""

    def __init__(self, error: float) -> None:
        self.steps, self.errors = [0], [error]
        self.to_beat, self.waited, self.stalls = error, 0, 0

    @property
    def has_settled(self) -> bool:
        return self.stalls > SLOWDOWNS

    def record(self, more_steps: int, error: float) -> None:
        self.steps.append(self.steps[-1] + more_steps)
        self.errors.append(error)
        self.waited += 1
        if error < self.to_beat * (1 - GAIN):
            self.to_beat, self.waited = error, 0
        elif self.waited == CHECKS_OF_PATIENCE:
            self.waited, self.stalls = 0, self.stalls + 1


class _Adam:
    """On PyTorch's function of that name. Its class imports the compiler, which takes a second, and slows each step."""

    def __init__(self, torch: ModuleType, parts: list["Tensor"]) -> None:
        self.torch, self.parts, self.update = torch, parts, import_module("torch.optim.adam").adam
        # Adam moves every weight about equally far, so a layer with very many inputs must learn more slowly.
        paces = [min(1, INPUTS_AT_FULL_PACE / len(part)) if part.ndim == 2 else 1 for part in parts]
        self.groups = {pace: [i for i, own in enumerate(paces) if own == pace] for pace in paces}
        self.means, self.squares = ([torch.zeros_like(part) for part in parts] for _ in range(2))
        self.fused = parts[0].device.type in ("cpu", "cuda")
        self.counts = [torch.zeros((), dtype=part.dtype, device=part.device if self.fused else "cpu") for part in parts]

    def descend(self, loss: "Tensor", rate: float) -> None:
        # The fused step pairs the numbers by their place in memory, so all must be laid out alike.
        found = [gradient.contiguous() for gradient in self.torch.autograd.grad(loss, self.parts)]
        state = self.parts, found, self.means, self.squares, self.counts
        with self.torch.no_grad():
            for pace, members in self.groups.items():
                parts, gradients, means, squares, counts = ([each[i] for i in members] for each in state)
                self.update(
                    parts, gradients, means, squares, [], counts, fused=self.fused, lr=rate * pace,
                    beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0, amsgrad=False, maximize=False,
                )  # fmt: skip


def _batches(n: int, size: int, rng: np.random.Generator) -> Iterator[Array]:
    while True:
        yield from np.array_split(rng.permutation(n), math.ceil(n / size))


def _device(torch: ModuleType, name: str) -> "TorchDevice":
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        cause = str(error).splitlines()[0][:200]
        raise InputError(f"PyTorch cannot use the device {name!r} ({cause}). Use cpu, or leave it at auto.") from error
    return device


@contextmanager
def _threads(torch: ModuleType, n_weights: int) -> Iterator[None]:
    """A small network's products take less time than sharing them out would."""
    before = torch.get_num_threads()
    torch.set_num_threads(before if n_weights >= WEIGHTS_FOR_THREADS else 1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
