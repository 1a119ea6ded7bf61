"""Which numeric columns are not measurements, why, and how sure that is."""

from collections.abc import Callable

import numpy as np

from eigenlens.data.infer.evidence import of_classes, of_keys, of_sets, of_totals
from eigenlens.data.infer.evidence.column import Columns
from eigenlens.data.infer.evidence.of_one_column import guess_alone
from eigenlens.data.infer.guess import Guess, possibly
from eigenlens.io.table import Table

# From the surest down. Each sees only the columns that those before it have left in the fit.
TABLE_EVIDENCE: tuple[Callable[[Columns], dict[str, Guess]], ...] = (
    of_keys.coordinates,
    of_sets.beside_a_series,
    of_totals.sums_of_others,
    of_totals.named_totals,
    of_totals.named_subtotals,
    of_totals.saved_scores,
    of_keys.crossed_key,
    of_keys.code_of_a_text,
    of_keys.leading_ids,
    of_keys.even_steps,
    of_keys.rankings,
    of_classes.sorted_classes,
    of_keys.among_the_labels,
    of_keys.after_the_labels,
    of_classes.steps_of_a_neighbour,
    of_classes.class_at_the_edge,
    of_sets.beside_a_questionnaire,
    of_sets.beside_standard_scores,
    of_sets.before_abundances,
    of_sets.beside_a_short_series,
    of_classes.codes_among_measurements,
)


@np.errstate(all="ignore")  # a cell too large to analyse is refused later, by its place
def guess_columns(table: Table, names: list[str], n_rows: int) -> dict[str, Guess]:
    """A guess for each of these numeric columns that evidence speaks of. The table may be a sample of `n_rows`."""
    columns, guesses = Columns(table, names, n_rows), dict[str, Guess]()

    def take(found: dict[str, Guess]) -> None:
        for name, guess in found.items():
            if guess.is_aside or name not in guesses:
                guesses[name] = guess
        if found:
            columns.left = [name for name in columns.left if name not in found or not found[name].is_aside]

    alone = {column.name: guess for column in columns.judged if (guess := guess_alone(column))}
    named = [name for name, guess in alone.items() if guess.reason in ("code", "outcome")]
    take(alone | dict.fromkeys(of_sets.named_items(columns, named), possibly("code")))
    for evidence in TABLE_EVIDENCE:
        take(evidence(columns) if columns.left else {})
    if len(columns.left) < 2:  # an unclear guess must not leave nothing to analyse
        return {name: guess if guess.is_clear else possibly("needed") for name, guess in guesses.items()}
    return guesses
