"""VCF and BCF, through htslib."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.packed.codes import rows_in_a_chunk
from eigenlens.data.batch import Schema
from eigenlens.errors import InputError, import_extra
from eigenlens.genotypes.calls import NO_CALL, kept, packed_copies
from eigenlens.genotypes.panel import ID, Panel, people_of
from eigenlens.genotypes.variants import Variants
from eigenlens.io.file import File, damage_reported

_BLOCKED_GZIP = b"\x1f\x8b\x08\x04"
_LAST_BLOCK = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def read(file: File, budget: int) -> Panel:
    cyvcf2 = import_extra("cyvcf2", "genotypes", f"{file.source} is a VCF or BCF file. Reading it")
    cyvcf2.cyvcf2.set_htslib_log_level(0)  # its messages would come beside ours
    _require_whole(file)
    with damage_reported(file.source, "VCF or BCF"):
        opened = cyvcf2.VCF(str(file.path), gts012=True, strict_gt=True)
    try:
        if not opened.samples:
            raise InputError(
                f"{file.source} lists variants, but nobody's genotypes. Give the file that has the samples."
            )
        schema = Schema(source=file.source, paths=(file.path,), format="vcf", samples_in="columns")
        (people, findings), records = people_of({ID: opened.samples}, schema), _Records(opened, file)
        codes = kept(records.chunks(), len(people), budget)
    finally:
        opened.close()
    return Panel(codes=codes, variants=records.variants(), people=people, findings=tuple(findings), digest=file.digest)


def _require_whole(file: File) -> None:
    """htslib only warns of a file that ends between two of its blocks."""
    with file.path.open("rb") as stored:
        start = stored.read(len(_LAST_BLOCK))
        stored.seek(max(file.stored_bytes - len(_LAST_BLOCK), 0))
        if start.startswith(_BLOCKED_GZIP) and start[12:14] == b"BC" and stored.read() != _LAST_BLOCK:
            raise InputError(f"{file.source} is cut short: it lacks its last block. Copy or download it again.")
    if file.is_packed and not start.startswith(_BLOCKED_GZIP[:2]):
        raise InputError(f"{file.source} is compressed in a way that VCF does not allow. Unpack it, or use gzip.")


class _Records:
    """`variants` is for when `chunks` is done."""

    def __init__(self, opened: Any, file: File) -> None:
        self._opened, self._file, self._n_people = opened, file, len(opened.samples)
        self._names, self._chromosomes, self._counted, self._other = ([] for _ in range(4))  # type: ignore[var-annotated]
        self._positions: list[int] = []
        self._has_calls = False

    def chunks(self) -> Iterator[Array]:
        copies, filled = np.empty((max(rows_in_a_chunk(self._n_people) // 4, 1), self._n_people), np.uint8), 0
        while (record := self._next()) is not None:
            copies[filled] = self._copies(record)
            self._names.append(record.ID or ".")
            self._chromosomes.append(record.CHROM)
            self._positions.append(record.POS)
            self._counted.append(",".join(record.ALT))
            self._other.append(record.REF)
            if (filled := (filled + 1) % len(copies)) == 0:
                yield packed_copies(copies)
        yield packed_copies(copies[:filled])

    def variants(self) -> Variants:
        if not self._has_calls:
            lacking = "no genotypes (GT)" if self._names else "no variants"
            raise InputError(
                f"{self._file.source} has {lacking}. Call genotypes first, for example with bcftools call."
            )
        return Variants.of(self._names, self._chromosomes, np.array(self._positions), self._counted, self._other)

    def _next(self) -> Any:
        try:
            record = next(self._opened, None)
        except Exception as error:  # cyvcf2 has no class of its own
            raise self._malformed() from error
        if record is not None and not record.FORMAT:  # a line that ends before its calls
            raise self._malformed()
        return record

    def _copies(self, record: Any) -> Array | int:
        if "GT" not in record.FORMAT:
            return NO_CALL
        self._has_calls = True
        if record.ploidy > 2:
            raise InputError(
                f"{self._place()}: a call has {record.ploidy} alleles, and only one or two are read. For polyploids, "
                "analyse a table of the numbers of copies with --scale unit."
            )
        return record.gt_types

    def _malformed(self) -> InputError:
        return InputError(
            f"{self._place()} is not a valid record with the calls of {self._n_people:,} people. "
            "Correct or remove it. If the file is cut short, copy it again."
        )

    def _place(self) -> str:
        """Of the record that is being read."""
        before = len(self._names)
        if self._file.head.startswith(b"BCF"):
            return f"{self._file.source}, record {before + 1:,}"
        with self._file.stream() as stream:
            header = next(number for number in count() if not stream.readline(2**30).startswith(b"#"))
        return f"{self._file.source}, line {header + before + 1:,}"
