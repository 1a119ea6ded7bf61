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
SUBTOTAL = _pattern("headings", "subtotal")
QUANTITY = _pattern("headings", "quantity")
KIND = _pattern("headings", "kind")
DOUBTFUL_ID = _pattern("headings", "doubtful_id")
PART_OF_DATE = _pattern("headings", "part_of_date")
NUMBERING = _pattern("headings", "numbering")
OUTCOME = _pattern("headings", "outcome")
RESPONSE = _pattern("headings", "response")
SAMPLING_WEIGHT = _pattern("headings", "sampling_weight")
WEIGHT = _pattern("headings", "weight")
EASTING = _pattern("headings", "easting")
NORTHING = _pattern("headings", "northing")
RATER = _pattern("headings", "rater")
BACKGROUND = _pattern("headings", "background")
MEASURED = _pattern("headings", "measured")
VALUE = _pattern("headings", "value")
UNIT_HEADER = _pattern("headings", "unit")
COUNT = _pattern("headings", "count")
GENE_HEADER = _pattern("headings", "gene")
FEATURE_HEADER = _pattern("headings", "feature")
EITHER_HEADER = _pattern("headings", "feature_or_sample")
METABOLITE_HEADER = _pattern("headings", "metabolite")
METABOLOME_HEADER = _pattern("headings", "metabolome")
PROTEIN_HEADER = _pattern("headings", "protein")
TAXON_HEADER = _pattern("headings", "taxon")
CONTROL = _pattern("headings", "control")
AXIS_HEADER = _pattern("headings", "axis")
SYMBOL = _pattern("headings", "symbol")
ANNOTATION = _pattern("headings", "annotation")

GENE_ID = _pattern("members", "gene_id")
GENE_SYMBOL = _pattern("members", "gene_symbol")
FEATURE_ID = _pattern("members", "feature_id")
PEAK_ID = _pattern("members", "peak_id")
PROTEIN_ID = _pattern("members", "protein_id")
TAXON_ID = _pattern("members", "taxon_id")
CHEMICAL = _pattern("members", "chemical")
CENTRAL_METABOLITE = _pattern("members", "central_metabolite")
CONTROL_ID = _pattern("members", "control_id")
GENERIC_FEATURE = _pattern("members", "generic_feature")
SAVED_SCORE = _pattern("members", "saved_score")
MOMENT = _pattern("members", "moment")
LIKELY_SUMMARY_ROW = _pattern("members", "likely_summary_row")
PIXEL = _pattern("members", "pixel")
SAMPLE = _pattern("members", "sample")
SHORT_SAMPLE = _pattern("members", "short_sample")
SUMMARY_ROW = _pattern("members", "summary_row")
WHOLE_ROW = _pattern("members", "whole_row")
UNIT = _pattern("members", "unit")
QUESTION = _pattern("members", "question")
CODED_ITEM = _pattern("members", "coded_item")
NOT_AN_ITEM = _pattern("members", "not_an_item")

_ASKING = re.compile(
    r"(q?\d+[、 ]*)?([您你](目前|现在)?的(最高)?|(what is )?your (highest level of )?|highest level of )"
)
WRITTEN_DATE = re.compile(r"\d{1,4}[-/.年]\d{1,2}[-/.月]\d{1,4}")

SMALLEST_SERIES = 20
_SAMPLED_NAMES, _FEW_NAMES = 1000, 100
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SEPARATORS = re.compile(r"[\W_]+")
_NUMBERED = re.compile(r"(\D*?)(\d+(?:[.,]\d+)?)(\D*(?:-1)?\)?)")
_BRACKETED = re.compile(r"[(\[（【]\s*(?:单位[:：])?([^()\[\]（）【】]{1,12}?)\s*[)\]）】]\s*$")
_SUFFIX = re.compile(r"(?:[_.\s]|(?<=[一-鿿])/)([^_.\s]+)$")
_CODED = re.compile(r"[A-Za-z]{2,4}[_. ][A-Za-z]{2,4}")
# Bare, these mostly mean minimum, left, male or a colour channel.
_UNITS_ONLY_IN_BRACKETS = ("min", "l", "L", "M", "G", "S", "s")
_SPECTRAL_AFFIX = re.compile(r"(x|w|wl|wn|nm|um|µm|cm|ppm|nir|ir|abs|band|mz|wave ?(length|number)|r|a|1| )*")


def words(name: str) -> str:
    """SampleID, sample_id and "Sample Id" all give "sample id"."""
    return _SEPARATORS.sub(" ", _CAMEL.sub(" ", name[:100])).strip().lower() or name


def is_named(name: str, *headings: re.Pattern[str]) -> bool:
    """Whether a column's name is one of these headings."""
    spelled = words(name)
    return any(heading.fullmatch(spelled) for heading in headings)


def asks_for_background(name: str) -> bool:
    """As "2、您的年龄" and "What is your age?" do."""
    asking = _ASKING.match(words(name))
    return asking is not None and BACKGROUND.fullmatch(words(name)[asking.end() :].strip(" ?？:：是为")) is not None


def stem(name: str) -> str:
    """What the names of a set share: Q1 and Q2 give "q", and soil_sand and soil_clay give "soil"."""
    return re.split(r"[ \d]", words(name), maxsplit=1)[0]


def units_in(names: Sequence[str]) -> list[str | None]:
    """The unit that each name ends in, if any."""
    endings = [_BRACKETED.search(name) or _SUFFIX.search(name) for name in names]
    units = [_unit(ending) if ending else None for ending in endings]
    # Among codes such as Ab_ha, Ko_pa and Mu_ve, a few end like units by chance.
    coded = [at for at, name in enumerate(names) if _CODED.fullmatch(name)]
    if 2 * sum(units[at] is not None for at in coded) < len(coded):
        for at in coded:
            units[at] = None
    return units


def _unit(ending: re.Match[str]) -> str | None:
    # Brackets also hold remarks such as (mean) or (left), so they too must hold a known unit.
    if not UNIT.fullmatch(ending[1]) or (ending.re is _SUFFIX and ending[1] in _UNITS_ONLY_IN_BRACKETS):
        return None
    return ending[1].lower().replace("％", "%")


def _sampled(names: Sequence[str], most: int = _SAMPLED_NAMES) -> Sequence[str]:
    return names[:: len(names) // most + 1]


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


def are_peaks(names: Sequence[str]) -> bool:
    return _share(PEAK_ID, _sampled(names, _FEW_NAMES)) >= 0.5


def are_chemicals(names: Sequence[str]) -> bool:
    return _share(CHEMICAL, _sampled(names, _FEW_NAMES)) >= 0.4


def has_central_metabolites(names: Sequence[str]) -> bool:
    """Several of those that every metabolome has."""
    return sum(CENTRAL_METABOLITE.fullmatch(name) is not None for name in names[: 5 * _SAMPLED_NAMES]) >= 8


def are_proteins(names: Sequence[str]) -> bool:
    return _share(PROTEIN_ID, _sampled(names, _FEW_NAMES)) >= 0.5


def are_taxa(names: Sequence[str]) -> bool:
    return _share(TAXON_ID, _sampled(names, _FEW_NAMES)) >= 0.5


def is_control(sample_id: str) -> bool:
    return CONTROL_ID.fullmatch(sample_id[-200:]) is not None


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
