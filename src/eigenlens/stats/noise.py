"""How large eigenvalues get in tables that hold nothing but noise."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.sources.weights import RowWeights
from eigenlens.stats.spectrum import Spectrum
from eigenlens.stats.tables import over_stack
from eigenlens.threads import single_threaded_blas

TRACY_WIDOM_50 = -1.2686
TRACY_WIDOM_95 = 0.9793
TRACY_WIDOM_99 = 2.0234
SETTLED = 1e-4  # the edge is at a minimum there, so its error is about the square of this
# A table too large for the fewest draws has its largest eigenvalue close to the limiting law.
FEWEST_DRAWS, MOST_DRAWS = 40, 1000
SIMULATED_CELLS = 600_000
# The noise eigenvalues of a long table lie close together, so a tenth of the effort places them as well.
LONG = 5000
# The limiting law takes gaps for evenly spread. Up to this many columns, their own pattern is simulated instead.
WIDEST_WITH_GAPS = 200
MOST_DRAWS_WITH_GAPS = 300  # their model is approximate, so more would add time and no accuracy
HALVINGS = 16  # of the logarithm of a number of rows


class NoiseLevels(NamedTuple):
    """For each component computed, the share that it would have if the columns were independent."""

    median: Array
    threshold: Array  # the 95th percentile


def noise_levels(spectrum: Spectrum) -> NoiseLevels:
    weights, dof, count = spectrum.column_shares, round(spectrum.effective_dof), len(spectrum.shares)
    cells = SIMULATED_CELLS // 10 if dof > LONG else SIMULATED_CELLS
    draws = min(cells // (spectrum.size * len(weights)), MOST_DRAWS)
    with single_threaded_blas:
        if spectrum.chance is not None and len(weights) <= WIDEST_WITH_GAPS:
            draws = int(np.clip(draws, FEWEST_DRAWS, MOST_DRAWS_WITH_GAPS))
            shares = _simulated_with_gaps(weights, spectrum.chance, round(spectrum.noise_dof), draws)
        elif draws >= FEWEST_DRAWS:
            shares = _simulated_shares(weights, dof, draws)
        else:
            edge, width = noise_edge(weights, spectrum.noise_dof)
            return NoiseLevels(*(np.full(count, edge + point * width) for point in (TRACY_WIDOM_50, TRACY_WIDOM_95)))
    # Weights or gaps can leave the noise fewer components than the table has. The last one's level then goes on.
    shares = np.pad(shares, ((0, 0), (0, max(count - shares.shape[1], 0))), mode="edge")
    return NoiseLevels(*np.quantile(shares[:, :count], [0.5, 0.95], axis=0))


def white_edge(rows: Array, columns: Array, tracy_widom: float = TRACY_WIDOM_99) -> Array:
    """A high percentile of the largest eigenvalue's share, where all columns are equally noisy (Johnstone 2001)."""
    a, b = np.sqrt(rows - 0.5), np.sqrt(columns - 0.5)
    return ((a + b) ** 2 + tracy_widom * (a + b) * np.cbrt(1 / a + 1 / b)) / (rows * columns)


class Edge(NamedTuple):
    edge: float  # where the spectrum of noise ends
    width: float  # the unit of the largest eigenvalue's Tracy-Widom law about it


def noise_edge(variances: Array, dof: float, *, counts: Array | float = 1.0) -> Edge:
    """For independent columns of unequal variance (El Karoui 2007). A column may count as a part of one."""
    relative, counts = variances / variances.max(), np.broadcast_to(counts, variances.shape)
    # The pole at which the squared odds sum to `dof`. Newton's steps on their inverse root rise to it from below.
    pole = 1 + np.sqrt(counts[relative.argmax()] / dof)
    while True:
        odds = relative / (pole - relative)
        squares = counts * odds * odds
        total = squares.sum()
        shortfall = np.sqrt(total / dof) - 1
        if not shortfall > SETTLED:
            break
        pole += shortfall * total / (squares @ (1 / (pole - relative)))
    edge = 1 + counts @ odds / dof
    width = np.cbrt(1 + squares @ odds / dof) / dof ** (2 / 3)
    return Edge(float(variances.max() * pole * edge), float(variances.max() * pole * width))


def with_heavy_rows(spectrum: Spectrum, weights: RowWeights | None) -> Spectrum:
    """With the effective size lowered to that of an unweighted table whose noise reaches as high.

    Kish's size gives the variance of one correlation. But a heavy row lifts one eigenvalue along all the columns at
    once: by Kish's size alone, every wide table of weighted noise has a component.
    """
    if weights is None or weights.are_counts or weights.effective > weights.positive - 1:
        return spectrum

    def reach(shares: Array, counts: float = 1.0) -> float:
        """The eigenvalues are also those of the transposed table, whose columns' variances are the weights."""
        edge, width = noise_edge(shares, len(spectrum.column_shares), counts=counts)
        return edge + TRACY_WIDOM_95 * width

    weighted, fewest, most = reach(weights.values / weights.positive), 1.0, weights.effective
    for _ in range(HALVINGS):
        rows = (fewest * most) ** 0.5
        fewest, most = (rows, most) if reach(np.array([1 / rows]), rows) > weighted else (fewest, rows)
    kept = max(most - 1, 1) / max(weights.effective - 1, 1)
    chance = None if spectrum.chance is None else spectrum.chance / kept
    return replace(spectrum, efficiency=spectrum.efficiency * kept, chance=chance)


def marchenko_pastur_median(aspect: float) -> float:
    """The median eigenvalue of unit noise whose short side is `aspect` times its long side."""
    edges = np.linspace(0, np.pi, 2001)
    angles = (edges[1:] + edges[:-1]) / 2
    # With x = 1 + aspect - 2 sqrt(aspect) cos(angle), the density is smooth at both ends.
    mass = np.cumsum(np.sin(angles) ** 2 / (1 + aspect - 2 * np.sqrt(aspect) * np.cos(angles)))
    return float(1 + aspect - 2 * np.sqrt(aspect) * np.cos(np.interp(mass[-1] / 2, mass, edges[1:])))


def _simulated_shares(weights: Array, dof: int, draws: int) -> Array:
    """Draws x components."""
    tables = _noise_tables(weights, dof, draws)
    return over_stack(lambda part: np.linalg.eigvalsh(part @ part.transpose(0, 2, 1)), tables)[:, ::-1]


def _simulated_with_gaps(weights: Array, chance: Array, dof: int, draws: int) -> Array:
    """The same from shorter tables, with each correlation stretched to the variance that its `chance` gives."""
    stretch = np.sqrt(chance * dof) + np.eye(len(weights))
    tables = _noise_tables(weights, dof, draws)
    return over_stack(lambda part: np.linalg.eigvalsh(part.transpose(0, 2, 1) @ part * stretch), tables)[:, ::-1]


def _noise_tables(weights: Array, dof: int, draws: int) -> Array:
    """Bartlett's triangle stands in for a tall table, so the cost does not grow with its rows."""
    rng = np.random.default_rng(0)
    p, size = len(weights), min(dof, len(weights))
    tables = rng.standard_normal((draws, size, p))
    tables *= np.arange(size)[:, None] < np.arange(p)
    diagonal = np.arange(size)
    tables[:, diagonal, diagonal] = np.sqrt(rng.chisquare(dof - diagonal, (draws, size)))
    # Each column gets exactly its observed variance, as it would keep under shuffling.
    tables *= np.sqrt(weights / np.einsum("dij,dij->dj", tables, tables))[:, None, :]
    return tables
