"""The files of one table that is too large to hold, and the means to walk their rows."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.raw_cells.later_tables import OTHER_TABLES
from eigenlens.io.reader import Reader
from eigenlens.io.table import Table, listed
from eigenlens.progress import Progress
from eigenlens.sources.stream import PIECE_BYTES, Workers

# An analysis in memory holds about two copies of the values, and each row's id, scores and distances.
COPIES, BYTES_PER_ROW = 2, 250
BYTES_PER_ENTRY = 12  # of a sparse table


@dataclass(frozen=True, kw_only=True)
class Files:
    name: str  # as the user gave it
    parts: list[Reader]
    budget: int
    progress: Progress
    workers: Workers | None = None  # for the passes of a fit

    def __post_init__(self) -> None:
        first = self.parts[0].blank
        for other in (part.blank for part in self.parts[1:]):
            if (other.names, other.slots) != (first.names, first.slots):
                differing = {*other.names} ^ {*first.names} or {*other.slots} ^ {*first.slots}
                how = f"they differ in {listed(sorted(differing))}" if differing else "their order differs"
                raise InputError(
                    f"{other.source} does not have the columns of {first.source}: {how}. "
                    "Analyse only files with the same columns, of the same types."
                )

    @property
    def about_rows(self) -> int:
        return max(sum(part.n_rows or part.extent.rows for part in self.parts), 1)

    @property
    def batch_bytes(self) -> int:
        return min(PIECE_BYTES, max(self.budget // 32, 2**12))

    @property
    def bytes_in_memory(self) -> int:
        """About what analysing the files whole would take."""
        return COPIES * self.stored_bytes() + BYTES_PER_ROW * sum(part.extent.rows for part in self.parts)

    @property
    def fit_in_memory(self) -> bool:
        return self.bytes_in_memory <= self.budget

    @property
    def reason(self) -> Finding:
        """Why they are not loaded."""
        sizes = {"size": self.bytes_in_memory / 1e6, "budget": self.budget / 1e6, "count": len(self.parts)}
        if self.workers:
            return Finding("streamed_scheduler", sizes)
        return Finding("streamed_files" if self.fit_in_memory else "streamed", sizes)

    def stored_bytes(self, cell_bytes: int | None = None) -> int:
        """Of the values. By default a dense cell has the size of its file's type."""
        return sum(
            BYTES_PER_ENTRY * (part.extent.entries or 0) or part.extent.cells * (cell_bytes or part.dtype.itemsize)
            for part in self.parts
        )

    def tables(self, activity: str) -> Iterator[tuple[int, Table]]:
        """Each batch that has rows, after the number of rows before it."""
        start, total = 0, self.about_rows
        self.progress(activity, 0, total)
        for part in self.parts:
            for table in part.checked_batches(self.batch_bytes):
                if table.n_rows:
                    yield start, table
                    start += table.n_rows
                    self.progress(activity, min(start, total), total)

    def stamped(self, table: Table) -> Table:
        """Rows from a pass, with the files' paths, findings and digest. That of several is the digest of theirs."""
        digests = [part.digest() for part in self.parts]
        unread = [found for part in self.parts[1:] for found in part.findings if found.code == OTHER_TABLES]
        return replace(
            table,
            findings=(*self.parts[0].findings, *unread, *table.findings),
            paths=tuple(part.path for part in self.parts),
            sha256=digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest(),
        )

    def refusal(self, purpose: str) -> InputError:
        return InputError(
            f"{self.name} is read in pieces, and {purpose} needs all the rows at once. "
            "Drop that option, or give a --memory large enough to hold them."
        )
