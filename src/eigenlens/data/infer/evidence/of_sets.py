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
_FEWEST_STEPS = 4
_FEWEST_SPECIES, _MOST_BEFORE = 20, 10


def beside_a_series(columns: Columns) -> dict[str, Guess]:
    """The few columns before or after a spectrum, an image, an embedding or another numbered series."""
    names = columns.left
    if not (series := said.numbered_series(names)):
        return {}
    guess = clearly("beside_series") if _is_one_signal(columns, names[series]) else possibly("beside_series")
    # SR_6M belongs with SR_1Y to SR_30Y.
    beside, stem = names[: series.start] + names[series.stop :], said.stem(names[series.start])
    is_kin = {name: bool(stem) and said.stem(name) == stem and not columns[name].has_no_name for name in beside}
    return {name: guess for name in beside if not (is_kin[name] and any(map(str.isdecimal, name)))}


def beside_a_short_series(columns: Columns) -> dict[str, Guess]:
    """The columns before or after such as X1 to X8, which may be a response or a score."""
    names = columns.left
    inside = [
        at for at, name in enumerate(names) if said.GENERIC_FEATURE.fullmatch(name) and not columns[name].has_no_name
    ]
    if not _is_most_in_one_run(inside, len(names)) or len({said.stem(names[at]) for at in inside}) > 1:
        return {}
    return dict.fromkeys(names[: inside[0]] + names[inside[-1] + 1 :], possibly("beside_series"))


def beside_standard_scores(columns: Columns) -> dict[str, Guess]:
    """Someone has standardised most columns for an analysis, and left out the few before or after them."""
    judged = columns.judged
    inside = [at for at, column in enumerate(judged) if _is_standardised(column)]
    if not _is_most_in_one_run(inside, len(judged)):
        return {}
    return {column.name: probably("unstandardised") for column in judged[: inside[0]] + judged[inside[-1] + 1 :]}


def before_abundances(columns: Columns) -> dict[str, Guess]:
    """Many columns are often zero, as species are. A few before them, such as a depth and a volume, never are."""
    if len(columns.left) < _FEWEST_SPECIES:
        return {}
    first, later = columns.judged[:_MOST_BEFORE], columns.others(columns[columns.left[0]])
    is_often_absent = [other.levels[0] == 0 and (other.values == 0).mean() > 0.1 for other in later]
    are_dummies = sum(other.levels.tolist() == [0, 1] for other in later) > 0.75 * len(later)
    if np.mean(is_often_absent or [False]) < 0.75 or are_dummies:
        return {}
    are_counts = np.mean([other.is_whole for other in later]) > 0.8
    unlike = [
        at
        for at, column in enumerate(first)
        if column.levels[0] != 0 and (column.is_named(said.QUANTITY) or (are_counts and not column.is_whole))
    ]
    names = [column.name for column in first[: unlike[-1] + 1]] if unlike else []
    return dict.fromkeys(names, probably("before_abundances")) if 4 * len(names) < len(columns.left) else {}


def _is_most_in_one_run(places: list[int], count: int) -> bool:
    is_most = len(places) >= max(FEWEST_ITEMS, _MOST_OF_THE_COLUMNS * count)
    return is_most and places[-1] - places[0] + 1 == len(places)


def _is_standardised(column: NumericColumn) -> bool:
    """Loosely, as some rows may have been dropped since."""
    if column.is_whole or abs(column.values).max() > 100:
        return False
    return bool(abs(column.values.mean()) < 0.1 and abs(column.values.std() - 1) < 0.1)


def beside_a_questionnaire(columns: Columns) -> dict[str, Guess]:
    """Most columns are ratings on one scale. Those beyond it, or named as age or education are, are background."""
    if not FEWEST_ITEMS < len(columns.left) <= WIDEST_IN_FULL:
        return {}
    tops = {column.name: _top_rating(column) for column in columns.judged}
    top, count = Counter(tops.values()).most_common(1)[0] if tops else (None, 0)
    on_scale = [name for name, own in tops.items() if top and own and top - 2 <= own <= top]
    if count < FEWEST_ITEMS / 2 or len(on_scale) < max(FEWEST_ITEMS, _MOST_OF_THE_COLUMNS * len(tops)):
        return {}
    # Education may be on the items' scale by chance. "Overall experience" is an item.
    items = [name for name in on_scale if " " in columns[name].words or not columns[name].is_named(said.BACKGROUND)]
    asked = set(filter(said.asks_for_background, tops))
    stems = {said.stem(name) for name in items if name not in asked}
    others = [name for name in tops if name in asked or (name not in items and said.stem(name) not in stems)]
    # Numbered on as the items are, and so told only by their values and by standing last.
    names = list(tops)
    beyond = [at for at, name in enumerate(names) if name not in on_scale and name not in others]
    last = names[beyond[0] :] if beyond and beyond[0] >= 0.75 * len(names) else []
    return dict.fromkeys(last, possibly("background")) | {
        name: clearly("background")
        if name in asked or columns[name].is_named(said.BACKGROUND)
        else probably("background")
        for name in others
        if len(columns[name].levels) > 1
    }


def named_items(columns: Columns, named: list[str]) -> list[str]:
    """Those on the rating scale that most columns share, so that a name such as Brand or Status is an item's."""
    judged = columns.judged if named else []
    scales = {column.name: tuple(column.levels) for column in judged if column.is_whole_between(0, HIGHEST_RATING)}
    uses = Counter(scale for scale in scales.values() if len(scale) >= _FEWEST_STEPS)
    return [name for name in named if uses[scales.get(name, ())] >= max(_FEWEST_STEPS, len(judged) / 2)]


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
