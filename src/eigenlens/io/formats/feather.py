"""Feather, which is Arrow's own file format."""

from dataclasses import replace
from pathlib import Path

from eigenlens.io.limits import check_memory
from eigenlens.io.reader import WholeReader
from eigenlens.io.table import Table, concatenate


class FeatherReader(WholeReader):
    kind = "Feather"

    @classmethod
    def recognises(cls, head: bytes, path: Path | None) -> bool:
        return head.startswith(b"ARROW1\0\0")

    def read(self) -> Table:
        import pyarrow as pa

        from eigenlens.io.convert.arrow import arrow_batches

        with self.open() as file:
            check_memory(file.seek(0, 2), self.source)
            file.seek(0)
            stored = pa.ipc.open_file(file.read()).read_all()
            stored.validate(full=True)  # Arrow trusts the offsets in a file, and a wrong one would crash it.
            check_memory(8 * stored.num_rows * stored.num_columns, self.source)
            return replace(concatenate(arrow_batches(stored.to_batches(), self.source)), format="feather")
