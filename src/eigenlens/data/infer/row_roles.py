"""Where the samples are columns, the rows are judged as the columns are otherwise."""

import numpy as np

from eigenlens.data.infer.evidence.column import WIDEST_IN_FULL
from eigenlens.data.infer.guess import Guess
from eigenlens.data.infer.set_aside import guess_columns
from eigenlens.io.cells import is_no_reading
from eigenlens.io.table import Table, made_unique

TOP_ROWS = 10  # of a long table, only so many are judged
_ROWS_TO_COMPARE = 60


def guess_rows(table: Table, id_name: str, samples: list[str], n_rows: int) -> dict[str, Guess]:
    """A guess for each row that evidence speaks of, by its name. The table may be a sample of `n_rows`."""
    is_whole = table.n_rows == n_rows <= WIDEST_IN_FULL
    rows = np.arange(table.n_rows)
    if not is_whole:
        rows = np.concatenate([rows[:TOP_ROWS], rows[TOP_ROWS :: table.n_rows // _ROWS_TO_COMPARE + 1]])
    some = table.take_rows(rows)
    written = some.texts_of(id_name).tolist()
    names, repeated = made_unique(written)
    texts = {names[row]: np.full(len(samples), "", object) for row in range(len(rows)) if is_words(some, row)}
    numeric = [row for row, name in enumerate(names) if name not in texts]
    turned = Table(table.source, names, some.numbers[numeric][:, some.index_of(samples)].T, texts)
    guesses = guess_columns(turned, list(turned.slots), len(samples))
    judged = set(written if is_whole else written[:TOP_ROWS]) - {"", *repeated}
    # A sample of a long table's rows cannot show that they form a series, or what they add up to.
    return {
        name: guess
        for name, guess in guesses.items()
        if name in judged and (is_whole or guess.reason not in ("beside_series", "total", "background"))
    }


def is_words(table: Table, row: int) -> bool:
    """Whether a row has words where the others have numbers."""
    if not np.isnan(table.numbers[row]).all():
        return False
    return 2 * sum(cell.row == row and not is_no_reading(cell.text) for cell in table.odd_cells) > len(table.slots)
