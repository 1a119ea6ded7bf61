"""Rules for the number of components that need only the spectrum."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.solvers.share import count_for_share
from eigenlens.stats.noise import marchenko_pastur_median, noise_levels
from eigenlens.stats.spectrum import Spectrum

CUMULATIVE_SHARE = 0.9
CUSTOMARY_SHARE = 0.85  # the one that Chinese textbooks and theses ask for
SCREE_LENGTH = 50
SHORTEST_SCREE = 20
ROUNDING = 1e-12


@dataclass(frozen=True)
class Verdict:
    """What one rule says. With `at_least`, it needs more components to decide and may well keep more than k."""

    rule: str
    k: int
    at_least: bool = False


def cumulative(spectrum: Spectrum, share: float = CUMULATIVE_SHARE) -> Verdict:
    """The fewest components that hold more than `share` of the variance."""
    needed = count_for_share(spectrum.shares, share, eps=spectrum.eps)
    return Verdict("cumulative", min(needed, spectrum.rank), needed > spectrum.rank and not spectrum.is_complete)


def cumulative_85(spectrum: Spectrum) -> Verdict:
    """The fewest components that hold more than 85% of the variance."""
    return replace(cumulative(spectrum, CUSTOMARY_SHARE), rule="cumulative-85")


def elbow(spectrum: Spectrum) -> Verdict:
    """The components before the point of the scree plot that lies farthest below its chord."""
    shares, length = spectrum.padded, SCREE_LENGTH
    while True:
        scree = shares[:length]
        k = int(np.argmax(np.linspace(scree[0], scree[-1], len(scree)) - scree))
        # A bend late in the plot, or in a short one, may only be where the plot ends.
        settled = len(scree) == spectrum.size or (0 < k <= len(scree) // 2 and len(scree) >= SHORTEST_SCREE)
        if length >= len(shares) or (settled and scree[-1] < scree[0] / 2):
            return Verdict("elbow", max(k, 1), not settled)
        length *= 2


def kaiser(spectrum: Spectrum) -> Verdict:
    """The components with more than the average variance, which is 1 for a tall standardised table."""
    return _leading("kaiser", spectrum.shares * spectrum.size > 1 + ROUNDING, spectrum)


def broken_stick(spectrum: Spectrum) -> Verdict:
    """The components longer than the matching piece of a stick broken at random."""
    pieces = np.cumsum(1 / np.arange(spectrum.size, 0, -1))[::-1] / spectrum.size
    return _leading("broken-stick", spectrum.shares > pieces[: len(spectrum.shares)], spectrum)


def parallel(spectrum: Spectrum, thresholds: Array | None = None) -> Verdict:
    """Horn's parallel analysis: the components larger than independent columns would give."""
    thresholds = noise_levels(spectrum).threshold if thresholds is None else thresholds
    return _leading("parallel", spectrum.shares > thresholds + ROUNDING, spectrum)


def gavish_donoho(spectrum: Spectrum) -> Verdict:
    """The hard threshold that best recovers a low-rank table from white noise (Gavish and Donoho 2014)."""
    shares, size = spectrum.padded, spectrum.size
    long_side = max(spectrum.noise_dof, len(spectrum.column_shares))
    aspect = size / long_side
    multiple = 2 * (aspect + 1) + 8 * aspect / (aspect + 1 + np.sqrt(aspect**2 + 14 * aspect + 1))
    if len(shares) > size // 2:
        median = np.sqrt(shares[[(size - 1) // 2, size // 2]]).mean() ** 2
        return _leading("gavish-donoho", shares > multiple * median / marchenko_pastur_median(aspect), spectrum)
    # The median is out of reach, so the noise is measured by what each component leaves behind.
    kept = np.arange(1, len(shares) + 1)
    noise = spectrum.remainders[1:] * long_side / ((size - kept) * (long_side - kept))
    return _leading("gavish-donoho", shares > multiple * noise, spectrum)


def minka(spectrum: Spectrum) -> Verdict:
    """The rank with the most evidence under probabilistic PCA (Minka 2000). Needs every eigenvalue of a tall table."""
    if not spectrum.is_complete:
        return Verdict("mle", 1, at_least=True)
    if spectrum.rank < min(spectrum.dof, spectrum.n_features) or spectrum.rank == 1:
        return Verdict("mle", spectrum.rank)  # no noise is left there, so the evidence is unbounded
    return Verdict("mle", int(np.argmax(_log_evidence(spectrum))) + 1)


SPECTRUM_RULES: dict[str, Callable[[Spectrum], Verdict]] = {
    "cumulative-85": cumulative_85,
    "cumulative": cumulative,
    "elbow": elbow,
    "kaiser": kaiser,
    "broken-stick": broken_stick,
    "parallel": parallel,
    "gavish-donoho": gavish_donoho,
    "mle": minka,
}


def _leading(rule: str, passes: Array, spectrum: Spectrum) -> Verdict:
    if passes.all():
        return Verdict(rule, len(passes), not spectrum.is_complete)
    return Verdict(rule, int(np.argmin(passes)))


def _log_evidence(spectrum: Spectrum) -> Array:
    """Laplace's approximation for ranks 1 to p - 1, each sum over pairs built up from the rank before."""
    from scipy.special import gammaln

    n, p = spectrum.noise_dof + 1, spectrum.n_features
    # Centring empties the last component of a square table.
    shares = np.append(spectrum.shares, [1e-15 / p] * (p - len(spectrum.shares)))
    ranks = np.arange(1, p)
    noise = np.cumsum(shares[:0:-1])[::-1] / (p - ranks)
    log_kept = np.cumsum(np.log(shares[:-1]))

    def log_gaps(larger: Array, smaller: Array, where: Array) -> Array:
        # An exact tie would give unbounded evidence.
        return np.log(np.maximum(larger - smaller, larger * ROUNDING), where=where, out=np.zeros(where.shape))

    above = np.arange(p)[:, None] < np.arange(p)
    gaps = log_gaps(shares[:, None], shares, above)
    to_all = np.cumsum(gaps.sum(axis=1))[:-1]
    among_kept = np.cumsum(gaps.sum(axis=0))[:-1] - (ranks - 1) * log_kept
    to_noise = log_gaps(shares[:, None], noise, above[:, 1:]).sum(axis=0) - log_kept - ranks * np.log(noise)
    pairs = p * ranks - ranks * (ranks + 1) / 2
    log_hessian = to_all + among_kept + (p - ranks) * to_noise + pairs * np.log(n)

    halves = (p - ranks + 1) / 2
    log_prior = np.cumsum(gammaln(halves) - halves * np.log(np.pi) - np.log(2))
    log_likelihood = -n / 2 * (log_kept + (p - ranks) * np.log(noise))
    return log_prior + log_likelihood + (pairs + ranks) / 2 * np.log(2 * np.pi) - (log_hessian + ranks * np.log(n)) / 2
