"""Nonlinear PCA: a network that starts as PCA, and departs from it only as far as held-out rows gain."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Integral, Real

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT32
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.methods.autoencoder.comparison import Comparison, compare, verdicts
from eigenlens.methods.autoencoder.network import Coder, Network, map_rows
from eigenlens.methods.autoencoder.training import Schedule, Trained, train
from eigenlens.pca.fit import checked_scale, fit
from eigenlens.sources.capacity import memory_budget
from eigenlens.sources.host import on_host
from eigenlens.sources.inputs import as_source

HIDDEN = (128, 64, 64)
FEWEST_ROWS = 10
MOST_HELD_OUT = 2000  # in each of the two sets
MORE_COMPONENTS = 30  # with which PCA may try to match the network
WIDEST_RATIO = 30  # of the codes' units


@dataclass(frozen=True, eq=False, kw_only=True)
class AutoencoderModel:
    standardiser: Standardiser  # to what the encoder takes
    encoder: Coder
    decoder: Coder
    code_centre: Array  # the codes are centred, then turned to their own principal axes
    code_axes: Array
    code_unit: Array  # the encoder gives each code in this unit
    code_spreads: Array
    explained: float  # the share of all rows' variance that the codes reconstruct
    comparison: Comparison
    steps: Array
    stopping_errors: Array  # at each of `steps`, in the units of the fit
    findings: tuple[Finding, ...]

    @property
    def n_components(self) -> int:
        return len(self.code_axes)

    @property
    def variance_ratio(self) -> Array:
        """`explained`, divided among the codes in proportion to their variances. For a linear network it is PCA's."""
        sizes = (self.code_spreads / self.code_spreads[0]) ** 2
        return self.explained * sizes / sizes.sum()

    def transform(self, data: object) -> Array:
        """The codes of an array, sparse matrix or frame whose columns are in the model's order."""

        def encode(rows: Array) -> Array:
            codes = self.encoder.apply(self.standardiser.apply(rows)) * self.code_unit
            return (codes - self.code_centre) @ self.code_axes.T

        return map_rows(data, encode, len(self.encoder.linear), self.n_components)

    def reconstruct(self, codes: object) -> Array:
        """Rows in original units."""

        def decode(rows: Array) -> Array:
            return self.standardiser.undo(
                self.decoder.apply((rows @ self.code_axes + self.code_centre) / self.code_unit)
            )

        return map_rows(codes, decode, self.n_components, len(self.encoder.linear))


def fit_autoencoder(
    data: object,
    n_components: int,
    *,
    hidden: int | Sequence[int] = HIDDEN,
    scale: bool | str = False,
    schedule: Schedule = Schedule(),  # noqa: B008
    seed: int = 0,
) -> AutoencoderModel:
    """`hidden` gives the widths of the encoder's layers, which the decoder mirrors."""
    source = on_host(as_source(data))
    n, p = source.shape
    k, widths = _checked(n_components, hidden, schedule, n, p)
    rng = np.random.default_rng(seed)
    held = min(max(n // 10, min(n // 5, 50)), MOST_HELD_OUT)
    if k >= n - 2 * held:
        raise InputError(f"n_components={k} is too many for the {n - 2 * held} rows that are not held out. Use fewer.")
    testing, stopping, training = np.split(rng.permutation(n), [held, 2 * held])

    # Scaling is by all rows, as in PCA: a column that varies only in the held-out ones must be scaled too.
    whole = fit(source, 1 if widths else k, scale=checked_scale(scale))
    unit = whole.total_spread / math.sqrt(p)
    standardiser = whole.standardiser._replace(factor=whole.standardiser.factor / unit)
    values = map_rows(source, standardiser.apply, p, p, FLOAT32)
    rows, tested = values[training], values[testing].astype(np.float64)
    longer = fit(rows, min(k + MORE_COMPONENTS, *rows.shape))
    pca = longer.truncate(k)
    # Codes of similar size train best, but one that is nearly null must not have its noise blown up.
    spreads = np.maximum(pca.spreads, pca.spreads[0] / WIDEST_RATIO).astype(np.float64)
    network = Network.starting_as_pca(pca.axes, pca.mean, spreads, widths, rng)

    steps, errors, notes = np.zeros(0, int), np.zeros(0), [Finding("autoencoder_linear", {"testing": held})]
    if widths:
        trained = train(network, rows, values[stopping], schedule, rng)
        network, steps, errors = trained.network, trained.steps, trained.errors
        notes = _on_training(trained, (p, *widths, k), len(training), held)
    comparison = compare(network, longer, k, tested, testing, unit)
    if not widths:  # the best linear network is PCA itself, which needs no rows for stopping
        network = Network.starting_as_pca(whole.axes, np.zeros(p), spreads, widths, rng)

    model = AutoencoderModel(
        standardiser=standardiser,
        encoder=network.encoder,
        decoder=network.decoder,
        code_centre=np.zeros(k),
        code_axes=np.eye(k),
        code_unit=spreads * unit,
        code_spreads=spreads * unit,
        explained=1 - float(network.row_errors(values).sum()) / (n - 1),
        comparison=comparison,
        steps=steps,
        stopping_errors=np.array([error * unit * unit for error in errors.tolist()]),
        findings=(*verdicts(comparison, k), *notes),
    )
    turn = fit(model.transform(source).astype(np.float64), k)
    return replace(model, code_centre=turn.mean, code_axes=turn.axes, code_spreads=turn.spreads)


def _on_training(trained: Trained, widths: tuple[int, ...], n_training: int, n_held: int) -> list[Finding]:
    steps, best = int(trained.steps[-1]), int(trained.steps[trained.errors.argmin()])
    sizes = {"widths": "-".join(map(str, widths)), "training": n_training, "held": n_held}
    summary = Finding("autoencoder_trained", {**sizes, "steps": steps, "best": best, "device": trained.device})
    return [summary] if trained.has_settled else [summary, Finding("autoencoder_unsettled", {"steps": steps})]


def _checked(k: int, hidden: int | Sequence[int], schedule: Schedule, n: int, p: int) -> tuple[int, tuple[int, ...]]:
    widths = tuple(hidden) if isinstance(hidden, list | tuple | np.ndarray) else (hidden,)
    if not all(_is_count(width) for width in widths):
        raise InputError(f"hidden={hidden!r} must list the layers' widths, such as (128, 64), or () for none.")
    for name in ("max_steps", "batch_size"):
        if not _is_count(getattr(schedule, name)):
            raise InputError(f"{name}={getattr(schedule, name)!r} must be a whole number from 1.")
    if not (isinstance(schedule.learning_rate, Real) and 0 < schedule.learning_rate <= 1):
        raise InputError(f"learning_rate={schedule.learning_rate!r} must be above 0 and at most 1, such as 0.005.")
    if n < FEWEST_ROWS:
        raise InputError(
            f"The data has n_samples={n}, and an autoencoder needs {FEWEST_ROWS}, to hold some out. Use PCA instead."
        )
    if not (_is_count(k) and k <= p):
        raise InputError(f"n_components={k!r} must be a whole number from 1 to n_features={p}.")
    sizes = [int(size) for size in (p, *widths, k)]
    # Two float32 copies of the rows; each weight with its gradient, Adam's moments and float64 snapshots.
    needed = 8 * n * p + 80 * sum(a * b for a, b in pairwise(sizes))
    if needed > memory_budget():
        raise InputError(
            f"An autoencoder with hidden={hidden!r} on {n:,} x {p:,} cells needs {needed / 1e9:,.0f} GB of memory. "
            "Fit it on a sample of the rows, on fewer features or with narrower layers."
        )
    return sizes[-1], tuple(sizes[1:-1])


def _is_count(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1
