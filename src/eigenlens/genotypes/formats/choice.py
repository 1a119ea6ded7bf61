"""Which files hold genotypes. It is asked of every file, so it imports a reader only for one that does."""

import os
import re
from pathlib import Path

from eigenlens.io.file import File, open_bytes

# A pattern for the first bytes, and the function that reads such a file.
READERS = {
    rb"\x6c\x1b[\0-\x04\x10\x11]": "eigenlens.genotypes.formats.plink:read",
    rb"##fileformat=VCF|BCF\x02": "eigenlens.genotypes.formats.vcf:read",
    rb"#?FID\s+IID\s+PAT\s+MAT\s+SEX\s+PHENOTYPE[ \t]+\S+_\S": "eigenlens.genotypes.formats.tables:read_raw",
    rb"CHR\s+SNP\s+\(C\)M\s+POS\s+COUNTED\s+ALT[ \t]": "eigenlens.genotypes.formats.tables:read_traw",
}
_LISTS = {".bim": ".bed", ".fam": ".bed", ".pvar": ".pgen", ".psam": ".pgen"}


def genotype_file(data: object) -> File | None:
    """None for any other data. PLINK's three files may go by any of their names, or by what those share."""
    if not isinstance(data, str | os.PathLike):
        return None
    given = Path(os.path.expanduser(data))
    if given.suffix in _LISTS:
        paths = [given.with_suffix(_LISTS[given.suffix])]
    else:
        paths = [given] if os.path.exists(given) else [Path(f"{given}.bed"), Path(f"{given}.pgen")]
    if (path := next(filter(os.path.isfile, paths), None)) is None:
        return None
    with open_bytes(path) as stream:
        return File(path, stream) if any(re.match(start, stream.head) for start in READERS) else None


def reader_home(file: File) -> str:
    return next(home for start, home in READERS.items() if re.match(start, file.head))
