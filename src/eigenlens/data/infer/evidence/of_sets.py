"""Evidence that most columns form one set, such as a spectrum or a questionnaire, which the others only describe."""

from collections import Counter

import numpy as np

from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.evidence.column import WIDEST_IN_FULL, Columns, NumericColumn
from eigenlens.data.infer.guess import Guess, clearly, possibly, probably

FEWEST_ITEMS = 6
HIGHEST_RATING = 10
_MOST_OF_THE_COLUMNS = 0.6
_SURELY_ONE_SIGNAL = 100  # columns
_SAMPLED_CURVES = 500


def beside_a_series(columns: Columns) -> dict[str, Guess]:
    """The few columns before or after a spectrum, an image, an embedding or another numbered series."""
    names = columns.left
    if not (series := said.numbered_series(names)):
        return {}
    guess = clearly("beside_series") if _is_one_signal(columns, names[series]) else possibly("beside_series")
    return dict.fromkeys(names[: series.start] + names[series.stop :], guess)


def beside_a_questionnaire(columns: Columns) -> dict[str, Guess]:
    """Most columns are ratings on one scale. Those beyond it, or named as age or education are, are background."""
    if not FEWEST_ITEMS < len(columns.left) <= WIDEST_IN_FULL:
        return {}
    tops = {column.name: _top_rating(column) for column in columns.judged}
    top, count = Counter(tops.values()).most_common(1)[0] if tops else (None, 0)
    on_scale = [name for name, own in tops.items() if top and own and top - 2 <= own <= top]
    if count < FEWEST_ITEMS / 2 or len(on_scale) < max(FEWEST_ITEMS, _MOST_OF_THE_COLUMNS * len(tops)):
        return {}
    items = [name for name in on_scale if not columns[name].is_named(said.BACKGROUND)]
    stems = set(map(said.stem, items))
    others = [name for name in tops if name not in items and said.stem(name) not in stems]
    return {
        name: clearly("background") if columns[name].is_named(said.BACKGROUND) else probably("background")
        for name in others
        if len(columns[name].levels) > 1
    }


def _top_rating(column: NumericColumn) -> float | None:
    """The highest of its levels, if they are those of a rating scale. A few cells may hold codes such as 99."""
    ratings = column.values[abs(column.values) <= HIGHEST_RATING] if column.is_whole else ()
    if len(ratings) < 0.8 * len(column.values) or len(column.levels) > HIGHEST_RATING + 3:
        return None
    return float(np.max(ratings)) if len(np.unique(ratings)) > 2 else None


def _is_one_signal(columns: Columns, series: list[str]) -> bool:
    """A spectrum, an image or an embedding, unlike columns that are merely called x1, x2 and so on."""
    if len(series) >= _SURELY_ONE_SIGNAL or said.are_wavelengths(series) or said.are_pixels(series):
        return True
    curves = columns.cells(series)
    curves = curves[np.isfinite(curves).all(axis=1)]
    curves = curves[:: len(curves) // _SAMPLED_CURVES + 1] / 4
    if len(curves) < 3:
        return False
    curves -= np.median(curves, axis=0)
    return bool(np.median(np.abs(np.diff(curves))) < 0.3 * np.median(np.abs(curves)))
