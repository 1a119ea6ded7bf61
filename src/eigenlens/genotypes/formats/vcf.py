"""VCF and BCF, through htslib."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.packed.codes import rows_in_a_chunk
from eigenlens.data.batch import Schema
from eigenlens.errors import InputError, import_extra
from eigenlens.genotypes.calls import NO_CALL, kept, packed_copies
from eigenlens.genotypes.panel import ID, Panel, people_of
from eigenlens.genotypes.variants import Variants
from eigenlens.io.file import File, damage_reported
from eigenlens.io.limits import MAX_LINE_BYTES

_FIXED_COLUMNS = 9
_NO_ALLELE, _HAPLOID = -1, -2  # as cyvcf2 gives them
_BLOCKED_GZIP = b"\x1f\x8b\x08\x04"
_LAST_BLOCK = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def read(file: File, budget: int) -> Panel:
    cyvcf2 = import_extra("cyvcf2", "genotypes", f"{file.source} is a VCF or BCF file. Reading it")
    cyvcf2.cyvcf2.set_htslib_log_level(0)  # its messages would come beside ours
    _require_whole(file)
    with damage_reported(file.source, "VCF or BCF"):
        opened = cyvcf2.VCF(str(file.path), gts012=True, strict_gt=True)
    with ThreadPoolExecutor(1) as meanwhile, ExitStack() as cleanup:
        is_over = Event()
        cleanup.callback(is_over.set)
        cleanup.callback(opened.close)
        if not opened.samples:
            raise InputError(f"{file.source} lists variants, but nobody's genotypes. Give the file with the samples.")
        is_text = not file.head.startswith(b"BCF")
        lines = meanwhile.submit(_count_lines, file, len(opened.samples), is_over) if is_text else None
        schema = Schema(source=file.source, paths=(file.path,), format="vcf", samples_in="columns")
        (people, findings), records = people_of({ID: opened.samples}, schema), _Records(opened, file.source, lines)
        codes, variants = kept(records.chunks(), len(people), budget), records.variants()
    return Panel(codes=codes, variants=variants, people=people, findings=tuple(findings), digest=file.digest)


def _require_whole(file: File) -> None:
    """htslib only warns of a file that ends between two of its blocks."""
    with file.path.open("rb") as stored:
        start = stored.read(len(_LAST_BLOCK))
        stored.seek(max(file.stored_bytes - len(_LAST_BLOCK), 0))
        if start.startswith(_BLOCKED_GZIP) and start[12:14] == b"BC" and stored.read() != _LAST_BLOCK:
            raise InputError(f"{file.source} is cut short: it lacks its last block. Copy or download it again.")
    if file.is_packed and not start.startswith(_BLOCKED_GZIP[:2]):
        raise InputError(f"{file.source} is compressed in a way that VCF does not allow. Unpack it, or use gzip.")


class _Lines(NamedTuple):
    """Of a text file."""

    header: int
    records: int  # up to the last that is not empty, or before the first with another number of columns
    is_even: bool


def _count_lines(file: File, n_people: int, is_over: Event) -> _Lines:
    """htslib passes over columns that are too many, though the calls may then be other people's."""
    header = records = 0
    with file.stream() as stream:
        while not is_over.is_set() and (line := stream.readline(MAX_LINE_BYTES)):
            if line.startswith(b"#") and not records:
                header += 1
            elif line.rstrip().count(b"\t") == _FIXED_COLUMNS + n_people - 1:
                records += 1
            else:
                return _Lines(header, records, is_even=not (line + stream.read(2**16)).strip())
    return _Lines(header, records, is_even=True)


class _Records:
    """`variants` is for when `chunks` is done. `lines` is None for BCF."""

    def __init__(self, opened: Any, source: str, lines: Future[_Lines] | None) -> None:
        self._opened, self._source, self._lines, self._n_people = opened, source, lines, len(opened.samples)
        self._names, self._chromosomes, self._counted, self._other = (list[str]() for _ in range(4))
        self._positions: list[int] = []
        self._has_calls = False

    def chunks(self) -> Iterator[Array]:
        alleles, filled = np.empty((2, max(rows_in_a_chunk(self._n_people) // 32, 1), self._n_people), np.int16), 0
        while (record := self._next()) is not None:
            alleles[:, filled] = self._alleles(record)
            self._names.append(record.ID or ".")
            self._chromosomes.append(record.CHROM)
            self._positions.append(record.POS)
            self._counted.append(",".join(record.ALT))
            self._other.append(record.REF)
            if (filled := (filled + 1) % alleles.shape[1]) == 0:
                yield self._packed(*alleles)
        yield self._packed(*alleles[:, :filled])

    def variants(self) -> Variants:
        if self._lines and not self._lines.result().is_even:
            raise self._malformed(self._lines.result().records)
        if not self._has_calls:
            lacking = "no genotypes (GT)" if self._names else "no variants"
            raise InputError(f"{self._source} has {lacking}. Call genotypes first, for example with bcftools call.")
        return Variants.of(self._names, self._chromosomes, np.array(self._positions), self._counted, self._other)

    def _next(self) -> Any:
        try:
            record = next(self._opened, None)
            if record is None or record.FORMAT:
                return record
        except Exception as error:  # cyvcf2 has no class of its own
            if not self._is_past_the_records():
                raise self._malformed(len(self._names)) from error
        if not self._is_past_the_records():
            raise self._malformed(len(self._names))
        return None

    def _is_past_the_records(self) -> bool:
        return self._lines is not None and len(self._names) >= self._lines.result().records

    def _alleles(self, record: Any) -> Array | int:
        """Each person's first and second."""
        if "GT" not in record.FORMAT:
            return _NO_ALLELE
        self._has_calls, alleles = True, record.genotype.array()[:, :-1].T
        if len(alleles) > 2:
            raise InputError(
                f"{self._place(len(self._names))}: a call has {len(alleles)} alleles, and only one or two are read. "
                "For polyploids, analyse a table of the numbers of copies with --scale unit."
            )
        return alleles

    def _packed(self, first: Array, second: Array) -> Array:
        """Of the records that were read last."""
        start, second = len(self._names) - len(first), np.where(second == _HAPLOID, first, second)
        listed = [len(alleles.split(",")) if alleles else 0 for alleles in self._counted[start:]]
        if (are_unlisted := np.maximum(first, second).max(axis=1) > listed).any():
            raise self._malformed(start + int(are_unlisted.argmax()))
        copies = (first > 0).view(np.uint8) + (second > 0).view(np.uint8)
        return packed_copies(np.where(np.minimum(first, second) < 0, np.uint8(NO_CALL), copies))

    def _malformed(self, record: int) -> InputError:
        return InputError(
            f"{self._place(record)} is not a valid record with the calls of {self._n_people:,} people. "
            "Correct or remove it. If the file is cut short, copy it again."
        )

    def _place(self, record: int) -> str:
        if self._lines is None:
            return f"{self._source}, record {record + 1:,}"
        return f"{self._source}, line {self._lines.result().header + record + 1:,}"
