"""Tables that were computed from samples: correlations, covariances and distances."""

from eigenlens.errors import InputError
from eigenlens.io.table import Table
from eigenlens.options import Reading


class IsMatrix(InputError):
    """An analysis catches it, and decomposes the matrix."""


def refuse_matrix(table: Table, options: Reading, asked: str | None) -> None:
    """Unless the table is one of samples."""
