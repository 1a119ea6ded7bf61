"""The files of one table that is too large to hold, and the means to walk their rows."""

from collections.abc import Iterator
from dataclasses import dataclass

from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.parts import require_same_columns, stamped
from eigenlens.io.reader import Reader
from eigenlens.io.table import Table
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
        if len(self.parts) > 1:
            require_same_columns(self.parts)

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
        """Rows from a pass, with the files' paths, findings and digest."""
        return stamped(table, self.parts)

    def refusal(self, purpose: str) -> InputError:
        return InputError(
            f"{self.name} is read in pieces, and {purpose} needs all the rows at once. "
            "Drop that option, or give a --memory large enough to hold them."
        )
