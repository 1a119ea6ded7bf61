"""Whether a table's features share a unit, judged from their names and values."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.infer import vocabulary as said
from eigenlens.findings import Finding
from eigenlens.prepare.treatment import Treatment
from eigenlens.solvers.scaling import Scale
from eigenlens.stats.observed_moments import observed_sums
from eigenlens.stats.tables import SAMPLED_CELLS, sample_indices

# Widest against narrowest spread: iris 4, UCI ecoli 8, bladder arrays 5; USArrests 19, decathlon 131, wine 2,500.
UNLIKE_SPREADS = 10
# Half that ratio is enough when the features' typical sizes differ as much too.
UNLIKE_SPREADS_AND_SIZES = 5
# One feature this far above the median is in a unit of its own, however many others agree.
LONE_GIANT = 30
# Less is enough where it stands clear of nearly all the rest, as age does beside a questionnaire's items.
APART_FROM_MANY = 5
MANY_FEATURES = 20
# Pixels and ratings differ in spread, but a typical one spans this much of what all of them do.
MOST_OF_THE_RANGE = 0.75
# Covers and counts of species: most cells are zero, and the others are recorded alike.
FEWEST_SPECIES, FEWEST_ABSENCES = 8, 0.3

# Kinds of data whose features share a unit, and the finding that says so.
_ONE_UNIT = {
    "counts": "scale_none_expression",
    "expression": "scale_none_expression",
    "proteins": "scale_none_expression",
    "spectrum": "scale_none_spectrum",
    "pixels": "scale_none_pixels",
}


def choose_scale(rows: Batch, asked: Scale | Literal["auto"], treatment: Treatment) -> tuple[Scale, Finding]:
    """The scaling to use, and why: as asked, or from the kind of data, the units in its names, or its values."""
    values, names = rows.values, rows.feature_names
    if asked != "auto":
        return asked, Finding(f"scale_asked_{asked}")
    if treatment.scale:
        return treatment.scale, Finding(f"scale_{treatment.recipe}")
    if treatment.takes_logarithms:
        return "none", Finding("scale_none_logged")
    if rows.schema.hint in _ONE_UNIT:
        return "none", Finding(_ONE_UNIT[rows.schema.hint])
    if not isinstance(values, np.ndarray):
        return "none", Finding("scale_none_sparse")
    return _from_units(names) or _from_values(values, names)


def _from_units(names: Sequence[str]) -> tuple[Scale, Finding] | None:
    """None unless the names give two units, or all give the same."""
    units = said.units_in(names)
    distinct = list(dict.fromkeys(filter(None, units)))
    if len(distinct) > 1:
        return "unit", Finding("scale_unit_names", {"units": distinct})
    return ("none", Finding("scale_none_names", {"unit": distinct[0]})) if all(units) else None


def _from_values(values: Array, names: Sequence[str]) -> tuple[Scale, Finding]:
    """Features of unlike spread are scaled, unless they are many that span one range or trace one curve."""
    rows = sample_indices(len(values), max(64, SAMPLED_CELLS // len(names)))
    sample = values[rows].astype(np.float64, copy=False)
    low, high = np.fmin.reduce(sample), np.fmax.reduce(sample)
    varying = np.flatnonzero(high > low)
    if len(varying) < 2:
        return "none", Finding("scale_none_alike", {"ratio": 1.0})
    low, high = low[varying], high[varying]
    peak = np.maximum(-low, high)
    centred = sample[:, varying] / peak  # squares of very large or small values stay in range
    counts, sums, _ = observed_sums(centred, centre=True)
    norms = np.linalg.norm(centred, axis=0)
    spreads = norms / np.sqrt(counts - 1) * peak
    if not _are_unlike(spreads, means=sums / counts * peak):
        return "none", Finding("scale_none_alike", {"ratio": _ratio(spreads)})
    if len(varying) >= MANY_FEATURES and np.median(high - low) >= MOST_OF_THE_RANGE * (high.max() - low.min()):
        return "none", Finding("scale_none_range", {"low": float(low.min()), "high": float(high.max())})
    if len(varying) >= MANY_FEATURES and _trace_a_curve(centred, norms, spreads):
        return "none", Finding("scale_none_spectrum")
    if _are_abundances(sample[:, varying]):
        return "none", Finding("scale_none_abundances", {"zeros": float(np.mean(sample == 0))})
    widest, narrowest = spreads.argmax(), spreads.argmin()
    params = {
        "widest": names[varying[widest]],
        "wide": float(spreads[widest]),
        "narrowest": names[varying[narrowest]],
        "narrow": float(spreads[narrowest]),
    }
    return "unit", Finding("scale_unit_spreads", params)


def _are_unlike(spreads: Array, *, means: Array) -> bool:
    """Whether standard deviations differ as those of features in different units do."""
    return bool(
        _ratio(spreads) >= UNLIKE_SPREADS
        or spreads.max() >= LONE_GIANT * np.median(spreads)
        or spreads.max() >= APART_FROM_MANY * np.sort(spreads)[-1 - len(spreads) // MANY_FEATURES]
        or min(_ratio(spreads), _ratio(np.hypot(means, spreads))) >= UNLIKE_SPREADS_AND_SIZES
    )


def _are_abundances(cells: Array) -> bool:
    """Whether nearly every feature is often absent, and all are counts or percentages that are rounded alike."""
    is_zero, highest = cells == 0, np.fmax.reduce(cells)
    if cells.shape[1] < FEWEST_SPECIES or is_zero.mean() < FEWEST_ABSENCES or np.fmin.reduce(cells, None) < 0:
        return False
    if is_zero.any(axis=0).mean() < 0.85 or (highest == 1).mean() > 1 / 3:  # the latter are dummies or shares
        return False
    is_whole = ~(cells % 1 > 0).any(axis=0)
    # The largest must be as often absent as a species is, unlike a sum of money beside small counts.
    is_largest_absent = is_zero[:, highest.argmax()].any() or highest.max() <= 100
    return bool(is_largest_absent and (is_whole.all() or (highest.max() <= 100 and is_whole.mean() < 0.5)))


def _trace_a_curve(centred: Array, norms: Array, spreads: Array) -> bool:
    """Whether each feature is much like the next, in its values and in its spread, as in a spectrum."""
    correlations = np.einsum("ij,ij->j", centred[:, 1:], centred[:, :-1]) / (norms[1:] * norms[:-1])
    return bool(np.median(correlations) > 0.9 and np.quantile(np.abs(np.diff(np.log(spreads))), 0.9) < np.log(1.5))


def _ratio(sizes: Array) -> float:
    """Largest over smallest. Among many features, the twentieth at either end is left out."""
    ordered, skipped = np.sort(sizes), len(sizes) // MANY_FEATURES
    return float(ordered[-1 - skipped]) / float(ordered[skipped])
