"""Files that are the parts of one table."""

import hashlib
from dataclasses import replace

from eigenlens.errors import InputError
from eigenlens.io.raw_cells.later_tables import OTHER_TABLES
from eigenlens.io.reader import Reader
from eigenlens.io.table import Table, concatenate, listed
from eigenlens.sources.stream import PIECE_BYTES


def require_same_columns(parts: list[Reader]) -> None:
    first = parts[0].blank
    for other in (part.blank for part in parts[1:]):
        if (other.names, other.slots) != (first.names, first.slots):
            differing = {*other.names} ^ {*first.names} or {*other.slots} ^ {*first.slots}
            how = f"they differ in {listed(sorted(differing))}" if differing else "their order differs"
            raise InputError(
                f"{other.source} does not have the columns of {first.source}: {how}. "
                "Analyse only files with the same columns, of the same types."
            )


def read_parts(parts: list[Reader]) -> Table:
    require_same_columns(parts)
    return stamped(concatenate(table for part in parts for table in part.checked_batches(PIECE_BYTES)), parts)


def stamped(table: Table, parts: list[Reader]) -> Table:
    """Rows from a pass, with the files' paths, findings and digest. That of several is the digest of theirs."""
    digests = [part.digest() for part in parts]
    unread = [finding for part in parts[1:] for finding in part.findings if finding.code == OTHER_TABLES]
    return replace(
        table,
        findings=(*parts[0].findings, *unread, *table.findings),
        paths=tuple(part.path for part in parts),
        sha256=digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest(),
    )
