"""Whether a table's features share a unit, judged from their names and values."""

import re
from collections.abc import Sequence

import numpy as np

from eigenlens.arrays import Array
from eigenlens.data.dataset import Dataset
from eigenlens.findings import Finding
from eigenlens.solvers.scaling import Scale
from eigenlens.stats.tables import sample_indices

# Widest against narrowest spread: iris 4, UCI ecoli 8, bladder arrays 5; USArrests 19, decathlon 131, wine 2,500.
UNLIKE_SPREADS = 10
# Half that ratio is enough when the features' typical sizes differ as much too.
UNLIKE_SPREADS_AND_SIZES = 5
# One feature this far above the median is in a unit of its own, however many others agree.
LONE_GIANT = 30
# Less is enough where it stands clear of nearly all the rest, as age does beside a questionnaire's items.
APART_FROM_MANY = 5
MANY_FEATURES = 20
SAMPLED_CELLS = 2_000_000

_BRACKETED = re.compile(r"[(\[（【]\s*([^()\[\]（）【】]{1,12}?)\s*[)\]）】]\s*$")
_SUFFIX = re.compile(r"[_.\s]([^_.\s]+)$")
_UNITS = re.compile(
    r"[kcmµμun]?[mgl][23²³]?|m?s|sec|min|hours?|days?|years?|yrs?|lbs?|oz|ft|inch|ha|k?pa|mmhg|bpm|k?hz|pct|%|ppm|ppb"
    r"|usd|eur|cny|k?cal|kj|kwh?|°[cf]|℃|[mµμun]?(g|mol)/[dm]?l|[千厘毫]?[米克升]|公斤|万?元|岁|秒",
    re.IGNORECASE,
)


def choose_scale(dataset: Dataset, asked: str, *, logged: bool) -> tuple[Scale, Finding]:
    """The scaling to use, and why."""
    if asked in ("none", "unit", "pareto"):
        return asked, Finding(f"scale_asked_{asked}")  # type: ignore[return-value]
    if logged:
        return "none", Finding("scale_none_logged")
    if dataset.hint in ("counts", "expression", "spectrum", "pixels"):
        return "none", Finding("scale_none_" + ("expression" if dataset.hint == "counts" else dataset.hint))
    if not isinstance(dataset.values, np.ndarray):
        return "none", Finding("scale_none_sparse")
    units = [_unit(name) for name in dataset.feature_names]
    distinct = list(dict.fromkeys(filter(None, units)))
    if len(distinct) > 1:
        return "unit", Finding("scale_unit_names", {"units": distinct})
    if all(units):
        return "none", Finding("scale_none_names", {"unit": distinct[0]})
    rows = sample_indices(len(dataset.values), max(64, SAMPLED_CELLS // len(units)))
    return _from_values(dataset.values[rows].astype(np.float64, copy=False), dataset.feature_names)


def _unit(name: str) -> str | None:
    # Brackets also hold remarks such as (mean) or (left), so they too must hold a known unit.
    found = _BRACKETED.search(name) or _SUFFIX.search(name)
    if not found or not _UNITS.fullmatch(found[1]):
        return None
    # Bare, these mostly mean minimum, left, male or a colour channel.
    return None if found.re is _SUFFIX and found[1] in ("min", "l", "L", "M", "G", "S", "s") else found[1].lower()


def _from_values(sample: Array, names: Sequence[str]) -> tuple[Scale, Finding]:
    low, high = np.fmin.reduce(sample), np.fmax.reduce(sample)
    varying = np.flatnonzero(high > low)
    if len(varying) < 2:
        return "none", Finding("scale_none_alike", {"ratio": 1.0})
    low, high = low[varying], high[varying]
    peak = np.maximum(-low, high)
    sample = sample[:, varying] / peak  # squares of very large or small values stay in range
    means = np.nanmean(sample, axis=0)
    centred = np.nan_to_num(sample - means, copy=False)
    norms = np.linalg.norm(centred, axis=0)
    spreads = norms / np.sqrt((~np.isnan(sample)).sum(axis=0) - 1) * peak
    ratio = _ratio(spreads)
    unlike = (
        ratio >= UNLIKE_SPREADS
        or spreads.max() >= LONE_GIANT * np.median(spreads)
        or spreads.max() >= APART_FROM_MANY * np.sort(spreads)[-1 - len(spreads) // MANY_FEATURES]
        or min(ratio, _ratio(np.hypot(means * peak, spreads))) >= UNLIKE_SPREADS_AND_SIZES
    )
    if not unlike:
        return "none", Finding("scale_none_alike", {"ratio": ratio})
    if len(varying) >= MANY_FEATURES:
        if np.median(high - low) >= 0.75 * (high.max() - low.min()):
            return "none", Finding("scale_none_range", {"low": float(low.min()), "high": float(high.max())})
        neighbours = np.einsum("ij,ij->j", centred[:, 1:], centred[:, :-1]) / (norms[1:] * norms[:-1])
        if np.median(neighbours) > 0.9 and np.quantile(np.abs(np.diff(np.log(spreads))), 0.9) < np.log(1.5):
            return "none", Finding("scale_none_spectrum")
    widest, narrowest = spreads.argmax(), spreads.argmin()
    params = {
        "widest": names[varying[widest]],
        "wide": float(spreads[widest]),
        "narrowest": names[varying[narrowest]],
        "narrow": float(spreads[narrowest]),
    }
    return "unit", Finding("scale_unit_spreads", params)


def _ratio(sizes: Array) -> float:
    """Largest over smallest. Among many features, the twentieth at either end is left out."""
    ordered, skipped = np.sort(sizes), len(sizes) // MANY_FEATURES
    return float(ordered[-1 - skipped]) / float(ordered[skipped])
