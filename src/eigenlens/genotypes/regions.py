"""Components that come from one stretch of a chromosome, as an inversion or the HLA genes give."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.genotypes.variants import Variants

# Within a region the squared loadings are so many times their mean, and it has this share of their sum.
ENRICHED, LEAST_SHARE = 5, 0.3
FEWEST_VARIANTS = 5  # in a region
FEWEST_JUDGED = 200  # among fewer, a few hold that share by chance
NAMED_COMPONENTS = 3


class Region(NamedTuple):
    chromosome: str
    start: int
    end: int
    variants: int
    share: float


def regions_of(axes: Array, variants: Variants) -> list[Region | None]:
    """For each axis, the region that it comes from if there is one."""
    if not variants.have_places or len(variants) < FEWEST_JUDGED:
        return [None] * len(axes)
    order = variants.along_the_genome
    starts_anew = np.append(False, np.diff(variants.chromosomes[order]) != 0)
    return [_region_of(axis[order].astype(np.float64) ** 2, starts_anew, variants, order) for axis in axes]


def _region_of(squares: Array, starts_anew: Array, variants: Variants, order: Array) -> Region | None:
    """The run of variants whose squares most exceed ENRICHED times the mean."""
    gains = squares - ENRICHED / len(squares)
    # Going on to the next chromosome costs more than any run can gain.
    sums = np.cumsum(gains - 2 * starts_anew)
    before = sums - gains
    last = int(np.argmax(sums - np.minimum.accumulate(before)))
    first = int(np.argmin(before[: last + 1]))
    share, count = float(squares[first : last + 1].sum()), last + 1 - first
    if share < LEAST_SHARE or count < FEWEST_VARIANTS:
        return None
    chromosome = variants.chromosome_names[variants.chromosomes[order[first]]]
    start, end = variants.positions[order[[first, last]]].tolist()
    return Region(chromosome, start, end, count, share)


def on_regions(regions: list[Region | None], *, is_pruned: bool) -> Iterator[Finding]:
    found = [(number, region) for number, region in enumerate(regions, 1) if region]
    for number, region in found[:NAMED_COMPONENTS]:
        code = "genotypes_region_pruned" if is_pruned else "genotypes_region"
        yield Finding(code, {"component": f"PC{number}", **region._asdict()}, "problem")
    if later := [f"PC{number}" for number, _ in found[NAMED_COMPONENTS:]]:
        yield Finding("genotypes_more_regions", {"names": later})
