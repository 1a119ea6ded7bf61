"""What names say about the columns and rows that bear them. The words themselves are in vocabulary.toml."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files
from itertools import pairwise

_ENTRIES = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text(encoding="utf-8"))


def _pattern(section: str, name: str) -> re.Pattern[str]:
    """One expression for all the entries under a name, in every language."""
    expression = "|".join(entry for language in _ENTRIES[section][name].values() for entry in language)
    for part, entries in _ENTRIES["parts"].items():
        expression = expression.replace(f"<{part}>", f"(?:{'|'.join(entries)})")
    return re.compile(expression, re.IGNORECASE if section == "members" else 0)


SAMPLE_ID = _pattern("headings", "sample_id")
ID = _pattern("headings", "id")
CODE = _pattern("headings", "code")
YEAR = _pattern("headings", "year")
DATE = _pattern("headings", "date")
TIME = _pattern("headings", "time")
RANK = _pattern("headings", "rank")
TOTAL = _pattern("headings", "total")
QUANTITY = _pattern("headings", "quantity")
GENE_HEADER = _pattern("headings", "gene")
FEATURE_HEADER = _pattern("headings", "feature")
EITHER_HEADER = _pattern("headings", "feature_or_sample")
METABOLITE_HEADER = _pattern("headings", "metabolite")
AXIS_HEADER = _pattern("headings", "axis")
SYMBOL = _pattern("headings", "symbol")
ANNOTATION = _pattern("headings", "annotation")

GENE_ID = _pattern("members", "gene_id")
GENE_SYMBOL = _pattern("members", "gene_symbol")
FEATURE_ID = _pattern("members", "feature_id")
GENERIC_FEATURE = _pattern("members", "generic_feature")
PIXEL = _pattern("members", "pixel")
SAMPLE = _pattern("members", "sample")
SHORT_SAMPLE = _pattern("members", "short_sample")
UNIT = _pattern("members", "unit")

SMALLEST_SERIES = 20
_SAMPLED_NAMES = 1000
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SEPARATORS = re.compile(r"[\W_]+")
_NUMBERED = re.compile(r"(\D*?)(\d+(?:[.,]\d+)?)(\D*(?:-1)?\)?)")
_SPECTRAL_AFFIX = re.compile(r"(x|w|wl|wn|nm|um|µm|cm|ppm|nir|ir|abs|band|mz|wave ?(length|number)|r|a|1| )*")


def words(name: str) -> str:
    """SampleID, sample_id and "Sample Id" all give "sample id"."""
    return _SEPARATORS.sub(" ", _CAMEL.sub(" ", name[:100])).strip().lower() or name


def is_named(name: str, *headings: re.Pattern[str]) -> bool:
    """Whether a column's name is one of these headings."""
    spelled = words(name)
    return any(heading.fullmatch(spelled) for heading in headings)


def _sampled(names: Sequence[str]) -> Sequence[str]:
    return names[:: len(names) // _SAMPLED_NAMES + 1]


def _share(pattern: re.Pattern[str], names: Sequence[str]) -> float:
    sample = _sampled(names)
    return sum(pattern.fullmatch(name[:200]) is not None for name in sample) / max(len(sample), 1)


def are_genes(names: Sequence[str]) -> bool:
    """Database ids, or symbols from several of the large gene families."""
    if _share(GENE_ID, names) >= 0.5:
        return True
    sample = _sampled(names)
    families = [match["family"].upper() for name in sample if (match := GENE_SYMBOL.fullmatch(name))]
    return len(set(families)) >= 3 and len(families) >= 0.02 * len(sample)


def are_features(names: Sequence[str]) -> bool:
    return _share(FEATURE_ID, names) >= 0.5


def are_samples(names: Sequence[str]) -> bool:
    return _share(SAMPLE, names) >= 0.4


def numbered_series(names: Sequence[str]) -> slice | None:
    """Where nearly all names are one stem with a number, such as nm900, nm902..., the run that they form."""
    if len(names) < SMALLEST_SERIES:
        return None
    stems = [(match[1], match[3]) if (match := _NUMBERED.fullmatch(name[:100])) else None for name in names]
    stem, count = Counter(stems).most_common(1)[0]
    start = stems.index(stem)
    is_one_run = stem is not None and stems[start : start + count] == [stem] * count
    is_most = count >= SMALLEST_SERIES and len(names) - count <= min(10, count // 5)
    return slice(start, start + count) if is_one_run and is_most else None


def are_wavelengths(names: Sequence[str]) -> bool:
    """Ordered numbers that do not merely count the columns, and are not years."""
    if len(names) < SMALLEST_SERIES or not (places := _spectral_places(_sampled(names))):
        return False
    if all(place.is_integer() for place in places):
        are_years = min(places) >= 1800 and max(places) <= 2100 and names[0].lstrip("X").isdecimal()
        if are_years or min(places) <= 2:
            return False
    steps = [after - before for before, after in pairwise(places)]
    return min(steps) > 0 or max(steps) < 0


def _spectral_places(names: Sequence[str]) -> list[float] | None:
    """The numbers in names such as 900, nm902 or "1650.5 cm-1", if all the names are like that."""
    places = []
    for name in names:
        match = _NUMBERED.fullmatch(name[:100])
        if not (match and _SPECTRAL_AFFIX.fullmatch(_SEPARATORS.sub(" ", match[1] + match[3]).lower()[:20])):
            return None
        places.append(float(match[2].replace(",", ".")))
    return places


def are_pixels(names: Sequence[str]) -> bool:
    return len(names) >= SMALLEST_SERIES and _share(PIXEL, names) > 0.9
