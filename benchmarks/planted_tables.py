"""Tables whose number of components is known, for `bench_choice.py`. Each maker takes a generator and a shape."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator


class Planted(NamedTuple):
    table: np.ndarray
    k: int
    spare: int = 0  # how many more than k are also right


def factors(rng: Generator, n: int, p: int, variances: np.ndarray) -> np.ndarray:
    """Normal scores of these variances along random orthogonal axes."""
    axes = np.linalg.qr(rng.standard_normal((p, len(variances))))[0].T
    return rng.standard_normal((n, len(variances))) * np.sqrt(variances) @ axes


def edge(n: int, p: int) -> float:
    """The largest eigenvalue of noise of variance 1."""
    return (1 + (p / n) ** 0.5) ** 2


def a_few(rng: Generator, n: int, p: int, fewest: int = 1) -> int:
    return int(rng.integers(fewest, max(fewest, min(6, min(n, p) // 3)) + 1))


def between(rng: Generator, low: float, high: float, size: int | None = None) -> np.ndarray:
    """Uniform in the logarithm."""
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def pure_noise(rng: Generator, n: int, p: int) -> Planted:
    return Planted(rng.standard_normal((n, p)) * rng.lognormal(0, rng.choice([0, 0.5, 1.5]), p), 0)


def white_noise(rng: Generator, n: int, p: int) -> Planted:
    k = a_few(rng, n, p)
    return Planted(factors(rng, n, p, edge(n, p) * between(rng, 3, 40, k)) + rng.standard_normal((n, p)), k)


def faint_factors(rng: Generator, n: int, p: int) -> Planted:
    k = a_few(rng, n, p)
    return Planted(factors(rng, n, p, edge(n, p) * between(rng, 0.8, 2, k)) + rng.standard_normal((n, p)), k)


def unequal_noise(rng: Generator, n: int, p: int) -> Planted:
    k, deviations = a_few(rng, n, p), between(rng, 0.2, 2, p)
    signal = factors(rng, n, p, edge(n, p) * between(rng, 10, 60, k))
    return Planted(signal + deviations * rng.standard_normal((n, p)), k)


def noisy_columns(rng: Generator, n: int, p: int) -> Planted:
    """Up to three columns are far noisier than the rest."""
    k, deviations, noisy = a_few(rng, n, p), np.full(p, 0.1), int(rng.integers(1, 4))
    deviations[:noisy] = between(rng, 0.3, 1.3, noisy)
    signal = factors(rng, n, p, edge(n, p) * between(rng, 6, 15, k))
    return Planted(signal + deviations * rng.standard_normal((n, p)), k)


def unequal_rows(rng: Generator, n: int, p: int) -> Planted:
    """Some samples were measured less well than others."""
    k = a_few(rng, n, p)
    signal = factors(rng, n, p, edge(n, p) * between(rng, 8, 60, k))
    return Planted(signal + rng.lognormal(0, 0.25, (n, 1)) * rng.standard_normal((n, p)), k)


def heavy_tails(rng: Generator, n: int, p: int) -> Planted:
    k = a_few(rng, n, p)
    return Planted(factors(rng, n, p, edge(n, p) * between(rng, 8, 60, k)) + rng.standard_t(4, (n, p)), k)


def drifting_levels(rng: Generator, n: int, p: int) -> Planted:
    """Series of very different levels that each wander a little. The level is all, or with a slope and a bend."""
    steps = rng.normal(2, between(rng, 0.05, 0.2) * p**0.5, (n, p)) / p
    errors = rng.normal(0, rng.choice([0, 0.005, 0.02]), (n, p))
    return Planted(rng.lognormal(8, 1, (n, 1)) * np.exp(np.cumsum(steps, axis=1) + errors), 1, spare=2)


def spectra(rng: Generator, n: int, p: int) -> Planted:
    """Mixtures of substances with overlapping bands. Half the instruments smooth their noise."""
    k, wavelengths = a_few(rng, n, p, fewest=2), np.linspace(0, 1, p)
    centres = (np.arange(k) + rng.uniform(0.3, 0.7, k)) / k
    bands = np.exp(-(((wavelengths - centres[:, None]) * k / rng.uniform(0.5, 1, (k, 1))) ** 2))
    noise = rng.standard_normal((n, p + 1))
    noise = noise[:, 1:] + rng.choice([0, 0.5]) * noise[:, :-1]
    return Planted(rng.uniform(0, 1, (n, k)) * between(rng, 0.2, 1, k) @ bands + 0.004 * noise, k)


def counts(rng: Generator, n: int, p: int) -> Planted:
    """Logarithms of overdispersed counts, in k + 1 groups of rows."""
    k = a_few(rng, n, p)
    effects = np.linalg.qr(rng.standard_normal((p, k + 1)))[0].T
    effects *= np.sqrt((k + 1) * edge(n, p) * between(rng, 1.5, 5))
    means = np.exp(rng.normal(2, 1.2, p) + effects[np.arange(n) % (k + 1)])
    return Planted(np.log1p(rng.poisson(means * rng.gamma(10, 0.1, (n, p)))), k)


def survey_items(rng: Generator, n: int, p: int) -> Planted:
    """Answers from 1 to 5, each to one of k correlated traits."""
    k, shared, loadings = a_few(rng, n, p), rng.uniform(0, 0.5), rng.uniform(0.55, 0.85, p)
    traits = shared**0.5 * rng.standard_normal((n, 1)) + (1 - shared) ** 0.5 * rng.standard_normal((n, k))
    opinions = traits[:, np.arange(p) % k] * loadings + np.sqrt(1 - loadings**2) * rng.standard_normal((n, p))
    return Planted(np.clip(np.round(3 + rng.uniform(-0.7, 0.7, p) + 1.1 * opinions), 1, 5), k)


def strong_and_weak(rng: Generator, n: int, p: int) -> Planted:
    """A factor that every column shares holds 60% to 99% of the variance."""
    k = a_few(rng, n, p, fewest=2)
    weak = factors(rng, n, p, edge(n, p) * between(rng, 2, 20, k - 1))
    strong = rng.standard_normal((n, 1)) * between(rng, 2, 20) * rng.uniform(0.7, 1.3, p)
    return Planted(strong + weak + rng.standard_normal((n, p)), k)


def many_factors(rng: Generator, n: int, p: int) -> Planted:
    k = min(int(min(n, p) * rng.uniform(0.25, 0.45)), 40)
    return Planted(factors(rng, n, p, edge(n, p) * between(rng, 8, 60, k)) + rng.standard_normal((n, p)), k)


def one_wide_column(rng: Generator, n: int, p: int) -> Planted:
    """An unrelated column in large units. Unless it is scaled, it is one more component, ahead of the factors."""
    table, k, _ = white_noise(rng, n, p)
    table[:, 0] = rng.normal(0, 30 * table.std() * p**0.5, n)
    return Planted(table, k, spare=1)


KINDS: dict[str, Callable[[Generator, int, int], Planted]] = {
    make.__name__.replace("_", " "): make
    for make in (
        *(pure_noise, white_noise, faint_factors, unequal_noise, noisy_columns, unequal_rows, heavy_tails),
        *(drifting_levels, spectra, counts, survey_items, strong_and_weak, many_factors, one_wide_column),
    )
}
