"""What the labels of variables and of values say about the columns."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from eigenlens.io.cells import clean_text, parse_number
from eigenlens.io.table import Table

# A longer label is the wording of a question, which no chart has room for.
LONGEST_DISPLAY_NAME = 40
# This many columns with the same three or more codes are a questionnaire, even if each words its answers anew.
_FEWEST_ITEMS, _FEWEST_STEPS = 5, 3


def display_names(labels: Mapping[str, str | None]) -> dict[str, str] | None:
    """For each column its label, if that is short and its own, and else its name."""
    cleaned = {name: clean_text(label or "") or name for name, label in labels.items()}
    uses = Counter(cleaned.values())
    shown = {
        name: label if len(label) <= LONGEST_DISPLAY_NAME and uses[label] == 1 and label not in labels else name
        for name, label in cleaned.items()
    }
    return shown if any(name != label for name, label in shown.items()) else None


def categories(table: Table, levels_of_measurement: Mapping[str, str]) -> frozenset[str]:
    """The columns whose every value has a word, unless they are ratings.

    That SPSS calls a variable nominal is no evidence: it does so by default wherever there are few values.
    """
    labels = table.value_labels
    wordings = {name: frozenset(word.casefold() for word in words.values()) for name, words in labels.items()}
    uses_of_wording = Counter(wordings.values())
    codes = {name: frozenset(labels[name]) for name in labels if uses_of_wording[wordings[name]] == 1}
    uses_of_codes = Counter(codes.values())
    return frozenset(
        name
        for name, own in codes.items()
        if levels_of_measurement.get(name) not in ("ordinal", "scale")
        and (len(own) < _FEWEST_STEPS or uses_of_codes[own] < _FEWEST_ITEMS)
        and _has_a_word_for_each_value(table, name)
    )


def _has_a_word_for_each_value(table: Table, name: str) -> bool:
    column, words = table.numbers_of(name), table.value_labels[name]
    values = np.unique(column[~np.isnan(column)]).tolist()
    return bool(values) and all(value in words and parse_number(words[value]) is None for value in values)
