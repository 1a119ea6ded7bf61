"""Whether a table's features share a unit, judged from their names and values."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.infer import vocabulary as said
from eigenlens.findings import Finding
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

_BRACKETED = re.compile(r"[(\[（【]\s*([^()\[\]（）【】]{1,12}?)\s*[)\]）】]\s*$")
_SUFFIX = re.compile(r"[_.\s]([^_.\s]+)$")
# Bare, these mostly mean minimum, left, male or a colour channel.
_UNITS_ONLY_IN_BRACKETS = ("min", "l", "L", "M", "G", "S", "s")
# Kinds of data whose features share a unit, and the finding that says so.
_ONE_UNIT = {
    "counts": "scale_none_expression",
    "expression": "scale_none_expression",
    "spectrum": "scale_none_spectrum",
    "pixels": "scale_none_pixels",
}


def choose_scale(rows: Batch, asked: Scale | Literal["auto"], *, logged: bool) -> tuple[Scale, Finding]:
    """The scaling to use, and why: as asked, or from the kind of data, the units in its names, or its values."""
    values, names = rows.values, rows.feature_names
    if asked != "auto":
        return asked, Finding(f"scale_asked_{asked}")
    if logged:
        return "none", Finding("scale_none_logged")
    if rows.schema.hint in _ONE_UNIT:
        return "none", Finding(_ONE_UNIT[rows.schema.hint])
    if not isinstance(values, np.ndarray):
        return "none", Finding("scale_none_sparse")
    return _from_units(names) or _from_values(values, names)


def _from_units(names: Sequence[str]) -> tuple[Scale, Finding] | None:
    """None unless the names give two units, or all give the same."""
    units = [_unit(name) for name in names]
    distinct = list(dict.fromkeys(filter(None, units)))
    if len(distinct) > 1:
        return "unit", Finding("scale_unit_names", {"units": distinct})
    return ("none", Finding("scale_none_names", {"unit": distinct[0]})) if all(units) else None


def _unit(name: str) -> str | None:
    # Brackets also hold remarks such as (mean) or (left), so they too must hold a known unit.
    found = _BRACKETED.search(name) or _SUFFIX.search(name)
    if not found or not said.UNIT.fullmatch(found[1]):
        return None
    return None if found.re is _SUFFIX and found[1] in _UNITS_ONLY_IN_BRACKETS else found[1].lower()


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


def _trace_a_curve(centred: Array, norms: Array, spreads: Array) -> bool:
    """Whether each feature is much like the next, in its values and in its spread, as in a spectrum."""
    correlations = np.einsum("ij,ij->j", centred[:, 1:], centred[:, :-1]) / (norms[1:] * norms[:-1])
    return bool(np.median(correlations) > 0.9 and np.quantile(np.abs(np.diff(np.log(spreads))), 0.9) < np.log(1.5))


def _ratio(sizes: Array) -> float:
    """Largest over smallest. Among many features, the twentieth at either end is left out."""
    ordered, skipped = np.sort(sizes), len(sizes) // MANY_FEATURES
    return float(ordered[-1 - skipped]) / float(ordered[skipped])
