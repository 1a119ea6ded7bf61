"""Where the variants lie, and what their alleles are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eigenlens.arrays import Array
from eigenlens.io.table import text_array

UNKNOWN = ""  # a chromosome or an allele
_NO_ALLELE = "0", ".", "", "-9"
_NOT_AUTOSOMES = frozenset({"X", "Y", "MT", "Z", "W"})
# PLINK's numbers for people. A species with more chromosomes uses them for autosomes.
_HUMAN_CODES = {"23": "X", "24": "Y", "25": "XY", "26": "MT"}


@dataclass(frozen=True, eq=False, kw_only=True)
class Variants:
    """The texts are object arrays. A call is the number of copies of the `counted` allele."""

    names: Array
    chromosome_names: tuple[str, ...]  # in the order in which they first come
    chromosomes: Array  # positions among those names
    positions: Array  # 0 where it is not known
    counted: Array  # with commas where there are several
    other: Array

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        chromosomes: Sequence[str],
        positions: Array,
        counted: Sequence[str],
        other: Sequence[str],
    ) -> "Variants":
        """From the columns of a file. A variant that has no name goes by its place."""
        plain = _plain_names(list(dict.fromkeys(chromosomes)))
        order = tuple(dict.fromkeys(plain.values()))
        number = {name: place for place, name in enumerate(order)}
        codes = {written: number[name] for written, name in plain.items()}
        variants = cls(
            names=text_array(names),
            chromosome_names=order,
            chromosomes=np.fromiter(map(codes.__getitem__, chromosomes), np.int32, len(chromosomes)),
            positions=np.asarray(positions, np.int64),
            counted=_alleles(counted),
            other=_alleles(other),
        )
        unnamed = np.flatnonzero(variants.names == ".")
        places = zip(variants.chromosome_column[unnamed], variants.positions[unnamed].tolist(), strict=True)
        variants.names[unnamed] = [f"{chromosome}:{position}" for chromosome, position in places]
        return variants

    def __len__(self) -> int:
        return len(self.names)

    @property
    def chromosome_column(self) -> Array:
        return text_array(self.chromosome_names)[self.chromosomes]

    @property
    def have_places(self) -> bool:
        return bool(np.count_nonzero(self.positions) > len(self) / 2)

    @property
    def are_autosomal(self) -> Array:
        """As in PLINK, unplaced variants and those of the pseudoautosomal regions count as such."""
        return np.array([name not in _NOT_AUTOSOMES for name in self.chromosome_names], bool)[self.chromosomes]

    @property
    def are_biallelic(self) -> Array:
        several = {allele for allele in set(self.counted.tolist()) if "," in allele}
        return (
            np.array([allele not in several for allele in self.counted], bool) if several else np.ones(len(self), bool)
        )

    @property
    def along_the_genome(self) -> Array:
        """Their positions in this list, by chromosome and place."""
        return np.lexsort((self.positions, self.chromosomes))

    def take(self, rows: Array) -> "Variants":
        columns = {
            name: getattr(self, name)[rows] for name in ("names", "chromosomes", "positions", "counted", "other")
        }
        return Variants(chromosome_names=self.chromosome_names, **columns)

    def stored(self) -> "StoredVariants":
        texts = (
            np.frombuffer("\n".join(column.tolist()).encode(), np.uint8)
            for column in (self.names, self.counted, self.other)
        )
        return StoredVariants(self.chromosome_names, self.chromosomes, self.positions, *texts)


@dataclass(frozen=True, eq=False)
class StoredVariants:
    """For a model file, in which a million separate texts would be slow. Each of the last three is lines of UTF-8."""

    chromosome_names: tuple[str, ...]
    chromosomes: Array
    positions: Array
    names: Array
    counted: Array
    other: Array

    def restored(self) -> Variants:
        texts = {
            name: text_array(getattr(self, name).tobytes().decode().split("\n"))
            for name in ("names", "counted", "other")
        }
        places = {
            "chromosome_names": self.chromosome_names,
            "chromosomes": self.chromosomes,
            "positions": self.positions,
        }
        return Variants(**places, **texts)  # type: ignore[arg-type]


def _plain_names(written: list[str]) -> dict[str, str]:
    """chr1 and 1 are one chromosome, and so are chrM, MT and, for people, 26."""
    plain = {name: _without_prefix(name) for name in written}
    numbers = {int(name) for name in written if name.isdecimal()}
    # A file that names X has no need of codes, and one that goes on past them has them as autosomes.
    has_codes = max(numbers, default=0) <= 26 and not _NOT_AUTOSOMES & set(plain.values())
    return {name: _HUMAN_CODES.get(name, short) if has_codes else short for name, short in plain.items()}


def _without_prefix(name: str) -> str:
    found = re.fullmatch(r"(?:CHR)?(\d+|[XYZWM]|XY|MT)", name.upper())
    return name if found is None else "MT" if found[1] == "M" else found[1]


def _alleles(written: Sequence[str]) -> Array:
    plain = {allele: UNKNOWN if allele in _NO_ALLELE else allele.upper() for allele in set(written)}
    return text_array(map(plain.__getitem__, written))
