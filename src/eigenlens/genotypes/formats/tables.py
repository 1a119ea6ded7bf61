"""Genotypes as numbers of copies: PLINK's .raw and .traw, and any table that is said to hold them."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.base import row_ranges
from eigenlens.blocks.packed.codes import Codes, pack, rows_in_a_chunk, unpack
from eigenlens.data.batch import Batch, Schema
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.genotypes.calls import NO_CALL, kept, packed_copies
from eigenlens.genotypes.panel import FAMILY, ID, NO_FAMILY, Panel, people_of
from eigenlens.genotypes.variants import UNKNOWN, Variants
from eigenlens.io.file import File
from eigenlens.io.limits import MAX_LINE_BYTES, check_memory
from eigenlens.stats.tables import dense

LEADING_COLUMNS = 6
HARD_CALL = 0.1  # how near a dosage must be to a whole number, as in PLINK 2
_NAME_AND_ALLELES = re.compile(r"(.+)_([^_(]*)(?:\(/(.*)\))?")


def read_raw(file: File, budget: int) -> Panel:
    """A line for each person. Its header has the counted allele after each variant's name, and no places."""
    lines = _Lines(file)
    names = [name for name in lines.header if not name.endswith("_HET")]
    if len(names) < len(lines.header):
        raise InputError(f"{file.source} has dominance columns. Export it again with A in place of AD.")
    parts = [_NAME_AND_ALLELES.fullmatch(name) for name in names[LEADING_COLUMNS:]]
    split = [
        part.groups(UNKNOWN) if part else (name, UNKNOWN, UNKNOWN)
        for part, name in zip(parts, names[LEADING_COLUMNS:], strict=True)
    ]
    variants = _without_places(*zip(*split, strict=True))
    codes = _turned(lines.copies(), len(variants), file.source, budget)
    schema = Schema(source=file.source, paths=(file.path,), format="plink")
    people, findings = people_of(dict(zip(names, lines.leading, strict=False)), schema)
    return Panel(
        codes=codes,
        variants=variants,
        people=people,
        findings=(*findings, *lines.rounding.findings),
        digest=file.digest,
    )


def read_traw(file: File, budget: int) -> Panel:
    """A line for each variant."""
    lines = _Lines(file)
    schema = Schema(source=file.source, paths=(file.path,), format="plink", samples_in="columns")
    people, findings = people_of(_family_and_id(lines.header[LEADING_COLUMNS:]), schema)
    codes = kept(map(packed_copies, lines.copies()), len(people), budget)
    chromosomes, names, _, places, counted, other = lines.leading
    positions = np.array([int(place) if place.isdecimal() and len(place) < 18 else 0 for place in places])
    # With several other alleles the variant is no longer biallelic, which is told by a comma among the counted ones.
    counted = [f"{own}," if "," in rest else own for own, rest in zip(counted, other, strict=True)]
    variants = Variants.of(names, chromosomes, positions, counted, other)
    return Panel(
        codes=codes,
        variants=variants,
        people=people,
        findings=(*findings, *lines.rounding.findings),
        digest=file.digest,
    )


def panel_of_batch(batch: Batch, findings: Sequence[Finding], budget: int) -> Panel:
    """From a table that was read as any other."""
    rounding, width = _Rounding(), len(batch.feature_names)

    def copies() -> Iterator[Array]:
        for rows in row_ranges(len(batch), rows_in_a_chunk(width) // 16):
            some = batch.take(np.arange(rows.start, rows.stop))
            if (is_odd := (some.stored_cells < -HARD_CALL) | (some.stored_cells > 2 + HARD_CALL)).any():
                raise InputError(
                    f"{some.first_cell(is_odd)}, and a genotype is 0, 1 or 2 copies of an allele. Name a code for a "
                    "missing call with --missing, and a column that is no variant with --label."
                )
            yield rounding.called(some.values)

    codes = _turned(copies(), width, batch.schema.source, budget)
    people, on_people = people_of({ID: batch.sample_ids}, batch.schema)
    people = replace(people, labels=batch.labels, schema=batch.schema)
    variants = _without_places(batch.feature_names, [UNKNOWN] * width, [UNKNOWN] * width)
    every_finding = (*findings, *on_people, *rounding.findings)
    return Panel(
        codes=codes, variants=variants, people=people, findings=every_finding, digest=lambda: batch.schema.sha256
    )


class _Rounding:
    """From dosages to calls."""

    def __init__(self) -> None:
        self._unsure = 0

    def called(self, values: Matrix) -> Array:
        dosages = dense(values)
        whole = np.rint(dosages)
        is_unsure = abs(dosages - whole) > HARD_CALL + 1e-6
        self._unsure += int(np.count_nonzero(is_unsure))
        return np.where(is_unsure | np.isnan(dosages), NO_CALL, whole).astype(np.uint8, order="C")

    @property
    def findings(self) -> list[Finding]:
        return [Finding("genotypes_unsure", {"count": self._unsure}, "problem")] if self._unsure else []


class _Lines:
    """A header, then lines of six texts and the calls. `leading` is for when `copies` is done."""

    def __init__(self, file: File) -> None:
        self._file, self.rounding = file, _Rounding()
        self.leading: list[list[str]] = [[] for _ in range(LEADING_COLUMNS)]
        with file.stream() as stream:
            first = stream.readline(MAX_LINE_BYTES).removeprefix(codecs.BOM_UTF8).strip().lstrip(b"#")
        self._delimiter = b"\t" if b"\t" in first else None
        self.header = [name.decode("utf-8", "replace") for name in first.split(self._delimiter)]
        self._width = len(self.header) - LEADING_COLUMNS
        if self._width < 1:
            raise InputError(f"{file.source} has no column of calls. Export it again with PLINK.")

    def copies(self) -> Iterator[Array]:
        """Of a few lines at a time."""
        rows: list[Array] = []
        with self._file.stream() as stream:
            stream.readline(MAX_LINE_BYTES)
            for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES), b""), 2):
                if line := line.strip():
                    rows.append(self._calls_on(line, number))
                if len(rows) >= rows_in_a_chunk(self._width) / 4:
                    yield np.array(rows)
                    rows = []
        if not self.leading[0]:
            raise InputError(f"{self._file.source} has no line of calls. Export it again with PLINK.")
        yield np.array(rows, np.uint8).reshape(len(rows), self._width)

    def _calls_on(self, line: bytes, number: int) -> Array:
        *texts, calls = line.split(self._delimiter, LEADING_COLUMNS)
        for column, text in zip(self.leading, texts, strict=False):
            column.append(text.decode("utf-8", "replace"))
        # Nearly always each call is one character, and so every second one is a call.
        characters = np.frombuffer(calls.replace(b"NA", b"3"), np.uint8)
        copies, are_parted = characters[::2] - np.uint8(ord("0")), (characters[1::2] <= ord(" ")).all()
        if are_parted and len(characters) == 2 * self._width - 1 and copies.max() <= NO_CALL and b"3" not in calls:
            return copies
        cells = calls.split()
        try:
            dosages = np.array([np.nan if cell == b"NA" else float(cell) for cell in cells])
        except ValueError:
            dosages = np.full(len(cells), np.inf)
        if len(cells) != self._width or len(texts) < LEADING_COLUMNS or (abs(dosages - 1) > 1).any():
            raise InputError(
                f"{self._file.source}, line {number:,}: it does not have {self._width:,} calls of 0, 1, 2 or NA. "
                "If the file is cut short, copy it again."
            )
        return self.rounding.called(dosages)


def _turned(by_person: Iterable[Array], width: int, source: str, budget: int) -> Codes:
    """From blocks of people's copies to rows of variants."""
    blocks, n_people = list[Array](), 0
    for copies in by_person:
        blocks.append(pack(copies))
        n_people += len(copies)
        check_memory(n_people * blocks[-1].shape[1], source)
    stripes = row_ranges(blocks[0].shape[1], rows_in_a_chunk(n_people) // 16)

    def turned(stripe: slice) -> Array:
        packed = np.concatenate([block[:, stripe] for block in blocks])
        return packed_copies(unpack(packed, min(4 * stripe.stop, width) - 4 * stripe.start).T)

    return kept(map(turned, stripes), n_people, budget)


def _without_places(names: Sequence[str], counted: Sequence[str], other: Sequence[str]) -> Variants:
    return Variants.of(names, [UNKNOWN] * len(names), np.zeros(len(names)), counted, other)


def _family_and_id(joined: list[str]) -> dict[str, list[str]]:
    """PLINK joins the two with an underscore. Where they have their own too, only a clear case is parted."""

    def parted(name: str) -> tuple[str, str] | None:
        half = len(name) // 2
        if name[half : half + 1] == "_" and name[:half] == name[half + 1 :]:
            return name[:half], name[:half]
        family, _, own = name.partition("_")
        return (family, own) if own and (family == NO_FAMILY or "_" not in own) else None

    pairs = [pair for name in joined if (pair := parted(name))]
    if len(pairs) < len(joined):
        return {ID: joined}
    return {FAMILY: [family for family, _ in pairs], ID: [own for _, own in pairs]}
