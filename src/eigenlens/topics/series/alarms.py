"""Alarms: samples beyond a control limit, alone or several in a row."""

from typing import Literal, NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.prepare.timeline.order import Timeline

Statistic = Literal["t2", "spe"]


class Control(NamedTuple):
    """One statistic of every sample, and its limit."""

    statistic: Statistic
    values: Array
    limit: float


class Run(NamedTuple):
    """Consecutive samples of one unit that are beyond a limit. The samples are given by their positions."""

    statistic: Statistic
    first: int
    last: int
    peak: int
    length: int
    weight: float  # the sum of their excesses, as multiples of the limit, so that height and length both count


def heaviest_runs(control: Control, timeline: Timeline, most: int) -> list[Run]:
    order = timeline.order
    beyond = np.flatnonzero((control.values > control.limit)[order])
    if not len(beyond):
        return []
    rows = order[beyond]
    firsts = np.flatnonzero((np.diff(beyond, prepend=-2) > 1) | timeline.starts[beyond])
    ends, values = np.append(firsts[1:], len(rows)), control.values[rows]
    weights = np.add.reduceat(values / (control.limit or values.min()) - 1, firsts)
    runs = []
    for run in np.argsort(-weights, kind="stable")[:most]:
        own = rows[firsts[run] : ends[run]]
        peak = int(own[control.values[own].argmax()])
        runs.append(Run(control.statistic, int(own[0]), int(own[-1]), peak, len(own), float(weights[run])))
    return runs
