"""Nonlinear PCA: a network that starts as PCA, and departs from it only as far as held-out rows gain."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import Block, row_ranges
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.methods.autoencoder.network import Coder
from eigenlens.methods.autoencoder.training import Schedule, train
from eigenlens.model import Decomposition
from eigenlens.pca.fit import fit
from eigenlens.sources.capacity import memory_budget
from eigenlens.sources.host import on_host
from eigenlens.sources.inputs import as_source
from eigenlens.threads import in_parallel, single_threaded_blas

HIDDEN = (128, 64, 64)
FEWEST_ROWS = 10
MOST_HELD_OUT = 2000  # in each of the two sets
BLOCK_CELLS = 2**16  # a layer's values stay in cache
MORE_COMPONENTS = 30
WORTHWHILE = 0.05  # of PCA's error; a smaller gain does not repay the loss of loadings
ROUNDING = 1e-10  # of the variance: what float32 training cannot tell from no error


class Comparison(NamedTuple):
    """Mean squared error per cell, in the units of the fit, on rows that neither training nor stopping saw."""

    error: float
    pca_error: float  # at the same k, fitted on the same rows
    variance: float  # the error of giving the mean for every row
    ratio: float  # of the first two; it stays in range where they would overflow or vanish
    beats_pca: bool
    pca_match: int | None  # the fewest components with which PCA does as well, if a few more suffice
    rows: Array

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"rows": len(self.rows)}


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

    def transform(self, data: Any) -> Array:
        """The codes of an array, sparse matrix or frame whose columns are in the model's order."""

        def encode(rows: Array) -> Array:
            codes = self.encoder.apply(self.standardiser.apply(rows)) * self.code_unit
            return (codes - self.code_centre) @ self.code_axes.T

        return _mapped(data, encode, len(self.encoder.linear), self.n_components)

    def reconstruct(self, codes: Any) -> Array:
        """Rows in original units."""

        def decode(rows: Array) -> Array:
            return self.standardiser.undo(
                self.decoder.apply((rows @ self.code_axes + self.code_centre) / self.code_unit)
            )

        return _mapped(codes, decode, self.n_components, len(self.encoder.linear))


def fit_autoencoder(
    data: Any,
    n_components: int,
    *,
    hidden: Any = HIDDEN,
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
    whole = fit(source, 1 if widths else k, scale=scale)
    unit = whole.total_spread / math.sqrt(p)
    standardiser = whole.standardiser._replace(factor=whole.standardiser.factor / unit)
    values = _mapped(source, standardiser.apply, p, p, np.dtype(np.float32))
    rows, tested = values[training], values[testing].astype(np.float64)
    longer = fit(rows, min(k + MORE_COMPONENTS, *rows.shape))
    pca = longer.truncate(k)
    # Codes of similar size train best, but one that is nearly null must not have its noise blown up.
    spreads = np.maximum(pca.spreads, pca.spreads[0] / 30).astype(np.float64)
    coders = _starting_as(pca.axes, pca.mean, spreads, widths, rng)

    steps, errors, notes = np.zeros(0, int), np.zeros(0), [Finding("autoencoder_linear", {"testing": held})]
    if widths:
        trained = train(*coders, rows, values[stopping], schedule, rng)
        coders, steps, errors = (trained.encoder, trained.decoder), trained.steps, trained.errors
        facts = {"widths": "-".join(map(str, (p, *widths, k))), "training": len(training), "held": held}
        facts |= {"steps": int(steps[-1]), "best": int(steps[errors.argmin()]), "device": trained.device}
        notes = [Finding("autoencoder_trained", facts)]
        if not trained.has_settled:
            notes.append(Finding("autoencoder_unsettled", {"steps": schedule.max_steps}))
    comparison = _compared(coders, longer, k, tested, testing, unit)
    if not widths:  # the best linear network is PCA itself, which needs no rows for stopping
        coders = _starting_as(whole.axes, np.zeros(p), spreads, widths, rng)

    model = AutoencoderModel(
        standardiser=standardiser,
        encoder=coders[0],
        decoder=coders[1],
        code_centre=np.zeros(k),
        code_axes=np.eye(k),
        code_unit=spreads * unit,
        code_spreads=spreads * unit,
        explained=1 - float(_row_errors(coders, values).sum()) / (n - 1),
        comparison=comparison,
        steps=steps,
        stopping_errors=np.array([error * unit * unit for error in errors.tolist()]),
        findings=(*_verdicts(comparison, k), *notes),
    )
    turn = fit(model.transform(source).astype(np.float64), k)
    return replace(model, code_centre=turn.mean, code_axes=turn.axes, code_spreads=turn.spreads)


def _checked(k: Any, hidden: Any, schedule: Schedule, n: int, p: int) -> tuple[int, tuple[int, ...]]:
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


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1


def _starting_as(
    axes: Array, mean: Array, spreads: Array, widths: tuple[int, ...], rng: np.random.Generator
) -> tuple[Coder, Coder]:
    encoder = Coder.starting_as(axes.T / spreads, widths, rng)
    decoder = Coder.starting_as(axes * spreads[:, None], widths[::-1], rng)
    return encoder._replace(offset=-mean @ encoder.linear), decoder._replace(offset=mean)


def _compared(
    network: tuple[Coder, Coder], pca: Decomposition, k: int, rows: Array, numbers: Array, unit: float
) -> Comparison:
    scores, norms = pca.transform_with_norms(rows)
    by_size = np.maximum(norms[:, None] - np.cumsum(scores**2, axis=1), 0) / rows.shape[1]
    ours = _row_errors(network, rows)
    theirs = ((pca.reconstruct(scores[:, :k]) - rows) ** 2).mean(axis=1)
    ratio = max(float(ours.mean()), ROUNDING) / max(float(theirs.mean()), ROUNDING)
    gains = theirs - ours
    beats_pca = ratio < 1 - WORTHWHILE and bool(gains.mean() > 2 * gains.std(ddof=1) / math.sqrt(len(rows)))
    error, pca_error, variance = (float(squares.mean()) * unit * unit for squares in (ours, theirs, rows**2))
    match = next((i + 1 for i, size in enumerate(by_size.mean(axis=0)) if size <= ours.mean()), None)
    return Comparison(error, pca_error, variance, ratio, beats_pca, match, np.sort(numbers))


def _row_errors(coders: tuple[Coder, Coder], rows: Array) -> Array:
    def errors(block: Array) -> Array:
        return ((coders[1].apply(coders[0].apply(block)) - block) ** 2).mean(axis=1, keepdims=True)

    return _mapped(rows, errors, rows.shape[1], 1, np.dtype(np.float64))[:, 0]


def _verdicts(comparison: Comparison, k: int) -> Iterator[Finding]:
    facts = {"k": k, "ratio": comparison.ratio, "rows": len(comparison.rows)}
    if not comparison.beats_pca:
        is_close = comparison.ratio >= 1 - WORTHWHILE
        yield Finding("autoencoder_pca_as_good" if is_close else "autoencoder_undecided", facts, "result")
        return
    yield Finding("autoencoder_better", facts, "result")
    if comparison.pca_match:
        yield Finding("autoencoder_pca_match", {"k": k, "match": comparison.pca_match}, "result")


def _mapped(data: Any, function: Callable[[Array], Array], p: int, width: int, dtype: np.dtype | None = None) -> Array:
    """`function` of the rows, a block at a time, so that sparse data is never dense all at once."""
    source = on_host(as_source(data))
    if source.shape[1] != p:
        raise InputError(f"The data has {source.shape[1]} columns, but the model takes {p}.")
    result = np.empty((source.shape[0], width), dtype or source.dtype)
    height = max(BLOCK_CELLS // max(p, width, *HIDDEN), 128)

    def fill(tile: tuple[Block, slice]) -> None:
        block, rows = tile
        values = block.read(rows)
        if not np.isfinite(values).all():
            block.reach(np.zeros(p), np.arange(p))  # raises, naming the cell
        result[block.rows][rows] = function(values)

    with single_threaded_blas, source.naming_bad_cells():
        in_parallel(fill, [(block, rows) for block in source.blocks for rows in row_ranges(block.shape[0], height)])
    return result
