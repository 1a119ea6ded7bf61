"""PLINK 1's .bed file, which is read where it lies, and PLINK 2's .pgen."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import row_ranges
from eigenlens.blocks.packed.codes import Codes, row_bytes, rows_in_a_chunk, unpack
from eigenlens.data.batch import Schema
from eigenlens.errors import InputError, import_extra
from eigenlens.genotypes.calls import StoredCodes, kept, packed_copies
from eigenlens.genotypes.formats.lists import read_people, read_variants
from eigenlens.genotypes.panel import Panel, people_of
from eigenlens.genotypes.variants import Variants
from eigenlens.io.file import File, damage_reported

BED_MARK, BY_SAMPLE = b"\x6c\x1b\x01", b"\x6c\x1b\x00"


def read(file: File, budget: int) -> Panel:
    if not file.is_seekable:
        raise InputError(
            f"{file.source} is PLINK's, and is read with the files beside it. Unpack it, and name the file."
        )
    if file.head.startswith(BY_SAMPLE):
        raise InputError(
            f"{file.source} is stored person by person, as before 2007. Convert it with plink2 --make-bed."
        )
    is_bed = file.head.startswith(BED_MARK)
    of_variants = _beside(file, [".bim", ".pvar", ".pvar.zst"][:: 1 if is_bed else -1])
    of_people = _beside(file, [".fam", ".psam"][:: 1 if is_bed else -1])
    schema = Schema(source=file.source, paths=(file.path, of_variants, of_people), format="plink", samples_in="columns")
    variants, (people, findings) = read_variants(of_variants), people_of(read_people(of_people), schema)
    shape, lists = (len(variants), len(people)), (of_variants.name, of_people.name)
    codes = _bed(file, shape, lists) if is_bed else kept(_pgen(file, variants, shape, lists), len(people), budget)
    return Panel(
        codes=codes,
        variants=variants,
        people=people,
        findings=tuple(findings),
        digest=file.digest,
        require_unchanged=file.require_unchanged,
    )


def _beside(file: File, endings: Sequence[str]) -> Path:
    stem = re.sub(r"\.(bed|pgen)$", "", file.source, flags=re.IGNORECASE)
    paths = [Path(stem + ending) for ending in endings]
    if found := next(filter(Path.is_file, paths), None):
        return found
    usual = next(path for path in paths if path.suffix != ".zst")
    raise InputError(
        f"{file.source} is PLINK's, but {usual.name} is not beside it. Copy all three files to one folder."
    )


def _bed(file: File, shape: tuple[int, int], lists: tuple[str, str]) -> Codes:
    (count, n_people), size = shape, file.stored_bytes - len(BED_MARK)
    if size != count * row_bytes(n_people):
        raise InputError(
            f"{file.source} has {size:,} bytes of calls, but the {count:,} variants of {lists[0]} and the {n_people:,} "
            f"people of {lists[1]} need {count * row_bytes(n_people):,}. {_why(size, shape)}"
        )
    codes = StoredCodes(count, n_people, partial(_fill, file))
    if misfit := _misfit_in_the_last_byte(codes):
        raise InputError(
            f"{file.source} has the calls of {misfit} than the {n_people:,} people of {lists[1]}. Use the three files "
            "of one run of PLINK, and leave people out with --exclude-rows."
        )
    return codes


def _misfit_in_the_last_byte(codes: Codes) -> str | None:
    """The size cannot show a list that is a few people out. But PLINK fills a row's last byte with zeros."""
    count, n_people = codes.shape
    packed = codes.read(np.unique(np.linspace(0, count - 1, 200).astype(np.intp)))
    if n_people % 4 and len(np.unique(packed[:, -1] >> 2 * (n_people % 4))) > 1:
        return "more"
    calls = unpack(packed, n_people)
    is_last_made_up = n_people % 4 != 1 and len(calls) >= 100 and not calls[:, -1].any()
    return "fewer" if is_last_made_up and np.count_nonzero(calls) > calls.size / 2 else None


def _why(size: int, shape: tuple[int, int]) -> str:
    if size and not size % shape[0]:
        return "The list of people seems to be another file's. Use the three files of one run of PLINK."
    if size > shape[0] * row_bytes(shape[1]):
        return "The list of variants seems to be another file's, or cut short. Use the three files of one run of PLINK."
    return "It is cut short, or the list of variants is another file's. Copy the three files again."


def _fill(file: File, start: int, target: Array) -> None:
    """Mapped pages would count as memory in use."""
    with damage_reported(file.source, "a .bed file"), file.open() as opened:
        opened.seek(len(BED_MARK) + start)
        if opened.readinto(target.data) < target.nbytes:
            raise ValueError("it has become shorter")


def _pgen(file: File, variants: Variants, shape: tuple[int, int], lists: tuple[str, str]) -> Iterator[Array]:
    """The hard calls."""
    pgenlib = import_extra("pgenlib", "genotypes", f"{file.source} is a .pgen file. Reading it")
    stated = tuple(np.frombuffer(file.head[3:11].ljust(8, b"\0"), "<u4").tolist())
    if stated != shape:
        raise InputError(
            f"{file.source} has {stated[0]:,} variants and {stated[1]:,} people, but {lists[0]} lists {shape[0]:,} and "
            f"{lists[1]} {shape[1]:,}. Use the three files of one run of PLINK."
        )
    alleles = np.cumsum([0, *(2 + counted.count(",") for counted in variants.counted)]).astype(np.uintp)
    with (
        damage_reported(file.source, "a .pgen file"),
        pgenlib.PgenReader(bytes(file.path), allele_idx_offsets=alleles) as reader,
    ):
        for rows in row_ranges(shape[0], rows_in_a_chunk(shape[1]) // 4):
            copies = np.empty((rows.stop - rows.start, shape[1]), np.int8)
            reader.read_range(rows.start, rows.stop, copies)
            yield packed_copies(copies)  # its -9 ends in the bits of NO_CALL
