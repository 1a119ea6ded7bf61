"""Tables of results as named columns. The same columns become CSV files and the caller's frames."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Self

from eigenlens.arrays import Array
from eigenlens.errors import InputError

Column = Array | Sequence[object]  # an Arrow array serves too
Columns = Mapping[str, Column]  # of one length; the first names the rows


@dataclass(frozen=True)
class LazyTable:
    """A table that is made only when it is wanted, and then in blocks of rows, so that it need not fit in memory."""

    blocks: Callable[[], Iterable[Columns]]
    _: KW_ONLY
    by_sample: bool = False  # it has a line for each sample analysed, and so can take the index of the caller's frame
    detail: bool = False  # it is written only with --all-tables
    key_width: int = 1  # how many of its first columns name the rows

    @classmethod
    def of(cls, columns: Columns, *, detail: bool = False) -> Self:
        """The table of columns that are already made."""
        return cls(lambda: [columns], detail=detail)

    def __reduce__(self) -> tuple[object, ...]:
        """Pickled as its columns, since their function seldom can be. A detail may be as large as a streamed file."""
        made = _refuse_pickled_detail if self.detail else partial(iter, list(self.blocks()))
        return partial(LazyTable, made, by_sample=self.by_sample, detail=self.detail, key_width=self.key_width), ()

    def __deepcopy__(self, memo: object) -> Self:
        return self


def _refuse_pickled_detail() -> Iterable[Columns]:
    raise InputError("A pickled analysis holds only the tables that it writes by default. Analyse the data again.")


def named_rows(header: str, names: Sequence[str], columns: Columns) -> Columns:
    """`columns` after one that names the rows, whose header gives way to theirs."""
    while header in columns:
        header += "_"
    return {header: names, **columns}


def by_component(matrix: Array, prefix: str = "PC", suffix: str = "") -> Columns:
    """The columns of a matrix, named PC1, PC2 and so on."""
    return {f"{prefix}{number}{suffix}": column for number, column in enumerate(matrix.T, 1)}
